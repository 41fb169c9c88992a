/* Hits in, fitted tracks out, by way of a graph and a network that scores its edges. */
#include <stdlib.h>

#include "src/core/model.h"
#include "src/gnn/pipeline.h"
#include "src/intake/hit_model.h"
#include "src/tracks/compare.h"

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    model->state = calloc(1, sizeof(td_gnn));
    return model->state ? td_gnn_load(model->state, model, settings, error) : td_fail_memory(error);
}

static void unload(void *state)
{
    td_gnn_release(state);
    free(state);
}

static td_code check(const td_model *model, td_event *event)
{
    enum { EMPTY_EVENT_ROWS = 1024 }; /* even an empty event takes memory for the graph builder's tables */
    const td_gnn *gnn = model->state;
    event->rows = 2 * td_hit_count(event) + EMPTY_EVENT_ROWS; /* with about as many edges as hits */
    return td_hits_check(gnn->detector, gnn->max_hits, event);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    const td_gnn *gnn = model->state;
    if (gnn->network.step_count == 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "its network has features but no weights, so it must be trained first");
    *resident = calloc(1, sizeof(td_placed_gnn));
    return *resident ? td_gnn_place(gnn, device, *resident, error) : td_fail_memory(error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    td_gnn_evict(model->state, device, resident);
    free(resident);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    td_gnn_pass pass = {model->state, resident, lane, events, count};
    for (int stage = 0; stage < TD_GNN_STAGES; stage++)
        TD_TRY(td_gnn_stages[stage].run(&pass));
    return TD_OK;
}

/* Floating-point scores differ in their last bits between sorts of device, which can tip a choice between two
 * hits. */
static bool agree(const td_model *model, const td_event *a, const td_event *b)
{
    const td_network *network = &((const td_gnn *)model->state)->network;
    const double share_that_may_differ = td_is_always_fp32(network) ? 0.01 : 0.1; /* of the tracks */
    return network->precision != TD_PRECISION_FIXED && td_tracks_agree(a, b, share_that_may_differ);
}

const td_kind td_gnn_tracks_kind = {"gnn_tracks", load, unload,         check, place,
                                    evict,        run,  td_hits_sample, agree};
