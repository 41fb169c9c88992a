#include "src/analysis/explaining/watch.h"

#include <math.h>

/* The row in the particle's event of a hit of the run, or -1 if it is not the particle's. */
static int32_t own_row(const td_watch *watch, int32_t hit, const int32_t *rows_of)
{
    const td_traced_particle *particle = watch->particle;
    const int32_t row = rows_of ? rows_of[hit] : hit;
    return watch->is_alone                                            ? particle->rows[row]
           : particle->event->particle_id[row] == particle->truth->id ? row
                                                                      : -1;
}

bool td_is_own_track(const td_watch *watch, const int32_t *hits, int count, const int32_t *rows_of)
{
    int32_t on_layers[TD_TARGET_LAYERS];
    int own = 0, layers = 0;
    for (int i = 0; i < count; i++) {
        const int32_t row = own_row(watch, hits[i], rows_of);
        bool is_on_new_layer = row >= 0 && layers < TD_TARGET_LAYERS;
        for (int j = 0; is_on_new_layer && j < layers; j++)
            is_on_new_layer = !td_are_on_one_layer(watch->particle->event, row, on_layers[j]);
        if (is_on_new_layer)
            on_layers[layers++] = row;
        own += row >= 0;
    }
    return layers == TD_TARGET_LAYERS && 2 * own > count;
}

static bool has_seed(const td_watch *watch, const td_seed_args *args)
{
    for (const td_seed *seed = args->seeds; seed < args->seeds + *args->seed_count; seed++)
        if (seed->kept &&
            td_is_own_track(watch, (int32_t[]){seed->inner, seed->middle, seed->outer}, 3, args->hits.row))
            return true;
    return false;
}

static bool has_followed_track(const td_watch *watch, const td_follow_args *args)
{
    for (int64_t i = 0; i < args->seed_count; i++)
        if (args->seeds[i].state == TD_SEED_TRACK &&
            td_is_own_track(watch, args->track_places + i * TD_MAX_TRACK_HITS, args->seeds[i].hit_count,
                            args->rows))
            return true;
    return false;
}

static bool has_tuplet(const td_watch *watch, const td_tuplet_args *args, bool must_pass_fit)
{
    for (int64_t i = 0; i < args->contest.count; i++)
        if ((!must_pass_fit || args->contest.rivals[i].state == TD_RIVAL_OPEN) &&
            td_is_own_track(watch, args->tuplet_hits + i * args->max_layers, args->lengths[i],
                            args->seeding.hits.row))
            return true;
    return false;
}

/* Returns the lower score of the particle's best pair of edges, or -1 if it has none. */
static float score_best_path(const td_watch *watch, const td_walk_args *args, int64_t nodes)
{
    const td_graph *graph = &args->graph;
    float best = -1;
    for (int32_t node = 0; node < nodes; node++) {
        if (own_row(watch, node, args->node_rows) < 0)
            continue;
        const int32_t *ins = graph->offsets[TD_INCOMING] + node, *outs = graph->offsets[TD_OUTGOING] + node;
        for (int32_t in = ins[0]; in < ins[1]; in++)
            for (int32_t out = outs[0]; out < outs[1]; out++) {
                const int32_t first = graph->edges[TD_INCOMING][in], second = graph->edges[TD_OUTGOING][out];
                const int32_t path[] = {graph->source[first], node, graph->target[second]};
                if (td_is_own_track(watch, path, TD_COUNT(path), args->node_rows))
                    best = fmaxf(best, fminf(args->scores[first], args->scores[second]));
            }
    }
    return best;
}

static bool has_candidate(const td_watch *watch, const td_fit_args *args)
{
    for (int32_t i = 0; i < args->count; i++)
        if (td_is_own_track(watch, args->rows + args->offsets[i], args->offsets[i + 1] - args->offsets[i],
                            NULL))
            return true;
    return false;
}

/* A later note replaces an earlier one, since an event is searched again if its beam is found elsewhere. */
static void note(td_watch *watch, td_lane *lane, td_checkpoint checkpoint, bool passed)
{
    watch->passed[checkpoint] = passed;
    if (checkpoint == watch->last)
        td_error_set(&lane->error, TD_CANCELLED, "the run has shown what was asked");
}

static void launch_and_look(td_lane *lane, td_kernel kernel, const void *args, int64_t count)
{
    td_watch *watch = (td_watch *)lane->device->ops;
    watch->cpu_ops->launch(lane, kernel, args, count);
    if (lane->error.code != TD_OK)
        return;
    if (kernel == TD_KERNEL_write_seeds || (kernel == TD_KERNEL_write_seed_edges &&
                                            ((const td_seed_args *)args)->progress->minus_most_doublets == 0))
        note(watch, lane, TD_AT_SEEDS, has_seed(watch, args));
    if (kernel == TD_KERNEL_enter_followed)
        note(watch, lane, TD_AT_FOLLOWED, has_followed_track(watch, args));
    if (kernel == TD_KERNEL_write_tuplets)
        note(watch, lane, TD_AT_TUPLETS, has_tuplet(watch, args, false));
    if (kernel == TD_KERNEL_judge_tuplet)
        note(watch, lane, TD_AT_FITTED_TUPLETS, has_tuplet(watch, args, true));
    if (kernel == TD_KERNEL_walk_component) {
        watch->path_score = score_best_path(watch, args, count);
        note(watch, lane, TD_AT_GRAPH, watch->path_score >= 0);
    }
    if (kernel == TD_KERNEL_begin_track)
        note(watch, lane, TD_AT_CANDIDATES, has_candidate(watch, args));
}

void td_watch_device(td_watch *watch, td_device *cpu)
{
    *watch = (td_watch){*cpu->ops, cpu->ops};
    watch->ops.launch = launch_and_look;
    cpu->ops = &watch->ops;
}
