/* Hits in, fitted tracks out, as in ATLAS's Fast Track Finder: seeds, followed by a combinatorial Kalman
 * filter. */
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/following/search.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"

enum { ROI = TD_HIT_INPUTS };

typedef struct {
    td_search search;
    td_detector *detector;
    int max_hits;
    td_fitter fitter;
} ftf_model;

typedef struct {
    td_placed_search search;
    td_placed_fitter *fitter;
} placed_ftf;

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
    TD_TRY(td_search_load(&self->search, &self->fitter, seeding, following, error));
    model->layer_index = self->search.seeder.layer_index;
    return td_fitter_declare(&self->fitter, model, TD_FOLLOWED_CANDIDATES, vertices, error);
}

static void unload(void *state)
{
    ftf_model *self = state;
    td_search_release(&self->search);
    td_detector_free(self->detector);
    free(self);
}

static td_code check(const td_model *model, td_event *event)
{
    const ftf_model *self = model->state;
    return td_search_check(&self->search, self->max_hits, ROI, event);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    const ftf_model *self = model->state;
    placed_ftf *placed = *resident = calloc(1, sizeof *placed);
    if (!placed)
        return td_fail_memory(error);
    TD_TRY(td_search_place(&self->search, device, &placed->search, error));
    return td_fitter_place(&self->fitter, device, &placed->fitter, error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    (void)model;
    placed_ftf *placed = resident;
    td_search_evict(device, placed->search);
    td_fitter_evict(device, placed->fitter);
    free(placed);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    const ftf_model *self = model->state;
    const placed_ftf *placed = resident;
    td_hit_batch hits;
    td_candidates candidates;
    TD_TRY(td_hits_send(lane, events, count, &hits));
    TD_TRY(td_search_run(&self->search, placed->search, td_fitter_geometry(placed->fitter), lane, events,
                         &hits, ROI, &candidates));
    return td_fitter_run(placed->fitter, lane, &hits, &candidates, events);
}

const td_kind td_ftf_tracks_kind = {"ftf_tracks", load, unload, check, place, evict, run, td_hits_sample};
