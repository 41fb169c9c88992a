/* Fitted tracks in, primary vertices out. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/core/transfer.h"
#include "src/fit/fitter.h"
#include "src/simulation/smeared_tracks.h"
#include "src/vertices/finder.h"

enum { PARAMS, COV, OFFSETS, INPUTS };

typedef struct {
    td_vertex_cuts cuts;
    int max_tracks;
} vertices_model;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    model->takes = TD_TAKES_TRACKS;
    td_tensor_spec inputs[INPUTS] = {td_track_outputs[TD_TRACK_PARAMS], td_track_outputs[TD_TRACK_COV],
                                     td_track_outputs[TD_TRACK_OFFSETS]};
    inputs[OFFSETS].optional = true;
    inputs[PARAMS].may_be_nonfinite = inputs[COV].may_be_nonfinite = true; /* as a failed fit leaves them */
    td_model_declare(model, inputs, INPUTS, td_vertex_outputs, 0);
    vertices_model *self = model->state = malloc(sizeof *self);
    if (!self)
        return td_fail_memory(error);
    self->max_tracks = 50000; /* if all are at one place, time goes as the square of their number */
    const td_setting limit = {"max_tracks", TD_SETTING_INT, &self->max_tracks, 1, 1 << 20};
    TD_TRY(td_settings_take_numbers(settings, &limit, 1, error));
    return td_vertices_load(&self->cuts, model, settings, error);
}

static int64_t track_count(const td_event *event)
{
    return event->bound[PARAMS]->shape[0];
}

static td_code check_offsets(const td_tensor *tensor, int64_t tracks, td_error *error)
{
    if (tensor->shape[0] != tracks + 1)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "input 'track_offsets' has %" PRId64 " rows, but %" PRId64 " tracks need one more",
                       tensor->shape[0], tracks);
    return td_check_track_offsets(tensor, error);
}

static td_code check(const td_model *model, td_event *event)
{
    const int64_t tracks = track_count(event);
    const int limit = ((const vertices_model *)model->state)->max_tracks;
    if (tracks > limit)
        return td_fail(&event->error, TD_RESOURCE_EXHAUSTED,
                       "the event has %" PRId64 " tracks, but the model's max_tracks is %d", tracks, limit);
    event->rows = tracks + 1;
    return event->bound[OFFSETS] ? check_offsets(event->bound[OFFSETS], tracks, &event->error) : TD_OK;
}

/* Tracks that come without offsets are taken to have enough hits. */
static const int32_t *send_offsets(td_lane *lane, td_event *const *events, size_t count, int32_t tracks,
                                   int min_hits)
{
    int32_t *offsets = NULL;
    if (!TD_HOST_SCRATCH(lane, offsets, tracks + count))
        return NULL;
    for (size_t i = 0, at = 0; i < count; i++) {
        const int32_t *given = events[i]->bound[OFFSETS] ? events[i]->bound[OFFSETS]->data : NULL;
        for (int32_t row = 0; row <= track_count(events[i]); row++)
            offsets[at++] = given ? given[row] : row * min_hits;
    }
    return TD_SEND(lane, offsets, tracks + count);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    (void)resident;
    const td_vertex_cuts *cuts = &((const vertices_model *)model->state)->cuts;
    int32_t *first_track = NULL;
    if (!TD_HOST_SCRATCH(lane, first_track, count + 1))
        return lane->error.code;
    first_track[0] = 0;
    for (size_t i = 0; i < count; i++)
        first_track[i + 1] = first_track[i] + (int32_t)track_count(events[i]);
    td_track_batch tracks = {.event_offsets = first_track, .event_count = count};
    tracks.params = td_send_column(lane, events, count, PARAMS);
    tracks.cov = td_send_column(lane, events, count, COV);
    tracks.offsets = send_offsets(lane, events, count, first_track[count], cuts->min_hits);
    return td_vertices_run(cuts, lane, &tracks, events);
}

static td_code sample(const td_model *model, td_event *event)
{
    enum { PILEUP = 8, TRACKS = PILEUP * TD_TRACKS_PER_COLLISION };
    float *params = td_event_add_output(event, &model->inputs[PARAMS], TRACKS);
    float *cov = td_event_add_output(event, &model->inputs[COV], TRACKS);
    if (params && cov)
        td_smear_tracks(&(td_random){1}, PILEUP, params, cov);
    return event->error.code;
}

const td_kind td_vertices_kind = {"vertices", load, free, check, .run = run, .sample = sample};
