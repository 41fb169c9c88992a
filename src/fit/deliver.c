/* Gives each event its fitted tracks, and what follows from them: vertices and the beam's position. */
#include <inttypes.h>
#include <math.h>

#include "src/core/transfer.h"
#include "src/fit/fitter.h"
#include "src/hits/beam.h"

const td_tensor_spec td_track_outputs[TD_TRACK_OUTPUTS] = {
    [TD_TRACK_OFFSETS] = {"track_offsets", TD_INT32, 1, {TD_DIM('O')}},
    [TD_TRACK_HITS] = {"track_hits", TD_INT32, 1, {TD_DIM('M')}},
    [TD_TRACK_PARAMS] = {"track_params", TD_FP32, 2, {TD_DIM('T'), TD_PARAMETERS}},
    [TD_TRACK_COV] = {"track_cov", TD_FP32, 2, {TD_DIM('T'), TD_COVARIANCES}},
    [TD_TRACK_CHI2] = {"track_chi2", TD_FP32, 1, {TD_DIM('T')}},
};

const td_tensor_spec td_source_output = {"track_source", TD_INT32, 1, {TD_DIM('T')}};

const td_tensor_spec td_pass_output = {"track_pass", TD_INT32, 1, {TD_DIM('T')}};

td_code td_check_track_offsets(const td_tensor *input, td_error *error)
{
    const int32_t *offsets = input->data;
    for (int64_t row = 0; row < input->shape[0]; row++)
        if (offsets[row] < (row ? offsets[row - 1] : 0))
            return td_fail_at(error, input->name, row, "input '%s' falls in row %" PRId64, input->name, row);
    return TD_OK;
}

/* Queues the downloads of the columns that an event wants. The trigger and the search for the beam read some
 * of them on the host, so those are fetched even if it does not. */
static void fetch(const td_fitter *fitter, td_lane *lane, const td_fitted_tracks *columns,
                  const td_fit_tally *tallies, int32_t number, td_event *event)
{
    const td_tensor_spec *specs = td_track_outputs;
    const int64_t first = tallies[number].first_track, tracks = tallies[number + 1].first_track - first;
    const int64_t first_hit = tallies[number].first_hit, hits = tallies[number + 1].first_hit - first_hit;
    const int32_t *offsets = columns->offsets + first + number;
    const float *params = columns->params + first * TD_PARAMETERS,
                *cov = columns->cov + first * TD_COVARIANCES;
    td_fetch_output(lane, event, &specs[TD_TRACK_OFFSETS], offsets, tracks + 1);
    td_fetch_output(lane, event, &specs[TD_TRACK_HITS], columns->hits + first_hit, hits);
    td_fetch_output(lane, event, &specs[TD_TRACK_PARAMS], params, tracks);
    td_fetch_output(lane, event, &specs[TD_TRACK_COV], cov, tracks);
    td_fetch_output(lane, event, &specs[TD_TRACK_CHI2], columns->chi2 + first, tracks);
    td_details_fetch(lane, &columns->details, &tallies[number], fitter->detail_count, event);
    if (fitter->origin == TD_GIVEN_CANDIDATES)
        td_fetch_output(lane, event, &td_source_output, columns->sources + first, tracks);
    if (fitter->origin == TD_CANDIDATES_OF_PASSES)
        td_fetch_output(lane, event, &td_pass_output, columns->passes + first, tracks);
    if (fitter->feeds_trigger) {
        td_insist_on_output(lane, event, TD_TRACK_OFFSETS, offsets);
        td_insist_on_output(lane, event, TD_TRACK_PARAMS, params);
    }
    if (event->beam.is_sought) {
        td_insist_on_output(lane, event, TD_TRACK_PARAMS, params);
        td_insist_on_output(lane, event, TD_TRACK_COV, cov);
    }
}

static void measure_beam(td_lane *lane, td_event *event)
{
    const float *params = event->outputs[TD_TRACK_PARAMS].data, *cov = event->outputs[TD_TRACK_COV].data;
    const int64_t count = event->outputs[TD_TRACK_PARAMS].shape[0];
    td_sighting *tracks = NULL;
    if (!TD_HOST_SCRATCH(lane, tracks, count))
        return;
    for (int64_t i = 0; i < count; i++, params += TD_PARAMETERS, cov += TD_COVARIANCES)
        tracks[i] = (td_sighting){cosf(params[TD_PHI]), sinf(params[TD_PHI]), params[TD_Z0], params[TD_D0],
                                  cov[TD_VARIANCE_AT(TD_D0)]};
    td_beam_measure(event, tracks, count);
}

static td_code find_vertices(const td_vertex_cuts *cuts, td_lane *lane, const td_fitted_tracks *columns,
                             const td_fit_tally *tallies, td_event *const *events, size_t count)
{
    int32_t *first_track = NULL;
    if (!TD_HOST_SCRATCH(lane, first_track, count + 1))
        return lane->error.code;
    for (size_t i = 0; i <= count; i++)
        first_track[i] = tallies[i].first_track;
    const td_track_batch tracks = {columns->params, columns->cov, columns->offsets, first_track, count};
    return td_vertices_run(cuts, lane, &tracks, events);
}

td_code td_fitter_deliver(const td_fitter *fitter, td_lane *lane, const td_fitted_tracks *columns,
                          td_event *const *events, size_t count)
{
    const td_fit_tally *tallies = TD_RECEIVE(lane, columns->tallies, count + 1);
    TD_TRY(lane->device->ops->wait(lane));
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_OK)
            fetch(fitter, lane, columns, tallies, (int32_t)i, events[i]);
    TD_TRY(fitter->finds_vertices ? find_vertices(&fitter->vertex_cuts, lane, columns, tallies, events, count)
                                  : lane->device->ops->wait(lane));
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_OK && events[i]->beam.is_sought)
            measure_beam(lane, events[i]);
    return lane->error.code;
}
