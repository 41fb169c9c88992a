/* The fit's residuals and shared hits, on every device. */
#include <math.h>
#include <stdlib.h>

#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/fit_scene.h"

#define DETAILED "{" KEEP_ALL ", \"details\": true}"

static const void *detail(const fit_case *own, int which)
{
    return own->answer.outputs[TD_TRACK_OUTPUTS + which].data;
}

static const float *residual_at(const fit_case *own, int64_t at)
{
    return (const float *)detail(own, TD_HIT_RESIDUAL) + at * TD_RESIDUALS;
}

static const float *covariance_at(const fit_case *own, int64_t at)
{
    return (const float *)detail(own, TD_HIT_RESIDUAL_COV) + at * TD_RESIDUAL_COVARIANCES;
}

static void move_across_phi(scene *made, int32_t row, float distance)
{
    const td_hit_columns *hits = &made->event.hits;
    const int layer = td_detector_find_layer(made->detector, hits->volume_id[row], hits->layer_id[row]);
    float *x = (float *)hits->x + row, *y = (float *)hits->y + row, *z = (float *)hits->z + row;
    const float stretch = 1 + distance / hypotf(*x, *y);
    if (made->detector->layers[layer].is_barrel) {
        *z += distance;
    } else {
        *x *= stretch;
        *y *= stretch;
    }
}

/* A biased residual would show only part of the move. */
static void a_moved_hit_has_its_move_for_a_residual(void **state)
{
    (void)state;
    scene made;
    make_scene(&made, "odd", 40, 0, EXACT);
    int32_t moved[MOST_TRACKS];
    for (int t = 0; t < made.fit.count; t++) {
        const int32_t first = made.fit.offsets[t], count = made.fit.offsets[t + 1] - first;
        moved[t] = count > 4 ? made.fit.rows[first + t % count] : -1;
        if (moved[t] < 0)
            continue;
        move_along_phi(&made, moved[t], 0.05F);
        move_across_phi(&made, moved[t], -0.1F);
    }
    const fitted_tracks tracks = fit_alone(&made, &made.fit, DETAILED);
    int checked = 0;
    for (int32_t at = 0; at < tracks.offsets[tracks.count]; at++)
        for (int t = 0; t < made.fit.count; t++) {
            if (tracks.rows[at] != moved[t])
                continue;
            expect_at_most("the error along phi", fabs(residual_at(&made.fit, at)[0] - 0.05), 0.003);
            expect_at_most("the error across phi", fabs(residual_at(&made.fit, at)[1] + 0.1), 0.003);
            checked++;
        }
    assert_true(checked > 30);
    free_scene(&made);
}

static void residuals_have_unit_pulls(void **state)
{
    (void)state;
    scene made;
    make_scene(&made, "odd", 100, 1, REALISTIC);
    const fitted_tracks tracks = fit_alone(&made, &made.fit, DETAILED);
    const int32_t count = tracks.offsets[tracks.count];
    double *pulls = must_allocate((size_t)count, sizeof *pulls);
    for (int part = 0; part < TD_RESIDUALS; part++) {
        for (int32_t at = 0; at < count; at++) {
            const float *residual = residual_at(&made.fit, at), *cov = covariance_at(&made.fit, at);
            /* The second is what the first does not explain, so that their covariance is tested too. */
            const float slope = cov[1] / cov[0];
            pulls[at] = part == 0 ? residual[0] / sqrtf(cov[0])
                                  : (residual[1] - slope * residual[0]) / sqrtf(cov[2] - slope * cov[1]);
        }
        const td_spread spread = td_find_spread(pulls, count);
        expect_at_most("the pulls' median", fabs(spread.median), 0.1);
        expect_at_most("the error of their width", fabs(spread.width - 1), 0.1);
    }
    free(pulls);
    free_scene(&made);
}

static void shared_hits_are_counted_among_accepted_tracks(void **state)
{
    (void)state;
    scene made;
    trace_particles(&made, "trackml", &(td_particle){5, 0.3, 0, 1}, 1, EXACT);
    fit_case batch[] = {new_fit_case(&made.event), true_candidates(&made.event)};
    add_candidate(&batch[0], made.fit.rows, 5);
    add_candidate(&batch[0], made.fit.rows, 2); /* too short to be a track */
    add_candidate(&batch[0], made.fit.rows + 3, 4);
    add_candidate(&batch[0], made.fit.rows + 6, 4);
    fit_batch(fresh_lane(), made.detector, DETAILED, batch, TD_COUNT(batch));
    const int32_t expected[] = {2, 3, 1};
    assert_int_equal(tracks_of(&batch[0]).count, TD_COUNT(expected));
    assert_memory_equal(detail(&batch[0], TD_TRACK_SHARED_HITS), expected, sizeof expected);
    assert_int_equal(*(const int32_t *)detail(&batch[1], TD_TRACK_SHARED_HITS), 0);
    for (size_t i = 0; i < TD_COUNT(batch); i++)
        free_fit_case(&batch[i]);
    free_scene(&made);
}

/* The tight cut drops hits, so residuals come from every round. */
static void details_change_no_track_and_are_those_of_the_hits_kept(void **state)
{
    (void)state;
    scene made;
    make_scene(&made, "trackml", 40, 0, REALISTIC);
    fit_case detailed = true_candidates(&made.event), kept = new_fit_case(&made.event);
    const fitted_tracks plain = fit_alone(&made, &made.fit, "{\"max_hit_chi2\": 4}"),
                        tracks = fit_alone(&made, &detailed, "{\"max_hit_chi2\": 4, \"details\": true}");
    assert_int_equal(made.fit.answer.output_count, TD_TRACK_OUTPUTS);
    assert_int_equal(tracks.count, plain.count);
    assert_true(tracks.offsets[tracks.count] < made.fit.offsets[made.fit.count] - 30);
    for (int t = 0; t < tracks.count; t++) {
        expect_same_track(&tracks, t, &plain, t);
        add_candidate(&kept, tracks.rows + tracks.offsets[t], tracks.offsets[t + 1] - tracks.offsets[t]);
    }
    fit_on_plainest_cpu(&made, &kept, DETAILED);
    assert_true(same_outputs(&kept.answer, &detailed.answer));
    free_fit_case(&kept);
    free_fit_case(&detailed);
    free_scene(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_hit_has_its_move_for_a_residual),
        cmocka_unit_test(residuals_have_unit_pulls),
        cmocka_unit_test(shared_hits_are_counted_among_accepted_tracks),
        cmocka_unit_test(details_change_no_track_and_are_those_of_the_hits_kept),
    };
    return RUN_ON_DEVICES(tests);
}
