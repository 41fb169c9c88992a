/* Weighted points on layers in, CLUE's clusters out. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/clue/run.h"
#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/core/transfer.h"
#include "src/simulation/points.h"

enum { POINT_CLUSTER, CLUSTER_WEIGHT, CLUSTER_X, CLUSTER_Y, CLUSTER_LAYER, OUTPUTS };

typedef struct {
    td_clue_cuts cuts;
    double max_work;
} clue_model;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    static const td_tensor_spec inputs[TD_POINT_TENSORS] = {
        [TD_POINT_X] = {"x", TD_FP32, 1, {TD_DIM('N')}},
        [TD_POINT_Y] = {"y", TD_FP32, 1, {TD_DIM('N')}},
        [TD_POINT_WEIGHT] = {"weight", TD_FP32, 1, {TD_DIM('N')}},
        [TD_POINT_LAYER] = {"layer", TD_INT32, 1, {TD_DIM('N')}},
    };
    static const td_tensor_spec outputs[OUTPUTS] = {
        [POINT_CLUSTER] = {"point_cluster", TD_INT32, 1, {TD_DIM('N')}},
        [CLUSTER_WEIGHT] = {"cluster_weight", TD_FP32, 1, {TD_DIM('K')}},
        [CLUSTER_X] = {"cluster_x", TD_FP32, 1, {TD_DIM('K')}},
        [CLUSTER_Y] = {"cluster_y", TD_FP32, 1, {TD_DIM('K')}},
        [CLUSTER_LAYER] = {"cluster_layer", TD_INT32, 1, {TD_DIM('K')}},
    };
    model->takes = TD_TAKES_POINTS;
    td_model_declare(model, inputs, TD_POINT_TENSORS, outputs, OUTPUTS);
    clue_model *self = model->state = malloc(sizeof *self);
    if (!self)
        return td_fail_memory(error);
    *self = (clue_model){{.density_radius = 5, .seed_density = 8, .seed_distance = 5, .outlier_distance = 10},
                         .max_work = 4e9};
    const td_setting fields[] = {
        {"density_radius", TD_SETTING_FLOAT, &self->cuts.density_radius, 1e-9, 1e9},
        {"seed_density", TD_SETTING_FLOAT, &self->cuts.seed_density, -1e30, 1e30},
        {"seed_distance", TD_SETTING_FLOAT, &self->cuts.seed_distance, 0, 1e9},
        {"outlier_distance", TD_SETTING_FLOAT, &self->cuts.outlier_distance, 0, 1e9},
        {"max_work", TD_SETTING_DOUBLE, &self->max_work, 1, 1e15},
    };
    return td_settings_read(settings, fields, TD_COUNT(fields), error);
}

static int64_t point_count(const td_event *event)
{
    return event->bound[TD_POINT_X]->shape[0];
}

static td_code check(const td_model *model, td_event *event)
{
    (void)model;
    const int64_t points = point_count(event);
    if (points > TD_MAX_CLUE_POINTS)
        return td_fail(&event->error, TD_RESOURCE_EXHAUSTED,
                       "the event has %" PRId64 " points, but the most is %d", points, TD_MAX_CLUE_POINTS);
    const float *weight = event->bound[TD_POINT_WEIGHT]->data;
    const float most = 1e30F; /* so that the sum of a whole event fits in FP32 */
    for (int64_t row = 0; row < points; row++)
        if (fabsf(weight[row]) > most)
            return td_fail_at(&event->error, "weight", row,
                              "input 'weight' is beyond -1e30 to 1e30 in row %" PRId64, row);
    event->rows = points + 1;
    return TD_OK;
}

static void fetch_clusters(const td_model *model, td_lane *lane, td_event *event,
                           const td_clue_columns *clusters, int32_t first, int32_t count)
{
    td_fetch_output(lane, event, &model->outputs[CLUSTER_WEIGHT], clusters->weight + first, count);
    td_fetch_output(lane, event, &model->outputs[CLUSTER_X], clusters->x + first, count);
    td_fetch_output(lane, event, &model->outputs[CLUSTER_Y], clusters->y + first, count);
    td_fetch_output(lane, event, &model->outputs[CLUSTER_LAYER], clusters->layer + first, count);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    (void)resident;
    const clue_model *self = model->state;
    int32_t *first_point = NULL;
    if (!TD_HOST_SCRATCH(lane, first_point, count + 1))
        return lane->error.code;
    first_point[0] = 0;
    for (size_t i = 0; i < count; i++)
        first_point[i + 1] = first_point[i] + (int32_t)point_count(events[i]);
    td_clue_args args = {self->cuts, .max_work = (uint64_t)self->max_work, .event_count = (int32_t)count};
    args.points.x = td_send_column(lane, events, count, TD_POINT_X);
    args.points.y = td_send_column(lane, events, count, TD_POINT_Y);
    args.points.weight = td_send_column(lane, events, count, TD_POINT_WEIGHT);
    args.points.layer = td_send_column(lane, events, count, TD_POINT_LAYER);
    td_clue_tally tally;
    TD_TRY(td_find_clue_clusters(lane, &args, first_point, &tally));
    for (size_t i = 0; i < count; i++) {
        if (tally.work[i] > args.max_work) {
            td_error_set(&events[i]->error, TD_RESOURCE_EXHAUSTED,
                         "the event's points are so crowded that they need %" PRIu64
                         " comparisons, but the model's max_work is %" PRIu64,
                         tally.work[i], args.max_work);
            continue;
        }
        td_fetch_output(lane, events[i], &model->outputs[POINT_CLUSTER], args.labels + first_point[i],
                        point_count(events[i]));
        fetch_clusters(model, lane, events[i], &args.clusters, tally.first_cluster[i],
                       tally.first_cluster[i + 1] - tally.first_cluster[i]);
    }
    return lane->device->ops->wait(lane);
}

/* One collision, in units that suit the model's radius. */
static td_code sample(const td_model *model, td_event *event)
{
    const float scale = ((const clue_model *)model->state)->cuts.density_radius / 5;
    td_tensor made[TD_POINT_TENSORS];
    void *block = td_simulate_points(&(td_simulation){1, 0, TD_ALL_EFFECTS}, 1, made);
    if (!block)
        return td_fail_memory(&event->error);
    for (int slot = 0; slot < TD_POINT_TENSORS; slot++) {
        float *column = td_event_add_output(event, &model->inputs[slot], made[slot].shape[0]);
        if (column)
            memcpy(column, made[slot].data, td_tensor_bytes(&made[slot]));
        for (int64_t row = 0; column && slot <= TD_POINT_Y && row < made[slot].shape[0]; row++)
            column[row] *= scale;
    }
    free(block);
    return event->error.code;
}

const td_kind td_clue_clusters_kind = {"clue_clusters", load, free, check, .run = run, .sample = sample};
