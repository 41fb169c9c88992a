/* The track fit, on every device. */
#include <math.h>
#include <stdlib.h>

#include "src/simulation/random.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/events.h"
#include "tests/unit/fit_reference.h"
#include "tests/unit/fit_scene.h"

/* Nine tracks in ten must agree to `tolerance`. */
static void compare_with_reference(scene *made, double tolerance)
{
    enum { SHIFT, COVARIANCE, CHI2, FIGURES };
    const fitted_tracks tracks = fit_alone(made, &made->fit, NO_CUTS);
    assert_true(tracks.count >= made->fit.count * 9 / 10);
    double worst[FIGURES][MOST_TRACKS] = {0};
    for (int t = 0; t < tracks.count; t++) {
        const int32_t *rows = tracks.rows + tracks.offsets[t];
        const reference_fit exact =
            fit_by_least_squares(made->detector, &made->fit, rows, tracks.offsets[t + 1] - tracks.offsets[t],
                                 &made->event.particles[made->event.particle_id[rows[0]] - 1]);
        assert_true(isfinite(exact.chi2));
        const float *cov = tracks.cov[t];
        for (int i = 0; i < TD_PARAMETERS; i++) {
            const double shift =
                remainder(tracks.params[t][i] - exact.params[i], i == TD_PHI ? 2 * M_PI : INFINITY);
            worst[SHIFT][t] = fmax(worst[SHIFT][t], fabs(shift) / sqrt(exact.cov[i][i]));
            for (int j = i; j < TD_PARAMETERS; j++)
                worst[COVARIANCE][t] =
                    fmax(worst[COVARIANCE][t],
                         fabs(*cov++ - exact.cov[i][j]) / sqrt(exact.cov[i][i] * exact.cov[j][j]));
        }
        worst[CHI2][t] = fabs(tracks.chi2[t] - exact.chi2) / (1 + exact.chi2);
    }
    static const char *const names[] = {"a shift in sigmas", "a relative error of covariance",
                                        "a relative error of chi2"};
    for (int figure = 0; figure < FIGURES; figure++) {
        const double median = td_find_spread(worst[figure], tracks.count).median;
        expect_at_most(names[figure], median, tolerance / 5);
        expect_at_most(names[figure], worst[figure][tracks.count * 9 / 10], tolerance);
        expect_at_most(names[figure], worst[figure][tracks.count - 1], 5 * tolerance);
    }
}

static void it_agrees_with_least_squares(void **state)
{
    (void)state;
    static const char *const detectors[] = {"trackml", "itk", "odd"};
    for (int i = 0; i < (int)TD_COUNT(detectors); i++) {
        scene made;
        make_scene(&made, detectors[i], 40, 1.5 * i, REALISTIC);
        /* The fit makes one scatterer of all that lies between two hits. */
        compare_with_reference(&made, 0.15);
        free_scene(&made);
    }
}

/* Every third hit keeps its layer's resolution. The caller frees them. */
static float *give_variances(const scene *made, bool in_barrel)
{
    const td_hit_columns *hits = &made->event.hits;
    float *variances = must_allocate((size_t)hits->count, sizeof *variances);
    for (int64_t row = 0; row < hits->count; row++) {
        const int layer = td_detector_find_layer(made->detector, hits->volume_id[row], hits->layer_id[row]);
        variances[row] = made->detector->layers[layer].is_barrel == in_barrel ? 0.01F * (float)(row % 3) : 0;
    }
    return variances;
}

static void given_variances_are_used(void **state)
{
    (void)state;
    scene made;
    make_scene(&made, "odd pixels", 40, 0, REALISTIC);
    made.detector->ionisation = 0; /* the fit leaves the loss out of its derivatives, which would show here */
    float *var_r = give_variances(&made, false), *var_z = give_variances(&made, true);
    made.fit.var_r = var_r;
    made.fit.var_z = var_z;
    compare_with_reference(&made, 0.01);
    free(var_r);
    free(var_z);
    free_scene(&made);
}

/* A positive particle that leaves (0.5, 0, 20) along y has the origin on its left. */
static void the_signs_are_those_of_acts(void **state)
{
    (void)state;
    scene made;
    trace_particles(&made, "itk", &(td_particle){2, 1, M_PI / 2, 1, {0.5, 0, 20}}, 1, EXACT);
    made.event.beam_spot[0] = 0;
    made.event.beam_spot[2] = 10;
    const fitted_tracks tracks = fit_alone(&made, &made.fit, "{}");
    const double expected[] = {-0.5, 20, M_PI / 2, 2 * atan(exp(-1)), 1 / (2 * cosh(1))};
    assert_int_equal(tracks.count, 1);
    for (int i = 0; i < TD_PARAMETERS; i++)
        expect_at_most("an exact track's error", fabs(tracks.params[0][i] - expected[i]), 1e-4);
    expect_at_most("its chi2", tracks.chi2[0], 1e-3);
    free_scene(&made);
}

/* The result must be the very one that the track has without them. */
static void expect_wrong_hits_to_go(float pixel_mm, float strip_mm)
{
    enum { TRACKS = 12, HITS = 10 };
    static const unsigned wrong[TRACKS] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1 | 512, 2 | 16 | 128};
    td_particle particles[TRACKS];
    for (int i = 0; i < TRACKS; i++)
        particles[i] = (td_particle){5, 0.3, i / 2.0, i % 2 ? 1 : -1};
    scene made;
    trace_particles(&made, "trackml", particles, TRACKS, TD_SMEARING | TD_SCATTERING);
    assert_int_equal(made.fit.offsets[TRACKS], TRACKS * HITS);
    fit_case clean = new_fit_case(&made.event);
    for (int t = 0; t < TRACKS; t++) {
        int32_t kept[HITS], count = 0;
        for (int i = 0; i < HITS; i++) {
            const int32_t row = made.fit.rows[t * HITS + i];
            if (wrong[t] >> i & 1)
                move_along_phi(&made, row, i < 4 ? pixel_mm : strip_mm);
            else
                kept[count++] = row;
        }
        add_candidate(&clean, kept, count);
    }
    const fitted_tracks mended = fit_alone(&made, &made.fit, "{}"), expected = fit_alone(&made, &clean, "{}");
    assert_int_equal(mended.count, TRACKS);
    for (int t = 0; t < TRACKS; t++)
        expect_same_track(&mended, t, &expected, t);
    assert_int_equal(fit_alone(&made, &made.fit, "{" OPEN_CUTS ", \"max_dropped_hits\": 1}").offsets[TRACKS],
                     TRACKS * (HITS - 1));
    assert_int_equal(fit_alone(&made, &made.fit, "{" OPEN_CUTS ", \"min_layers\": 10}").offsets[TRACKS],
                     TRACKS * HITS);
    assert_int_equal(fit_alone(&made, &made.fit, "{\"max_hit_chi2\": 1e9, \"max_chi2_per_dof\": 3}").count,
                     0);
    free_fit_case(&clean);
    free_scene(&made);
}

static void wrong_hits_are_dropped_wherever_they_lie(void **state)
{
    (void)state;
    expect_wrong_hits_to_go(0.5F, 3);
    expect_wrong_hits_to_go(-10, 50);
}

static void each_cut_drops_its_tracks(void **state)
{
    (void)state;
    scene made;
    trace_particles(&made, "odd pixels", &(td_particle){2, 1, 0, 1, {0, 0.5, 20}}, 1, EXACT);
    made.event.beam_spot[1] = 0;
    made.event.beam_spot[2] = -10;
    static const char *const pairs[][2] = {
        {"{\"min_pt\": 1.99}", "{\"min_pt\": 2.01}"},   {"{\"max_eta\": 1.01}", "{\"max_eta\": 0.99}"},
        {"{\"max_d0\": 0.51}", "{\"max_d0\": 0.49}"},   {"{\"max_z0\": 30.1}", "{\"max_z0\": 29.9}"},
        {"{\"min_layers\": 4}", "{\"min_layers\": 5}"}, {"{\"min_hits\": 4}", "{\"min_hits\": 5}"},
        {"{\"max_hits\": 4}", "{\"max_hits\": 3}"},
    };
    for (size_t i = 0; i < TD_COUNT(pairs); i++) {
        assert_int_equal(fit_alone(&made, &made.fit, pairs[i][0]).count, 1);
        assert_int_equal(fit_alone(&made, &made.fit, pairs[i][1]).count, 0);
    }
    free_scene(&made);
}

static void add_random_candidates(fit_case *own, int count)
{
    td_random random = {5};
    for (int i = 0; i < count; i++) {
        int32_t rows[12];
        const int length = i % (int)TD_COUNT(rows);
        for (int j = 0; j < length; j++)
            rows[j] = (int32_t)(td_random_bits(&random) % (uint64_t)own->event->hits.count);
        add_candidate(own, rows, length);
    }
}

static void expect_sound(const fitted_tracks *tracks)
{
    assert_int_equal(td_find_nonfinite((const float *)tracks->params, tracks->count * TD_PARAMETERS), -1);
    assert_int_equal(td_find_nonfinite((const float *)tracks->cov, tracks->count * TD_COVARIANCES), -1);
    for (int t = 0; t < tracks->count; t++) {
        assert_true(tracks->chi2[t] >= 0 && isfinite(tracks->chi2[t]));
        for (int i = 0; i < TD_PARAMETERS; i++)
            assert_true(tracks->cov[t][TD_VARIANCE_AT(i)] > 0);
    }
}

static void random_hits_seldom_make_a_track(void **state)
{
    (void)state;
    scene made;
    make_scene(&made, "trackml", 50, 0, REALISTIC);
    fit_case own = new_fit_case(&made.event);
    add_random_candidates(&own, 240);
    assert_true(fit_alone(&made, &own, "{}").count <= 2);
    const fitted_tracks tracks = fit_alone(&made, &own, "{" OPEN_CUTS "}");
    assert_true(tracks.count > 100);
    expect_sound(&tracks);
    free_fit_case(&own);
    free_scene(&made);
}

static void degenerate_candidates_do_no_harm(void **state)
{
    (void)state;
    /* A straight line; one point on three layers; a line along the beam; the origin. */
    const float x[] = {32, 72, 116, 50, 50, 50, 60, 60, 60, 0}, y[TD_COUNT(x)] = {0};
    const float z[] = {0, 0, 0, 1, 1, 1, 600, 700, 820, 0};
    const int32_t volumes[] = {8, 8, 8, 8, 8, 8, 9, 9, 9, 8}, layers[] = {2, 4, 6, 2, 4, 6, 2, 4, 6, 8};
    scene made = {shipped_detector("trackml"), {{x, y, z, volumes, layers, TD_COUNT(x)}}};
    static int32_t endless[10000];
    for (size_t i = 0; i < TD_COUNT(endless); i++)
        endless[i] = (int32_t)(i % TD_COUNT(x));
    fit_case own = new_fit_case(&made.event);
    for (int length = 0; length < 3; length++)
        add_candidate(&own, endless, length);
    add_candidate(&own, endless + 3, 3);
    add_candidate(&own, endless + 6, 3);
    add_candidate(&own, (int32_t[]){9, 0, 1, 2}, 4);
    add_candidate(&own, (int32_t[]){1, 1, 1, 1}, 4);
    add_candidate(&own, endless, TD_COUNT(endless));
    add_candidate(&own, (int32_t[]){0, 0, 1, 2, 1}, 5);
    const fitted_tracks tracks = fit_alone(&made, &own, "{" OPEN_CUTS "}");
    assert_int_equal(tracks.count, 1);
    assert_int_equal(tracks.offsets[1], 3);
    assert_memory_equal(tracks.rows, endless, 3 * sizeof *endless);
    expect_at_most("a straight line's q/p", fabsf(tracks.params[0][TD_Q_OVER_P]), 1e-2);
    expect_sound(&tracks);
    free_fit_case(&own);
    td_detector_free(made.detector);
}

static void the_bits_depend_on_the_candidate_alone(void **state)
{
    (void)state;
    const char *settings = "{" OPEN_CUTS ", \"max_hit_chi2\": 6}";
    scene made, other;
    make_scene(&made, "trackml", MOST_TRACKS, 0, REALISTIC);
    make_scene(&other, "trackml", 9, 2, REALISTIC);
    add_random_candidates(&made.fit, 48);
    float *var_z = give_variances(&other, true);
    other.fit.var_z = var_z;
    fit_case batch[] = {true_candidates(&other.event), new_fit_case(&other.event), new_fit_case(&made.event),
                        true_candidates(&other.event)};
    batch[0].answer.error.code = TD_RESOURCE_EXHAUSTED;
    for (int i = made.fit.count - 1; i >= 0; i--)
        add_candidate(&batch[2], made.fit.rows + made.fit.offsets[i],
                      made.fit.offsets[i + 1] - made.fit.offsets[i]);
    batch[3].var_z = var_z;
    fit_batch(fresh_lane(), made.detector, settings, batch, TD_COUNT(batch));
    fit_on_plainest_cpu(&made, &made.fit, settings);
    fit_on_plainest_cpu(&other, &other.fit, settings);

    assert_int_equal(batch[0].answer.output_count, 0);
    assert_true(tracks_of(&batch[1]).count == 0 && tracks_of(&batch[1]).offsets[0] == 0);
    const fitted_tracks forwards = tracks_of(&made.fit), backwards = tracks_of(&batch[2]);
    assert_true(forwards.count == backwards.count && forwards.count > MOST_TRACKS);
    for (int t = 0; t < forwards.count; t++)
        expect_same_track(&forwards, t, &backwards, forwards.count - 1 - t);
    assert_true(same_outputs(&batch[3].answer, &other.fit.answer));
    assert_int_equal(fit_alone(&other, &batch[1], settings).count, 0);
    for (size_t i = 0; i < TD_COUNT(batch); i++)
        free_fit_case(&batch[i]);
    free(var_z);
    free_scene(&made);
    free_scene(&other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_least_squares),
        cmocka_unit_test(given_variances_are_used),
        cmocka_unit_test(the_signs_are_those_of_acts),
        cmocka_unit_test(wrong_hits_are_dropped_wherever_they_lie),
        cmocka_unit_test(each_cut_drops_its_tracks),
        cmocka_unit_test(random_hits_seldom_make_a_track),
        cmocka_unit_test(degenerate_candidates_do_no_harm),
        cmocka_unit_test(the_bits_depend_on_the_candidate_alone),
    };
    return RUN_ON_DEVICES(tests);
}
