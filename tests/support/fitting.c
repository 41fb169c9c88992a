#include "tests/support/fitting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/hits/columns.h"
#include "tests/support/served.h"

fit_case new_fit_case(const td_labelled_event *event)
{
    return (fit_case){event, .offsets = must_allocate(1, sizeof(int32_t)),
                      .rows = must_allocate(1, sizeof(int32_t))};
}

static void append(int32_t **array, int32_t used, const int32_t *values, int32_t count)
{
    int32_t *larger = reallocarray(*array, (size_t)used + (size_t)count + 1, sizeof *larger);
    if (!larger)
        abort();
    *array = larger;
    for (int32_t i = 0; i < count; i++)
        larger[used + i] = values[i];
}

void add_candidate(fit_case *own, const int32_t *rows, int32_t count)
{
    const int32_t end = own->offsets[own->count] + count;
    append(&own->rows, end - count, rows, count);
    append(&own->offsets, ++own->count, &end, 1);
}

static double distance_from_vertex(const td_hit_columns *hits, int32_t row, const td_particle *particle)
{
    return hypot(hypot(hits->x[row] - particle->vertex[0], hits->y[row] - particle->vertex[1]),
                 hits->z[row] - particle->vertex[2]);
}

fit_case true_candidates(const td_labelled_event *event)
{
    enum { MOST = 128 };
    fit_case own = new_fit_case(event);
    for (const td_particle *particle = event->particles; particle < event->particles + event->particle_count;
         particle++) {
        if (!td_is_hard_primary(event, particle))
            continue;
        int32_t rows[MOST], count = 0;
        for (int32_t row = 0; row < event->hits.count && count < MOST; row++) {
            if (event->particle_id[row] != particle->id)
                continue;
            int32_t at = count++;
            for (; at > 0 && distance_from_vertex(&event->hits, rows[at - 1], particle) >
                                 distance_from_vertex(&event->hits, row, particle);
                 at--)
                rows[at] = rows[at - 1];
            rows[at] = row;
        }
        add_candidate(&own, rows, count);
    }
    return own;
}

void free_fit_case(fit_case *own)
{
    free(own->offsets);
    free(own->rows);
    td_event_release(&own->answer);
}

static void bind_hits(fit_case *own, td_tensor inputs[TD_HIT_INPUTS])
{
    size_t count = TD_HIT_TENSORS;
    td_hit_tensors(&own->event->hits, inputs);
    if (own->var_r)
        inputs[count++] = (td_tensor){"var_r", TD_FP32, 1, {own->event->hits.count}, own->var_r};
    if (own->var_z)
        inputs[count++] = (td_tensor){"var_z", TD_FP32, 1, {own->event->hits.count}, own->var_z};
    const td_error given = own->answer.error;
    td_event_release(&own->answer);
    own->answer = (td_event){inputs, count};
    must(td_event_bind(&own->answer, td_hit_inputs, TD_HIT_INPUTS), &own->answer.error);
    memcpy(own->answer.beam.spot, own->event->beam_spot, sizeof own->answer.beam.spot);
    own->answer.error = given;
}

static void run_fitter(const td_placed_fitter *placed, td_lane *lane, fit_case *cases, int count)
{
    td_tensor(*inputs)[TD_HIT_INPUTS] = must_allocate((size_t)count, sizeof *inputs);
    td_event **events = must_allocate((size_t)count, sizeof(td_event *));
    int32_t *event_offsets = must_allocate((size_t)count + 1, sizeof *event_offsets), first_row = 0;
    fit_case all = new_fit_case(NULL);
    for (int i = 0; i < count; i++) {
        bind_hits(&cases[i], inputs[i]);
        events[i] = &cases[i].answer;
        const int32_t first = all.offsets[all.count];
        for (const int32_t *offset = cases[i].offsets; offset < cases[i].offsets + cases[i].count; offset++)
            add_candidate(&all, cases[i].rows + offset[0], offset[1] - offset[0]);
        for (int32_t at = first; at < all.offsets[all.count]; at++)
            all.rows[at] += first_row;
        first_row += (int32_t)cases[i].event->hits.count;
        event_offsets[i + 1] = all.count;
    }
    td_hit_batch batch;
    must(td_hits_send(lane, events, (size_t)count, &batch), &lane->error);
    const td_candidates candidates = {TD_SEND(lane, all.offsets, all.count + 1),
                                      TD_SEND(lane, all.rows, all.offsets[all.count]), all.offsets[all.count],
                                      event_offsets};
    must(td_fitter_run(placed, lane, &batch, &candidates, events), &lane->error);
    free_fit_case(&all);
    free(event_offsets);
    free((void *)events);
    free(inputs);
}

void fit_batch(td_lane *lane, const td_detector *detector, const char *settings, fit_case *cases, int count)
{
    td_error error;
    td_fitter fitter;
    td_placed_fitter *placed = NULL;
    json_t *section = json_loads(settings, 0, NULL);
    if (!section)
        abort();
    must(td_fitter_load(&fitter, detector, section, &error), &error);
    json_decref(section);
    must(td_fitter_place(&fitter, lane->device, &placed, &error), &error);
    run_fitter(placed, lane, cases, count);
    lane->device->ops->reset(lane);
    td_fitter_evict(lane->device, placed);
}

fitted_tracks tracks_of(const fit_case *own)
{
    const td_tensor *outputs = own->answer.outputs;
    return (fitted_tracks){outputs[TD_TRACK_CHI2].shape[0], outputs[TD_TRACK_OFFSETS].data,
                           outputs[TD_TRACK_HITS].data,     outputs[TD_TRACK_PARAMS].data,
                           outputs[TD_TRACK_COV].data,      outputs[TD_TRACK_CHI2].data};
}

td_resolutions resolutions_of(const fit_case *own, double min_eta, double max_eta, td_track_match *match)
{
    const fitted_tracks fitted = tracks_of(own);
    float *errors = must_allocate((size_t)fitted.count + 1, sizeof *fitted.params);
    for (int64_t i = 0; i < fitted.count * TD_PARAMETERS; i++)
        errors[i] = sqrtf(fitted.cov[i / TD_PARAMETERS][TD_VARIANCE_AT(i % TD_PARAMETERS)]);
    const td_track_list tracks = {fitted.count, fitted.offsets, fitted.rows, (const float *)fitted.params,
                                  errors};
    td_error error;
    td_track_match matched;
    td_resolutions resolutions;
    must(td_match_tracks(own->event, &tracks, &matched, &error), &error);
    td_residuals misses = {0};
    must(td_add_residuals(own->event, &tracks, &matched, (double[]){min_eta, max_eta}, &misses, &error),
         &error);
    must(td_find_resolutions(&misses, &resolutions, &error), &error);
    free(misses.figures);
    if (match)
        *match = (td_track_match){matched.score, matched.completeness};
    td_track_match_free(&matched);
    free(errors);
    return resolutions;
}
