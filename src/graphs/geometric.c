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
    return td_seeder_find_edges(state, resident, lane, events, hits, &edges->source, &edges->target,
                                &edges->count);
}

const td_graph_builder td_geometric_builder = {"geometric", load, unload, place, evict, build};
