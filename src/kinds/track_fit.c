/* Hits and a user's own lists of them in, fitted tracks out. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/fit/fitter.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"

enum { OFFSETS = TD_HIT_INPUTS, ROWS };

typedef struct {
    td_detector *detector;
    int max_hits;
    td_fitter fitter;
} fit_model;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, td_hit_inputs, TD_HIT_INPUTS, td_track_outputs, TD_TRACK_OUTPUTS);
    model->inputs[model->input_count++] = td_track_outputs[TD_TRACK_OFFSETS];
    model->inputs[model->input_count++] = td_track_outputs[TD_TRACK_HITS];
    fit_model *self = model->state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    TD_TRY(td_hits_load(model, settings, &self->detector, &self->max_hits, error));
    if (model->cells || model->features)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "its lists name rows of hit columns, so it takes neither 'cells' nor 'feature_names'");
    TD_TRY(td_beam_load(model, settings, true, error));
    json_t *fit = NULL, *vertices = NULL;
    const td_setting fields[] = {{"fit", TD_SETTING_OBJECT, &fit},
                                 {"vertices", TD_SETTING_OBJECT, &vertices}};
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    TD_TRY(td_fitter_load(&self->fitter, self->detector, fit, error));
    return td_fitter_declare(&self->fitter, model, TD_GIVEN_CANDIDATES, vertices, error);
}

static void unload(void *state)
{
    fit_model *self = state;
    td_detector_free(self->detector);
    free(self);
}

static int64_t list_count(const td_event *event)
{
    return TD_MAX(event->bound[OFFSETS]->shape[0] - 1, 0);
}

static int64_t entry_count(const td_event *event)
{
    return event->bound[ROWS]->shape[0];
}

static td_code check_lists(td_event *event)
{
    const int32_t *offsets = event->bound[OFFSETS]->data, *rows = event->bound[ROWS]->data;
    const bool has_offsets = event->bound[OFFSETS]->shape[0] > 0;
    TD_TRY(td_check_track_offsets(event->bound[OFFSETS], &event->error));
    if (has_offsets ? offsets[0] != 0 || offsets[list_count(event)] != entry_count(event)
                    : entry_count(event) > 0)
        return td_fail(&event->error, TD_INVALID_ARGUMENT,
                       "input 'track_offsets' must start at 0 and end at %" PRId64
                       ", the length of 'track_hits'",
                       entry_count(event));
    for (int64_t i = 0; i < entry_count(event); i++)
        if (rows[i] < 0 || rows[i] >= td_hit_count(event))
            return td_fail_at(&event->error, "track_hits", i,
                              "input 'track_hits' has %d in row %" PRId64 ", but there are %" PRId64
                              " hits; it takes their rows, from 0, and not their ids",
                              rows[i], i, td_hit_count(event));
    return TD_OK;
}

static td_code check(const td_model *model, td_event *event)
{
    const fit_model *self = model->state;
    TD_TRY(td_hits_check(self->detector, self->max_hits, event));
    if (TD_MAX(list_count(event), entry_count(event)) > self->max_hits)
        return td_fail(&event->error, TD_RESOURCE_EXHAUSTED,
                       "the event has %" PRId64 " lists of %" PRId64
                       " hits in all, but the model's max_hits is %d",
                       list_count(event), entry_count(event), self->max_hits);
    event->rows = td_hit_count(event) + list_count(event) + entry_count(event);
    return check_lists(event);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    td_placed_fitter *placed = NULL;
    const td_code code = td_fitter_place(&((const fit_model *)model->state)->fitter, device, &placed, error);
    *resident = placed;
    return code;
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    (void)model;
    td_fitter_evict(device, resident);
}

/* Joins the events' lists, with rows that count through the batch. */
static td_code send_lists(td_lane *lane, td_event *const *events, size_t count, td_candidates *candidates)
{
    int64_t lists = 0, entries = 0;
    for (size_t i = 0; i < count; i++) {
        lists += list_count(events[i]);
        entries += entry_count(events[i]);
    }
    int32_t *first_list = NULL, *offsets = NULL, *rows = NULL;
    if (!TD_HOST_SCRATCH(lane, first_list, count + 1) || !TD_HOST_SCRATCH(lane, offsets, lists + 1) ||
        !TD_HOST_SCRATCH(lane, rows, entries))
        return lane->error.code;
    int32_t list = 0, entry = 0, first_row = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t *own_offsets = events[i]->bound[OFFSETS]->data,
                      *own_rows = events[i]->bound[ROWS]->data;
        first_list[i] = list;
        for (int64_t j = 0; j < list_count(events[i]); j++)
            offsets[list++] = entry + own_offsets[j];
        for (int64_t j = 0; j < entry_count(events[i]); j++)
            rows[entry++] = first_row + own_rows[j];
        first_row += (int32_t)td_hit_count(events[i]);
    }
    first_list[count] = list;
    offsets[list] = entry;
    *candidates =
        (td_candidates){TD_SEND(lane, offsets, lists + 1), TD_SEND(lane, rows, entries), entry, first_list};
    return lane->error.code;
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    (void)model;
    td_hit_batch hits;
    td_candidates candidates;
    TD_TRY(td_hits_send(lane, events, count, &hits));
    TD_TRY(send_lists(lane, events, count, &candidates));
    return td_fitter_run(resident, lane, &hits, &candidates, events);
}

static td_code sample(const td_model *model, td_event *event)
{
    td_labelled_event simulated;
    TD_TRY(td_hits_sample_with_truth(model, event, &simulated));
    int32_t *offsets = td_event_add_output(event, &model->inputs[OFFSETS], simulated.particle_count + 1);
    int32_t *rows = td_event_add_output(event, &model->inputs[ROWS], simulated.hits.count);
    if (event->error.code == TD_OK) {
        int32_t entry = offsets[0] = 0;
        for (int64_t i = 0; i < simulated.particle_count; offsets[++i] = entry)
            for (int32_t row = 0; row < simulated.hits.count; row++)
                if (simulated.particle_id[row] == simulated.particles[i].id)
                    rows[entry++] = row;
    }
    td_labelled_event_free(&simulated);
    return event->error.code;
}

const td_kind td_track_fit_kind = {"track_fit", load, unload, check, place, evict, run, sample};
