/* The input columns of a model that takes hits: their specs, their checks, and sending them to a device. */
#ifndef TD_SRC_HITS_COLUMNS_H
#define TD_SRC_HITS_COLUMNS_H

#include "kernels/hits.h"
#include "src/core/model.h"
#include "src/detector/detector.h"
#include "src/device/device.h"

/* The places of the inputs that every hit model has. A kind's own inputs follow them. */
enum {
    TD_HIT_X,
    TD_HIT_Y,
    TD_HIT_Z,
    TD_HIT_VOLUME_ID,
    TD_HIT_LAYER_ID,
    TD_HIT_MODULE_ID,
    TD_HIT_CLUSTER_WIDTH,
    TD_HIT_VAR_R,
    TD_HIT_VAR_Z,
    TD_HIT_BEAM_SPOT,
    TD_HIT_INPUTS
};

/* The specs of the hit columns. They are inputs of most models, and outputs of one that takes cells. */
// clang-format off
#define TD_HIT_COLUMN_SPECS(are_extras_optional, other_id_dtype) \
    [TD_HIT_X] = {"x", TD_FP32, 1, {TD_DIM('N')}}, \
    [TD_HIT_Y] = {"y", TD_FP32, 1, {TD_DIM('N')}}, \
    [TD_HIT_Z] = {"z", TD_FP32, 1, {TD_DIM('N')}}, \
    [TD_HIT_VOLUME_ID] = {"volume_id", TD_INT32, 1, {TD_DIM('N')}}, \
    [TD_HIT_LAYER_ID] = {"layer_id", TD_INT32, 1, {TD_DIM('N')}}, \
    [TD_HIT_MODULE_ID] = {"module_id", TD_INT32, 1, {TD_DIM('N')}, .optional = (are_extras_optional), \
                          .other_dtype = (other_id_dtype)}, \
    [TD_HIT_CLUSTER_WIDTH] = {"cluster_width", TD_FP32, 1, {TD_DIM('N')}, .optional = (are_extras_optional)}, \
    [TD_HIT_VAR_R] = {"var_r", TD_FP32, 1, {TD_DIM('N')}, .optional = (are_extras_optional)}, \
    [TD_HIT_VAR_Z] = {"var_z", TD_FP32, 1, {TD_DIM('N')}, .optional = (are_extras_optional)}
// clang-format on

extern const td_tensor_spec td_hit_inputs[TD_HIT_INPUTS];

/* Call this while loading, for each hit column whose values the kind reads on the host, and not only from
 * td_hits_send's batch. Hits that are made from cells otherwise stay on the device. */
static inline void td_hits_read_on_host(td_model *model, int slot)
{
    model->host_reads[slot] = true;
}

static inline int64_t td_hit_count(const td_event *event)
{
    return event->bound[TD_HIT_X]->shape[0];
}

/* Fails, naming the row, if an FP32 column has a negative value. A NULL column passes. */
td_code td_check_not_negative(const td_tensor *input, td_error *error);
/* Refuses an event with too many hits, a hit that is not in its layer, a negative width or variance, or a
 * beam spot outside the innermost layer. */
td_code td_hits_check(const td_detector *detector, int max_hits, td_event *event);

/* Copies the hit columns of checked events into the lane's scratch, on its device, unless they were made
 * there from cells. */
td_code td_hits_send(td_lane *lane, td_event *const *events, size_t count, td_hit_batch *batch);

#endif
