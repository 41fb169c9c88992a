/* Hits in, fitted tracks out, as in ATLAS's Fast Track Finder: seeds, followed by a combinatorial Kalman
 * filter. */
#include <stdlib.h>

#include "src/core/kind.h"
#include "src/core/settings.h"
#include "src/following/follower.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"

enum { ROI = TD_HIT_INPUTS };

typedef struct {
    td_seeder seeder; /* first, as in a seeds model */
    td_detector *detector;
    int max_hits;
    td_track_follower follower;
    td_fitter fitter;
} ftf_model;

typedef struct {
    void *seeder, *layers;
    td_placed_fitter *fitter;
} placed_ftf;

/* Where this kind's seeding differs from a seeds model's: ATLAS's ranking needs four pixel hits, and gives no
 * weight. */
static const char usual_seeding[] =
    "{\"barrel_errors\": [0.002, 0.02], \"disc_errors\": [0.02, 0.002], \"z0_margin\": 15, \"eta_margin\": "
    "0.05,"
    " \"doublets\": {\"min_pt\": [0.85, 0.85], \"d0_allowance\": 0.5},"
    " \"triplets\": {\"min_pt\": 0.88, \"max_d0\": 2, \"max_dtau\": 1, \"breaking_sigmas\": 4, "
    "\"margin_sigmas\": 2.5,"
    "  \"material\": [0.025, 0.025], \"inclined_path\": true, \"phi_error\": 0.015},"
    " \"confirmation\": {\"max_dq_over_pt\": 0, \"sigmas\": 3, \"votes\": 0},"
    " \"quality\": {\"rank_by\": \"likelihood\", \"max_d0_penalty\": 5.5, \"pt_penalty\": 1.5, "
    "\"unconfirmed_penalty\": 5,"
    "  \"trusted\": -0.5, \"max_unconfirmed\": 11, \"max_confirmed\": 16, \"max_unconfirmed_excess\": 3,"
    "  \"max_confirmed_excess\": 4},"
    " \"seeds_per_middle\": 2, \"phi_bins\": 1024}";

static td_code load_seeder(ftf_model *self, json_t *given, td_error *error)
{
    json_t *settings = json_loads(usual_seeding, 0, NULL);
    self->seeder.gives_batch_rows = true;
    const td_code code = !settings || (given && json_object_update_recursive(settings, given) != 0)
                             ? td_fail_memory(error)
                             : td_seeder_load(&self->seeder, self->detector, settings, error);
    json_decref(settings);
    return code == TD_OK ? TD_OK : td_error_context(error, "seeding");
}

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, td_hit_inputs, TD_HIT_INPUTS, td_track_outputs, TD_TRACK_OUTPUTS);
    model->inputs[model->input_count++] = td_roi_input;
    ftf_model *self = model->state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    TD_TRY(td_hits_load(model, settings, &self->detector, &self->max_hits, error));
    TD_TRY(td_beam_load(model, settings, true, error));
    json_t *seeding = NULL, *following = NULL, *fit = NULL, *vertices = NULL;
    const td_setting fields[] = {
        {"seeding", TD_SETTING_OBJECT, &seeding},
        {"following", TD_SETTING_OBJECT, &following},
        {"fit", TD_SETTING_OBJECT, &fit},
        {"vertices", TD_SETTING_OBJECT, &vertices},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    TD_TRY(load_seeder(self, seeding, error));
    model->layer_index = self->seeder.layer_index;
    TD_TRY(td_follower_load(&self->follower, &self->seeder, following, error));
    TD_TRY(td_fitter_load(&self->fitter, self->detector, fit, error));
    return td_fitter_add_vertices(&self->fitter, model, vertices, error);
}

static void unload(void *state)
{
    ftf_model *self = state;
    td_seeder_release(&self->seeder);
    td_detector_free(self->detector);
    free(self);
}

static td_code check(const td_model *model, td_event *event)
{
    enum { BINS_PER_ROW = 8 }; /* even an empty event has its bins */
    const ftf_model *self = model->state;
    TD_TRY(td_hits_check(self->detector, self->max_hits, event));
    event->rows = td_hit_count(event) + self->follower.layer_count * TD_FOLLOW_PHI_BINS / BINS_PER_ROW;
    return td_roi_check(event->bound[ROI], &event->error);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    const ftf_model *self = model->state;
    placed_ftf *placed = *resident = calloc(1, sizeof *placed);
    if (!placed)
        return td_fail_memory(error);
    TD_TRY(td_seeder_place(&self->seeder, device, &placed->seeder, error));
    TD_TRY(device->ops->keep(device, self->follower.layers,
                             sizeof(td_follow_layer) * (size_t)self->follower.layer_count, &placed->layers,
                             error));
    return td_fitter_place(&self->fitter, device, &placed->fitter, error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    (void)model;
    placed_ftf *placed = resident;
    if (placed->seeder)
        td_seeder_evict(device, placed->seeder);
    device->ops->discard(device, placed->layers);
    td_fitter_evict(device, placed->fitter);
    free(placed);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    const ftf_model *self = model->state;
    const placed_ftf *placed = resident;
    td_hit_batch hits;
    td_found_seeds seeds;
    td_candidates candidates;
    TD_TRY(td_hits_send(lane, events, count, &hits));
    TD_TRY(td_seeder_run(&self->seeder, placed->seeder, lane, events, &hits, ROI, &seeds));
    const td_placed_follower follower = {placed->layers, td_fitter_geometry(placed->fitter)};
    TD_TRY(td_follower_run(&self->follower, follower, lane, events, &hits, &seeds, &candidates));
    return td_fitter_run(placed->fitter, lane, &hits, &candidates, events);
}

const td_kind td_ftf_tracks_kind = {"ftf_tracks", load, unload, check, place, evict, run, td_hits_sample};
