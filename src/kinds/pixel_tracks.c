/* Pixel hits in, tracks and vertices out, as in CMS's Patatrack (Bocci et al., arXiv:2008.13461). */
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"
#include "src/tuplets/finder.h"

typedef struct {
    td_tuplet_finder finder;
    td_detector *detector;
    int max_hits;
    td_fitter fitter; /* used only for its geometry and to find vertices: the finder has its own fit */
} pixel_model;

typedef struct {
    td_placed_tuplet_finder finder;
    td_placed_fitter *fitter;
} placed_pixel_model;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, td_hit_inputs, TD_HIT_INPUTS, td_track_outputs, TD_TRACK_OUTPUTS);
    pixel_model *self = model->state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    TD_TRY(td_hits_load(model, settings, &self->detector, &self->max_hits, error));
    TD_TRY(td_beam_load(model, settings, true, error));
    self->fitter = (td_fitter){self->detector, .finds_vertices = true};
    json_t *vertices = NULL, *taken = NULL;
    td_code code =
        td_settings_take(settings, &(td_setting){"vertices", TD_SETTING_OBJECT, &vertices}, 1, &taken, error);
    if (code == TD_OK && td_vertices_load(&self->fitter.vertex_cuts, model, vertices, error) != TD_OK)
        code = td_error_context(error, "vertices");
    json_decref(taken);
    TD_TRY(code);
    TD_TRY(td_tuplet_finder_load(&self->finder, self->detector, settings, error));
    model->layer_index = self->finder.seeder.layer_index;
    return TD_OK;
}

static void unload(void *state)
{
    pixel_model *self = state;
    td_tuplet_finder_release(&self->finder);
    td_detector_free(self->detector);
    free(self);
}

static td_code check(const td_model *model, td_event *event)
{
    /* Even an empty event takes memory for its phi bins. This many count as one hit. */
    enum { BINS_PER_ROW = 8 };
    const pixel_model *self = model->state;
    const td_seeder *seeder = &self->finder.seeder;
    event->rows = td_hit_count(event) + seeder->layer_count * seeder->cuts.phi_bins / BINS_PER_ROW;
    return td_hits_check(self->detector, self->max_hits, event);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    const pixel_model *self = model->state;
    placed_pixel_model *placed = *resident = calloc(1, sizeof *placed);
    if (!placed)
        return td_fail_memory(error);
    TD_TRY(td_tuplet_finder_place(&self->finder, device, &placed->finder, error));
    return td_fitter_place(&self->fitter, device, &placed->fitter, error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    (void)model;
    placed_pixel_model *placed = resident;
    td_tuplet_finder_evict(device, &placed->finder);
    td_fitter_evict(device, placed->fitter);
    free(placed);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    const pixel_model *self = model->state;
    const placed_pixel_model *placed = resident;
    td_hit_batch hits;
    td_fitted_tracks tracks;
    TD_TRY(td_hits_send(lane, events, count, &hits));
    TD_TRY(td_tuplet_finder_run(&self->finder, &placed->finder, td_fitter_geometry(placed->fitter), lane,
                                events, &hits, &tracks));
    return td_fitter_deliver(&self->fitter, lane, &tracks, events, count);
}

const td_kind td_pixel_tracks_kind = {"pixel_tracks", load, unload, check, place, evict, run, td_hits_sample};
