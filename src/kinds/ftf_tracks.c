/* Hits in, fitted tracks out, as in ATLAS's Fast Track Finder: seeds, followed by a combinatorial Kalman
 * filter. */
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/following/follower.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"
#include "src/seeds/settings.h"

enum { ROI = TD_HIT_INPUTS };

typedef struct {
    td_seeder seeder;
    td_detector *detector;
    int max_hits;
    td_follower follower;
    td_fitter fitter;
} ftf_model;

typedef struct {
    void *seeder, *layers;
    td_placed_fitter *fitter;
} placed_ftf;

/* The seeder's settings in which this kind's defaults differ from those of a seeds model. Those are ATLAS's,
 * whose ranking needs four pixel hits and gives no likelihood for the follower to start from. */
static const char default_seeding[] = {
#include "src/kinds/ftf_seeding.bytes"
};

static td_code load_seeder(ftf_model *self, json_t *given, td_error *error)
{
    json_t *settings = json_loadb(default_seeding, sizeof default_seeding, 0, NULL);
    self->seeder.gives_batch_rows = true;
    self->seeder.seeks_electrons = self->fitter.particle == TD_ELECTRON;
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
    TD_TRY(td_fitter_load(&self->fitter, self->detector, fit, error));
    TD_TRY(load_seeder(self, seeding, error));
    model->layer_index = self->seeder.layer_index;
    TD_TRY(td_follower_load(&self->follower, &self->seeder, following, error));
    return td_fitter_declare(&self->fitter, model, TD_FOLLOWED_CANDIDATES, vertices, error);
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
    /* Even an empty event takes memory for its phi bins. This many count as one hit. */
    enum { BINS_PER_ROW = 8 };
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
