/* Builds a graph from the seeder's triplets: an edge is a doublet that belongs to one. */
#include <stdlib.h>

#include "src/graphs/builder.h"
#include "src/seeds/seeder.h"
#include "src/seeds/settings.h"

static td_code load(td_model *model, const td_detector *detector, json_t *settings, void **state,
                    td_error *error)
{
    td_seeder *seeder = *state = calloc(1, sizeof *seeder);
    if (!seeder)
        return td_fail_memory(error);
    seeder->gives_batch_rows = true;
    TD_TRY(td_seeder_load(seeder, detector, settings, error));
    model->layer_index = seeder->layer_index;
    return TD_OK;
}

static void unload(void *state)
{
    td_seeder_release(state);
    free(state);
}

static td_code place(const void *state, td_device *device, void **resident, td_error *error)
{
    return td_seeder_place(state, device, resident, error);
}

static void evict(const void *state, td_device *device, void *resident)
{
    (void)state;
    td_seeder_evict(device, resident);
}

static td_code build(const void *state, const void *resident, td_lane *lane, td_event *const *events,
                     const td_hit_batch *hits, td_edge_list *edges)
{
    td_found_seeds found;
    TD_TRY(td_seeder_run(state, resident, lane, events, hits, TD_NO_ROI, &found));
    const int32_t triplets = found.tallies[hits->event_count].first_seed;
    td_triplet_edge_args args = {found.hits};
    edges->count = 2 * triplets;
    edges->source = TD_SCRATCH(lane, args.source, edges->count);
    edges->target = TD_SCRATCH(lane, args.target, edges->count);
    td_launch(lane, TD_KERNEL_triplet_edges, &args, triplets);
    return lane->error.code;
}

const td_graph_builder td_geometric_builder = {"geometric", load, unload, place, evict, build};
