/* A calorimeter's energies in, topological clusters out. */
#include <stdlib.h>

#include "src/calo/clusters.h"
#include "src/calo/geometry.h"
#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/core/transfer.h"
#include "src/simulation/random.h"

enum { CELL_CLUSTER, FIRST_COLUMN, OUTPUTS = FIRST_COLUMN + TD_CLUSTER_COLUMNS };

typedef struct {
    td_calo_geometry geometry;
    td_calo_thresholds thresholds;
} topo_model;

static void declare(td_model *model, int32_t cells)
{
    const td_tensor_spec energy = {"energy", TD_FP32, 1, {cells}};
    const td_tensor_spec outputs[OUTPUTS] = {
        [CELL_CLUSTER] = {"cell_cluster", TD_INT32, 1, {cells}},
        [FIRST_COLUMN + TD_CLUSTER_ENERGY] = {"cluster_energy", TD_FP32, 1, {TD_DIM('K')}},
        [FIRST_COLUMN + TD_CLUSTER_ET] = {"cluster_et", TD_FP32, 1, {TD_DIM('K')}},
        [FIRST_COLUMN + TD_CLUSTER_ETA] = {"cluster_eta", TD_FP32, 1, {TD_DIM('K')}},
        [FIRST_COLUMN + TD_CLUSTER_PHI] = {"cluster_phi", TD_FP32, 1, {TD_DIM('K')}},
    };
    td_model_declare(model, &energy, 1, outputs, OUTPUTS);
}

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    model->takes = TD_TAKES_ENERGIES;
    const char *cells = NULL, *neighbours = NULL;
    float thresholds[] = {4, 2, 0};
    const td_setting fields[] = {
        {"cells", TD_SETTING_STRING, &cells, .required = true},
        {"neighbours", TD_SETTING_STRING, &neighbours, .required = true},
        {"thresholds", TD_SETTING_FLOAT, thresholds, 0, 1e30, TD_COUNT(thresholds)},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    if (thresholds[0] < thresholds[1] || thresholds[1] < thresholds[2])
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "'thresholds' are for seed, growing and terminal cells, and must not rise");
    topo_model *self = model->state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    self->thresholds = (td_calo_thresholds){thresholds[0], thresholds[1], thresholds[2]};
    TD_TRY(td_calo_geometry_load(model, cells, neighbours, &self->geometry, error));
    declare(model, self->geometry.cell_count);
    return TD_OK;
}

static void unload(void *state)
{
    td_calo_geometry_release(&((topo_model *)state)->geometry);
    free(state);
}

static td_code check(const td_model *model, td_event *event)
{
    event->rows = ((const topo_model *)model->state)->geometry.cell_count;
    return TD_OK;
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    *resident = calloc(1, sizeof(td_calo_geometry));
    return *resident ? td_calo_geometry_place(&((const topo_model *)model->state)->geometry, device,
                                              *resident, error)
                     : td_fail_memory(error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    (void)model;
    td_calo_geometry_evict(device, resident);
    free(resident);
}

/* Only a cluster's energy needs checking: its ET is no greater, and its other columns are means. */
static void refuse_overflow(td_event *event)
{
    const td_tensor *energies = &event->outputs[FIRST_COLUMN + TD_CLUSTER_ENERGY];
    if (td_find_nonfinite(energies->data, energies->shape[0]) >= 0)
        td_error_set(&event->error, TD_INVALID_ARGUMENT,
                     "input 'energy' is too large: a cluster's sum does not fit in FP32");
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    td_calo_args args = {*(const td_calo_geometry *)resident, ((const topo_model *)model->state)->thresholds};
    args.energy = td_send_column(lane, events, count, 0);
    const int32_t *first = NULL;
    TD_TRY(td_find_topo_clusters(lane, &args, (int32_t)count, &first));
    const int64_t cells = args.geometry.cell_count;
    for (size_t i = 0; i < count; i++)
        td_fetch_output(lane, events[i], &model->outputs[CELL_CLUSTER], args.labels + (int64_t)i * cells,
                        cells);
    for (int column = 0; column < TD_CLUSTER_COLUMNS; column++)
        for (size_t i = 0; i < count; i++)
            td_fetch_output(lane, events[i], &model->outputs[FIRST_COLUMN + column],
                            args.columns[column] + first[i], first[i + 1] - first[i]);
    for (size_t i = 0; i < count; i++) /* for refuse_overflow */
        td_insist_on_output(lane, events[i], FIRST_COLUMN + TD_CLUSTER_ENERGY,
                            args.columns[TD_CLUSTER_ENERGY] + first[i]);
    TD_TRY(lane->device->ops->wait(lane));
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_OK)
            refuse_overflow(events[i]);
    return TD_OK;
}

/* Noise, with a seed in about one cell in 200. */
static td_code sample(const td_model *model, td_event *event)
{
    const topo_model *self = model->state;
    float *energy = td_event_add_output(event, &model->inputs[0], 0);
    td_random random = {1};
    for (int32_t cell = 0; energy && cell < self->geometry.cell_count; cell++) {
        const double sigma =
            cell % 200 == 0 ? 4 * self->thresholds.seed + 1 : self->thresholds.grow / 2 + 0.01;
        energy[cell] =
            (float)fmax(fmin(td_random_normal(&random, sigma * self->geometry.noise[cell]), 1e30), -1e30);
    }
    return event->error.code;
}

const td_kind td_topo_clusters_kind = {"topo_clusters",    load, unload, check, place, evict, run, sample,
                                       .linear_cost = true};
