/* Hits in, fitted tracks out, by a sequence of searches from stiff and clean tracks to soft or displaced
 * ones. */
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"
#include "src/passes/passes.h"

enum { ROI = TD_HIT_INPUTS };

typedef struct {
    td_passes passes;
    td_detector *detector;
    int max_hits;
    td_fitter fitter;
} pass_model;

typedef struct {
    td_placed_search searches[TD_MAX_PASSES];
    td_placed_fitter *fitter;
} placed_passes;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, td_hit_inputs, TD_HIT_INPUTS, td_track_outputs, TD_TRACK_OUTPUTS);
    model->inputs[model->input_count++] = td_roi_input;
    pass_model *self = model->state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    TD_TRY(td_hits_load(model, settings, &self->detector, &self->max_hits, error));
    TD_TRY(td_beam_load(model, settings, true, error));
    json_t *passes = NULL, *seeding = NULL, *following = NULL, *fit = NULL, *vertices = NULL;
    double max_work = TD_USUAL_PASS_WORK;
    const td_setting fields[] = {
        {"passes", TD_SETTING_ARRAY, &passes},
        {"seeding", TD_SETTING_OBJECT, &seeding},
        {"following", TD_SETTING_OBJECT, &following},
        {"max_work", TD_SETTING_DOUBLE, &max_work, 10, 1e15},
        {"fit", TD_SETTING_OBJECT, &fit},
        {"vertices", TD_SETTING_OBJECT, &vertices},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    self->passes.max_work = (uint64_t)max_work;
    TD_TRY(td_fitter_load(&self->fitter, self->detector, fit, error));
    TD_TRY(td_passes_load(&self->passes, &self->fitter, passes, seeding, following, error));
    model->layer_index = self->passes.searches[0].seeder.layer_index;
    return td_fitter_declare(&self->fitter, model, TD_CANDIDATES_OF_PASSES, vertices, error);
}

static void unload(void *state)
{
    pass_model *self = state;
    td_passes_release(&self->passes);
    td_detector_free(self->detector);
    free(self);
}

static td_code check(const td_model *model, td_event *event)
{
    const pass_model *self = model->state;
    return td_search_check(&self->passes.searches[0], self->max_hits, ROI, event);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    const pass_model *self = model->state;
    placed_passes *placed = *resident = calloc(1, sizeof *placed);
    if (!placed)
        return td_fail_memory(error);
    for (int i = 0; i < self->passes.count; i++)
        TD_TRY(td_search_place(&self->passes.searches[i], device, &placed->searches[i], error));
    return td_fitter_place(&self->fitter, device, &placed->fitter, error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    const pass_model *self = model->state;
    placed_passes *placed = resident;
    for (int i = 0; i < self->passes.count; i++)
        td_search_evict(device, placed->searches[i]);
    td_fitter_evict(device, placed->fitter);
    free(placed);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    const pass_model *self = model->state;
    const placed_passes *placed = resident;
    td_hit_batch hits;
    td_candidates candidates;
    TD_TRY(td_hits_send(lane, events, count, &hits));
    TD_TRY(td_passes_run(&self->passes, placed->searches, td_fitter_geometry(placed->fitter), lane, events,
                         &hits, ROI, &candidates));
    return td_fitter_run(placed->fitter, lane, &hits, &candidates, events);
}

const td_kind td_all_tracks_kind = {"all_tracks", load, unload, check, place, evict, run, td_hits_sample};
