#include "src/analysis/planning/pass_trial.h"

#include <math.h>

#include "common/array.h"
#include "src/analysis/planning/trial.h"

/* Tracks are counted in steps of weight, from the finder's least. The last step has all heavier ones. */
enum { STEPS_PER_WEIGHT = 2, STEPS = 40 * STEPS_PER_WEIGHT };

typedef struct {
    const int32_t *offsets, *rows;
    const float *weights;
    int64_t count;
} weighed_tracks;

static weighed_tracks tracks_of(const td_findings *found)
{
    const td_tensor *outputs = found->event.outputs, *weights = &outputs[TD_TRACK_OUTPUTS + TD_TRACK_WEIGHT];
    return (weighed_tracks){outputs[TD_TRACK_OFFSETS].data, outputs[TD_TRACK_HITS].data, weights->data,
                            weights->shape[0]};
}

static int32_t majority_of(const td_trial_event *event, const weighed_tracks *tracks, int64_t i)
{
    return td_find_majority(event, tracks->rows + tracks->offsets[i],
                            tracks->offsets[i + 1] - tracks->offsets[i]);
}

/* The least weight that keeps the fakes within their limit, and adds no tracks that are mostly fakes. */
static double choose_weight(const td_sample *sample, const td_findings *found, td_pass_totals totals,
                            double least, double max_fakes)
{
    const double least_purity = 1.0 / 3;
    double judged[STEPS] = {0}, fakes[STEPS] = {0};
    for (int number = 0; number < sample->event_count; number++) {
        const td_trial_event *event = &sample->events[number];
        const weighed_tracks tracks = tracks_of(&found[number]);
        for (int64_t i = 0; event->shows_fakes && i < tracks.count; i++) {
            const int step = (int)fmin(fmax((tracks.weights[i] - least) * STEPS_PER_WEIGHT, 0), STEPS - 1);
            judged[step]++;
            fakes[step] += majority_of(event, &tracks, i) < 0;
        }
    }
    int best = STEPS - 1;
    double best_worth = -INFINITY;
    for (int step = STEPS - 1; step >= 0; step--) {
        totals.judged += judged[step];
        totals.fakes += fakes[step];
        const double worth = (1 - least_purity) * totals.judged - totals.fakes;
        if (worth >= best_worth && totals.fakes <= max_fakes * totals.judged) {
            best_worth = worth;
            best = step;
        }
    }
    return least + (double)best / STEPS_PER_WEIGHT;
}

static void drop_taken_hits(td_trial_event *event, const bool *is_taken)
{
    int64_t count = 0;
    for (int64_t row = 0; row < event->count; row++) {
        event->x[count] = event->x[row];
        event->y[count] = event->y[row];
        event->z[count] = event->z[row];
        event->volume_id[count] = event->volume_id[row];
        event->layer_id[count] = event->layer_id[row];
        event->owners[count] = event->owners[row];
        event->particle_id[count] = event->particle_id[row];
        count += !is_taken[row];
    }
    event->count = event->own_count = count;
}

static td_code take_tracks(td_trial_event *event, weighed_tracks tracks, double min_weight,
                           td_pass_totals *totals, td_error *error)
{
    bool *is_taken = td_new_array(event->count, sizeof *is_taken);
    if (!is_taken)
        return td_fail_memory(error);
    for (int64_t i = 0; i < tracks.count; i++) {
        if (tracks.weights[i] < min_weight)
            continue;
        const int32_t row = majority_of(event, &tracks, i);
        if (row >= 0 && event->owners[row] >= 0)
            totals->is_found[event->owners[row]] = true;
        totals->tracks++;
        totals->judged += event->shows_fakes;
        totals->fakes += event->shows_fakes && row < 0;
        for (int32_t at = tracks.offsets[i]; at < tracks.offsets[i + 1]; at++)
            is_taken[tracks.rows[at]] = true;
    }
    drop_taken_hits(event, is_taken);
    free(is_taken);
    return TD_OK;
}

static td_code try_with(td_findings *found, const td_finder *finder, double max_fakes, td_sample *sample,
                        td_pass_totals *totals, double *min_weight, td_error *error)
{
    for (int i = 0; i < sample->event_count; i++) {
        const td_hit_columns hits = td_trial_hits(&sample->events[i]);
        TD_TRY(td_finder_run(finder, &hits, sample->events[i].beam_spot, &found[i], error));
        if (found[i].event.error.code)
            return (*error = found[i].event.error).code;
    }
    *min_weight = choose_weight(sample, found, *totals, finder->follower.cuts.contest.min_weight, max_fakes);
    for (int i = 0; i < sample->event_count; i++) {
        totals->work += found[i].work;
        TD_TRY(take_tracks(&sample->events[i], tracks_of(&found[i]), *min_weight, totals, error));
    }
    return TD_OK;
}

td_code td_try_pass(const td_finder *finder, double max_fakes, td_sample *sample, td_pass_totals *totals,
                    double *min_weight, td_error *error)
{
    td_findings *found = td_new_array(sample->event_count, sizeof *found);
    if (!found)
        return td_fail_memory(error);
    const td_code code = try_with(found, finder, max_fakes, sample, totals, min_weight, error);
    for (int i = 0; i < sample->event_count; i++)
        td_event_release(&found[i].event);
    free(found);
    return code;
}
