/* Runs the seeder on a batch: bins its hits, searches from each middle hit, and selects among the seeds. A
 * "searcher" is a CPU thread or a GPU warp, with a workspace of its own. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/core/settings.h"
#include "src/seeds/seeder.h"

/* A workspace has room for the doublets of any middle hit in an ordinary event. Hits with more get a second
 * pass, with larger workspaces. */
enum { USUAL_DOUBLETS = 512 };
enum { GPU_SEARCHERS = 2048 }; /* an H100 holds 2112 of them at once */
enum { HITS_FOR_A_SEED = 4 };  /* an ordinary event has this many or more; it only sizes launches */
/* A CPU gets a searcher for this many: fewer are not worth waking a thread. */
enum { CPU_SEARCHER_HITS = 2048 };

/* A searcher gathers doublets, and pairs of them, until it has this many, and then works them off. Long lists
 * let a CPU overlap its steps. A GPU has other warps for that, and must hold thousands of workspaces. */
enum {
    CPU_ENOUGH_DOUBLETS = 1024,
    CPU_ENOUGH_PAIRS = 256,
    GPU_ENOUGH_DOUBLETS = 512,
    GPU_ENOUGH_PAIRS = 256
};

enum { LAYERS, LAYER_INDEX, LINKS, SUCCESSORS, FIRST_LINK, FIRST_SUCCESSOR, TABLES };

td_code td_seeder_place(const td_seeder *seeder, td_device *device, void **resident, td_error *error)
{
    void **placed = *resident = calloc(TABLES, sizeof *placed);
    if (!placed)
        return td_fail_memory(error);
    const size_t layers = (size_t)seeder->layer_count, lists = 2 * layers;
    const struct {
        const void *host;
        size_t bytes;
    } tables[TABLES] = {
        [LAYERS] = {seeder->layers, sizeof *seeder->layers * layers},
        [LAYER_INDEX] = {seeder->layer_index, sizeof *seeder->layer_index * seeder->detector->volume_limit *
                                                  seeder->detector->layer_limit},
        [LINKS] = {seeder->links, sizeof *seeder->links * (size_t)seeder->first_link[lists]},
        [SUCCESSORS] = {seeder->successors,
                        sizeof *seeder->successors * (size_t)seeder->first_successor[lists]},
        [FIRST_LINK] = {seeder->first_link, sizeof *seeder->first_link * (lists + 1)},
        [FIRST_SUCCESSOR] = {seeder->first_successor, sizeof *seeder->first_successor * (lists + 1)},
    };
    for (int i = 0; i < TABLES; i++)
        TD_TRY(device->ops->keep(device, tables[i].host, tables[i].bytes, &placed[i], error));
    return TD_OK;
}

void td_seeder_evict(td_device *device, void *resident)
{
    void **placed = resident;
    for (int i = 0; i < TABLES; i++)
        device->ops->discard(device, placed[i]);
    free(placed);
}

static void bin_hits(td_lane *lane, td_seed_args *args)
{
    const int32_t groups = args->batch.event_count * args->layer_count,
                  bins = groups * args->cuts.phi_bins + 1;
    const int32_t hits = args->batch.hit_count, with_slack = hits + TD_MAX_ELEMENTS;
    td_sorted_hits *sorted = &args->hits;
    float **columns[] = {&sorted->x, &sorted->y, &sorted->z, &sorted->r, &sorted->phi};
    for (size_t i = 0; i < TD_COUNT(columns); i++)
        TD_SCRATCH(lane, *columns[i], with_slack);
    if (args->cuts.chain.layers > 0) {
        TD_SCRATCH(lane, sorted->var_r, with_slack);
        TD_SCRATCH(lane, sorted->var_z, with_slack);
    }
    if (args->cuts.quality.ranking == TD_RANK_BY_LIKELIHOOD)
        TD_SCRATCH(lane, sorted->occupancy, with_slack);
    TD_SCRATCH(lane, sorted->points, with_slack);
    TD_SCRATCH(lane, sorted->details, with_slack);
    TD_SCRATCH(lane, sorted->row, hits);
    TD_SCRATCH(lane, sorted->layer, hits);
    TD_SCRATCH(lane, args->phi, hits);
    TD_SCRATCH(lane, args->bin, hits);
    TD_SCRATCH(lane, args->bin_offsets, bins + 1);
    TD_SCRATCH(lane, args->boxes, groups);

    td_launch(lane, TD_KERNEL_find_phi, args, TD_CEIL_DIV(hits, TD_MAX_ELEMENTS));
    td_launch(lane, TD_KERNEL_find_bin, args, hits);
    lane->device->ops->group(lane, args->bin, hits, bins, args->bin_offsets, sorted->row);
    td_launch(lane, TD_KERNEL_sort_hit, args, with_slack);
    td_launch(lane, TD_KERNEL_measure_layer, args, groups);
}

static int32_t z0_bins(const td_seed_args *args)
{
    return args->batch.event_count * TD_Z0_BINS + 1;
}

/* Whether any cut judges a seed by the others in its event. */
static bool compares_seeds(const td_seed_args *args)
{
    const td_quality_cuts *cuts = &args->cuts.quality;
    return args->z0_votes || args->cuts.confirmation.votes > 0 || cuts->soft_pt > 0 ||
           cuts->trusted > -TD_NO_LIMIT ||
           fminf(cuts->max_excess[false], cuts->max_excess[true]) < TD_NO_LIMIT;
}

static void take_seed_memory(td_lane *lane, td_seed_args *args)
{
    const int64_t candidates = (int64_t)args->batch.hit_count * args->cuts.candidates_per_middle;

    args->seed_items = TD_ROUND_UP(TD_CEIL_DIV(args->batch.hit_count, HITS_FOR_A_SEED), TD_MAX_ELEMENTS);
    TD_FILLED(lane, args->is_pending, 0, args->batch.hit_count);
    TD_FILLED(lane, args->seed_count, 0, 1);
    if (args->cuts.quality.vertex_weight[false] > 0 || args->cuts.quality.vertex_weight[true] > 0)
        TD_FILLED(lane, args->z0_votes, 0, z0_bins(args));
    if (!args->edge_sources)
        TD_FILLED(lane, args->output_offsets, 0, args->batch.hit_count + 1);
    if (compares_seeds(args))
        TD_FILLED(lane, args->claims, 0x7F, args->batch.hit_count); /* worse than any quality */
    if (args->cuts.confirmation.votes > 0) {
        TD_FILLED(lane, args->first_use, 0xFF, args->batch.hit_count); /* -1: an empty list */
        TD_SCRATCH(lane, args->next_use, 3 * candidates);
    }
    TD_SCRATCH(lane, args->seeds, candidates);
}

/* How many middle hits a GPU's searcher takes at a time. A full warp's worth is the most efficient, since
 * each hit has a thread while its windows are found. But each searcher should get several chunks, so that
 * none is left working long after the rest. */
static int32_t gpu_chunk_hits(int32_t hit_count)
{
    enum { MIN_HITS = 8, CHUNKS_EACH = 4 };
    int32_t hits = TD_MAX_ELEMENTS;
    while (hits > MIN_HITS && hit_count / hits < CHUNKS_EACH * GPU_SEARCHERS)
        hits /= 2;
    return hits;
}

/* Makes one pass of the search, and waits for the events' tallies. What it returns says whether a second
 * pass is needed. */
static td_search_progress search_and_select(td_lane *lane, td_seed_args *args, int32_t doublet_capacity,
                                            td_seed_tally *tallies)
{
    const td_device *device = lane->device;
    args->doublet_capacity = TD_ROUND_UP(doublet_capacity, TD_MAX_ELEMENTS);
    /* Larger workspaces are fewer, so that together they stay the same size. */
    const int32_t affordable = TD_MAX(1, GPU_SEARCHERS * USUAL_DOUBLETS / args->doublet_capacity);
    args->chunk_hits = device->is_cpu ? TD_MAX_ELEMENTS : gpu_chunk_hits(args->batch.hit_count);
    args->enough_doublets = device->is_cpu ? CPU_ENOUGH_DOUBLETS : GPU_ENOUGH_DOUBLETS;
    args->enough_pairs = device->is_cpu ? CPU_ENOUGH_PAIRS : GPU_ENOUGH_PAIRS;
    const int32_t useful =
        TD_CEIL_DIV(args->batch.hit_count, device->is_cpu ? CPU_SEARCHER_HITS : args->chunk_hits);
    const int32_t searchers =
        TD_MIN(TD_MIN(affordable, useful), device->is_cpu ? device->lanes : GPU_SEARCHERS);
    TD_SCRATCH(lane, args->workspaces, searchers * TD_SEED_WORKSPACE(args));
    TD_FILLED(lane, args->progress, 0, 1);

    td_launch(lane, TD_KERNEL_search_seeds, args, searchers);
    if (args->cuts.chain.layers > 0)
        td_launch(lane, TD_KERNEL_chain_seeds, args, args->seed_items / TD_MAX_ELEMENTS);
    if (args->claims)
        td_launch(lane, TD_KERNEL_claim_hits, args, args->seed_items);
    if (args->z0_votes)
        device->ops->scan(lane, args->z0_votes, z0_bins(args));
    td_launch(lane, TD_KERNEL_select_seeds, args, args->seed_items);
    if (args->edge_sources) {
        td_launch(lane, TD_KERNEL_write_seed_edges, args, args->seed_items);
    } else {
        device->ops->scan(lane, args->output_offsets, args->batch.hit_count + 1);
        td_launch(lane, TD_KERNEL_tally_seeds, args, args->batch.event_count + 1);
    }

    td_search_progress progress = {0};
    device->ops->download(lane, &progress, args->progress, sizeof progress);
    device->ops->download(lane, tallies, args->tallies,
                          ((size_t)args->batch.event_count + 1) * sizeof *tallies);
    device->ops->wait(lane);
    return progress;
}

static void write_seeds(td_lane *lane, td_seed_args *args, int64_t count)
{
    TD_SCRATCH(lane, args->output_hits, 3 * count);
    TD_SCRATCH(lane, args->output_q_over_pt, count);
    TD_SCRATCH(lane, args->output_d0, count);
    TD_SCRATCH(lane, args->output_quality, count);
    TD_SCRATCH(lane, args->output_triplet_quality, count);
    td_launch(lane, TD_KERNEL_write_seeds, args, args->seed_items);
}

static bool is_beam_sought(td_event *const *events, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        if (events[i]->beam.is_sought)
            return true;
    return false;
}

uint64_t td_seeder_work_limit(const td_seeder *seeder, const td_event *event)
{
    /* A smaller event counts as this large, so that a lone dense jet passes. */
    const int64_t least_hits = 50000;
    const double by_hits = seeder->max_work_per_hit * (double)TD_MAX(td_hit_count(event), least_hits);
    return td_event_afford(event, (uint64_t)fmin((double)seeder->cuts.max_work, by_hits), 1);
}

td_code td_seeder_bin(const td_seeder *seeder, const void *resident, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_seed_args *args)
{
    void *const *placed = resident;
    td_seed_region *regions = NULL;
    if (!TD_HOST_SCRATCH(lane, regions, hits->event_count))
        return lane->error.code;
    for (int32_t i = 0; i < hits->event_count; i++)
        regions[i] = td_seeder_region(seeder, events[i]->beam.spot,
                                      roi_slot == TD_NO_ROI ? NULL : events[i]->bound[roi_slot]);
    *args = (td_seed_args){seeder->cuts,
                           placed[LAYERS],
                           placed[LAYER_INDEX],
                           placed[LINKS],
                           placed[SUCCESSORS],
                           placed[FIRST_LINK],
                           placed[FIRST_SUCCESSOR],
                           seeder->most_links,
                           seeder->layer_count,
                           (int32_t)seeder->detector->layer_limit,
                           *hits,
                           TD_SEND(lane, regions, hits->event_count)};
    bin_hits(lane, args);
    return lane->error.code;
}

static void charge_events(const td_seeder *seeder, td_event *const *events, int32_t count,
                          const td_seed_tally *tallies)
{
    for (int32_t i = 0; i < count; i++) {
        const uint64_t limit = td_seeder_work_limit(seeder, events[i]);
        td_event_spend(events[i], tallies[i].work - (seeder->cuts.max_work - limit), 1);
        if (tallies[i].work > seeder->cuts.max_work && !events[i]->error.code)
            td_error_set(&events[i]->error, TD_RESOURCE_EXHAUSTED,
                         "the event's hits are so crowded that seeding needs more than the model's max_work "
                         "and max_work_per_hit allow it: %" PRIu64 " combinations, and %" PRIu64
                         " for one hit",
                         limit, seeder->cuts.max_middle_work);
    }
}

/* Searches and selects among binned hits. Returns the events' tallies, or NULL after a failure of the lane.
 */
static const td_seed_tally *search(const td_seeder *seeder, td_lane *lane, td_event *const *events,
                                   td_seed_args *args, td_search_progress *progress)
{
    const int32_t count = args->batch.event_count;
    td_seed_tally *tallies = NULL;
    if (!TD_HOST_SCRATCH(lane, tallies, count + 1))
        return NULL;
    tallies[count] = (td_seed_tally){0};
    /* Kernels know only max_work, so an event with a lower limit starts with the difference already spent. */
    for (int32_t i = 0; i < count; i++)
        tallies[i] = (td_seed_tally){seeder->cuts.max_work - td_seeder_work_limit(seeder, events[i])};
    args->tallies = TD_SEND(lane, tallies, count + 1);
    take_seed_memory(lane, args);
    *progress = search_and_select(lane, args, USUAL_DOUBLETS, tallies);
    if (progress->minus_most_doublets < 0) {
        args->is_second_pass = true;
        *progress = search_and_select(lane, args, -progress->minus_most_doublets, tallies);
    }
    if (lane->error.code != TD_OK)
        return NULL;
    charge_events(seeder, events, count, tallies);
    return tallies;
}

td_code td_seeder_run(const td_seeder *seeder, const void *resident, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_found_seeds *found)
{
    td_seed_args args = {0};
    TD_TRY(td_seeder_bin(seeder, resident, lane, events, hits, roi_slot, &args));
    const td_seed_tally *tallies = search(seeder, lane, events, &args, &(td_search_progress){0});
    if (!tallies)
        return lane->error.code;
    args.gives_batch_rows = seeder->gives_batch_rows;
    if (seeder->gives_sightings && is_beam_sought(events, hits->event_count))
        TD_SCRATCH(lane, args.output_sightings, tallies[hits->event_count].first_seed);
    write_seeds(lane, &args, tallies[hits->event_count].first_seed);
    *found = (td_found_seeds){tallies,
                              args.output_hits,
                              args.output_q_over_pt,
                              args.output_d0,
                              args.output_quality,
                              args.output_triplet_quality,
                              args.output_sightings};
    return lane->error.code;
}

td_code td_seeder_find_edges(const td_seeder *seeder, const void *resident, td_lane *lane,
                             td_event *const *events, const td_hit_batch *hits, const int32_t **sources,
                             const int32_t **targets, int32_t *count)
{
    td_seed_args args = {0};
    TD_TRY(td_seeder_bin(seeder, resident, lane, events, hits, TD_NO_ROI, &args));
    /* There is room for as many seeds as can be kept, so that the edges need no wait of their own. */
    const int64_t most = 2 * (int64_t)hits->hit_count * seeder->cuts.seeds_per_middle;
    *sources = TD_SCRATCH(lane, args.edge_sources, most);
    *targets = TD_SCRATCH(lane, args.edge_targets, most);
    td_search_progress progress = {0};
    search(seeder, lane, events, &args, &progress);
    *count = progress.edge_count;
    return lane->error.code;
}
