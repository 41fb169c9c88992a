/* Fired cells in, hits out. It is a hit model that takes cells and adds nothing to their hits. */
#include <stdlib.h>

#include "src/core/model.h"
#include "src/intake/cells.h"
#include "src/intake/hit_model.h"

typedef struct {
    td_detector *detector;
    int max_hits;
} pixel_hits_model;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, td_hit_inputs, TD_HIT_INPUTS, td_cell_outputs, 0);
    pixel_hits_model *self = model->state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    if (json_object_get(settings, "cells"))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "a pixel_hits model has no key 'cells': give 'modules' and the rest beside 'kind'");
    TD_TRY(td_hits_load(model, settings, &self->detector, &self->max_hits, error));
    return td_cell_intake_load(model, self->detector, settings, error);
}

static void unload(void *state)
{
    td_detector_free(((pixel_hits_model *)state)->detector);
    free(state);
}

static td_code check(const td_model *model, td_event *event)
{
    const pixel_hits_model *self = model->state;
    return td_hits_check(self->detector, self->max_hits, event);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    (void)model, (void)resident, (void)events, (void)count;
    return lane->error.code;
}

const td_kind td_pixel_hits_kind = {"pixel_hits", load, unload, check, .run = run, .sample = td_hits_sample};
