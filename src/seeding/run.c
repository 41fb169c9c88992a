#include "src/seeding/seeder.h"

/* Room for the doublets of any middle hit in an ordinary event; those with more get a second pass. */
enum { USUAL_DOUBLETS = 512 };
/* An H100 holds about 1600 searchers at once. Each takes few hits, so that none is left with a long tail. */
enum { GPU_SEARCHERS = 2048, GPU_CHUNK_HITS = 8 };

static void *filled(td_lane *lane, int byte, size_t bytes)
{
    void *memory = lane->device->ops->scratch(lane, bytes);
    lane->device->ops->fill(lane, memory, byte, bytes);
    return memory;
}

#define FILLED(lane, pointer, byte, count)                                                                   \
    ((pointer) = filled(lane, byte, (size_t)(count) * sizeof *(pointer)))

static void bin_hits(td_lane *lane, td_seed_args *args)
{
    const int32_t groups = args->event_count * args->layer_count, bins = groups * args->cuts.phi_bins + 1;
    const int32_t hits = args->hit_count, with_slack = hits + TD_SEED_SLACK;
    td_sorted_hits *sorted = &args->hits;
    float **columns[] = {&sorted->x,   &sorted->y,     &sorted->z,    &sorted->r,
                         &sorted->phi, &sorted->var_r, &sorted->var_z};
    for (size_t i = 0; i < TD_COUNT(columns); i++)
        TD_SCRATCH(lane, *columns[i], with_slack);
    TD_SCRATCH(lane, sorted->row, hits);
    TD_SCRATCH(lane, sorted->layer, hits);
    TD_SCRATCH(lane, args->phi, hits);
    TD_SCRATCH(lane, args->bin, hits);
    TD_SCRATCH(lane, args->bin_offsets, bins + 1);
    TD_SCRATCH(lane, args->boxes, groups);

    td_launch(lane, TD_KERNEL_find_phi, args, TD_CEIL_DIV(hits, TD_SEED_SLACK));
    td_launch(lane, TD_KERNEL_find_bin, args, hits);
    lane->device->ops->group(lane, args->bin, hits, bins, args->bin_offsets, sorted->row);
    td_launch(lane, TD_KERNEL_sort_hit, args, with_slack);
    td_launch(lane, TD_KERNEL_measure_layer, args, groups);
}

static void take_seed_memory(td_lane *lane, td_seed_args *args)
{
    const int64_t most = (int64_t)args->hit_count * args->cuts.seeds_per_middle;
    FILLED(lane, args->tallies, 0, args->event_count + 1);
    FILLED(lane, args->seed_counts, 0, args->hit_count);
    FILLED(lane, args->output_offsets, 0, args->hit_count + 1);
    FILLED(lane, args->claims, 0x7F, args->hit_count);
    if (args->cuts.confirmation.votes > 0) {
        FILLED(lane, args->first_use, 0xFF, args->hit_count);
        TD_SCRATCH(lane, args->next_use, 3 * most);
    }
    TD_SCRATCH(lane, args->seeds, most);
    TD_SCRATCH(lane, args->output_hits, 3 * most);
    TD_SCRATCH(lane, args->output_q_over_pt, most);
    TD_SCRATCH(lane, args->output_d0, most);
    TD_SCRATCH(lane, args->output_quality, most);
}

/* Returns the doublet capacity that a second pass needs, or 0 if the seeds are complete. */
static int32_t search_and_select(td_lane *lane, td_seed_args *args, int32_t doublet_capacity,
                                 td_seed_tally *tallies)
{
    const td_device *device = lane->device;
    args->doublet_capacity = TD_ROUND_UP(doublet_capacity, TD_SEED_SLACK);
    /* Larger workspaces are fewer, so that together they stay the same size. */
    const int32_t affordable = TD_MAX(1, GPU_SEARCHERS * USUAL_DOUBLETS / args->doublet_capacity);
    args->chunk_hits = device->is_cpu ? TD_SEED_SLACK : GPU_CHUNK_HITS;
    const int32_t useful = TD_CEIL_DIV(args->hit_count, args->chunk_hits);
    const int32_t searchers =
        TD_MIN(TD_MIN(affordable, useful), device->is_cpu ? device->lanes : GPU_SEARCHERS);
    TD_SCRATCH(lane, args->workspaces, searchers * TD_SEED_WORKSPACE(args));
    FILLED(lane, args->progress, 0, 1);

    td_launch(lane, TD_KERNEL_search_seeds, args, searchers);
    td_launch(lane, TD_KERNEL_claim_hits, args, args->hit_count);
    td_launch(lane, TD_KERNEL_select_seeds, args, args->hit_count);
    device->ops->scan(lane, args->output_offsets, args->hit_count + 1);
    td_launch(lane, TD_KERNEL_write_seeds, args, args->hit_count);
    td_launch(lane, TD_KERNEL_tally_seeds, args, args->event_count + 1);

    td_search_progress progress = {0};
    device->ops->download(lane, &progress, args->progress, sizeof progress);
    device->ops->download(lane, tallies, args->tallies, ((size_t)args->event_count + 1) * sizeof *tallies);
    device->ops->wait(lane);
    return -progress.minus_most_doublets;
}

const td_seed_tally *td_seeder_run(td_lane *lane, td_seed_args *args)
{
    td_seed_tally *tallies = NULL;
    TD_HOST_SCRATCH(lane, tallies, args->event_count + 1);
    bin_hits(lane, args);
    take_seed_memory(lane, args);
    const int32_t needed = search_and_select(lane, args, USUAL_DOUBLETS, tallies);
    if (needed > 0) {
        args->is_second_pass = true;
        search_and_select(lane, args, needed, tallies);
    }
    return lane->error.code ? NULL : tallies;
}
