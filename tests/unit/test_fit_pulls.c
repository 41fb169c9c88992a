/* Whether the fit's errors are honest, given the true hits of the targets. See docs/reference/fitting.md.
 */
#include "src/datasets/truth.h"
#include "src/device/cpu.h"
#include "src/simulation/simulate.h"
#include "tests/support/fitting.h"
#include "tests/unit/events.h"

static void expect_unit_pulls(const fit_case *own, double min_eta, double max_eta, double least_width)
{
    const td_resolutions found = resolutions_of(own, min_eta, max_eta, NULL);
    print_message("  |eta| %.1f to %.1f, %4d tracks:", min_eta, max_eta, (int)found.pulls[0].count);
    for (int i = 0; i < TD_PARAMETERS; i++)
        print_message("  %+.2f %.2f", found.pulls[i].median, found.pulls[i].width);
    print_message("   d0 %.3f mm, z0 %.3f mm, pT %.1f%%\n", found.residuals[TD_D0].width,
                  found.residuals[TD_Z0].width, 100 * found.relative_pt.width);
    for (int i = 0; i < TD_PARAMETERS; i++) {
        assert_true(fabs(found.pulls[i].median) < 0.2);
        assert_true(found.pulls[i].width > least_width && found.pulls[i].width < 1.3);
    }
}

/* Frees the event. */
static void check_event(const char *name, const td_detector *detector, td_labelled_event *event)
{
    td_device *cpu = NULL;
    td_lane *lane = NULL;
    td_error error;
    expect_ok(td_cpu_open(NULL, 1, &cpu, &error), &error);
    expect_ok(td_lane_open(cpu, &lane, &error), &error);
    fit_case own = true_candidates(event);
    fit_batch(lane, detector, "{}", &own, 1);
    td_lane_close(lane);
    cpu->ops->close(cpu);

    td_track_match match;
    resolutions_of(&own, 0, 4, &match);
    print_message("%s: efficiency %.4f, completeness %.4f\n", name, match.score.efficiency,
                  match.completeness);
    assert_true(match.score.efficiency > 0.995 && match.completeness > 0.995);
    expect_unit_pulls(&own, 0, 4, 0.8);
    for (int eta = 0; eta < 4; eta++)
        expect_unit_pulls(&own, eta, eta + 1,
                          eta < 3 ? 0.8 : 0.7); /* a short track's scattering is overrated */
    free_fit_case(&own);
    td_labelled_event_free(event);
}

static void pulls_of_simulated_events(void **state)
{
    (void)state;
    static const char *const names[] = {"trackml", "itk", "odd"};
    for (size_t i = 0; i < TD_COUNT(names); i++) {
        td_detector *detector = shipped_detector(names[i]);
        const td_simulation simulation = {1, .effects = TD_ALL_EFFECTS & ~TD_SECONDARIES,
                                          (float[]){1, -2, 5}};
        td_labelled_event event;
        td_error error;
        expect_ok(td_simulate_event(detector, &simulation, 300, &event, &error), &error);
        check_event(names[i], detector, &event);
        td_detector_free(detector);
    }
}

static void pulls_of_real_events(void **state)
{
    (void)state;
    static const char *const names[] = {"event000001000", "event000021000"};
    const char *data = data_with("trackml/pixel");
    td_detector *detector = shipped_detector("trackml");
    for (size_t i = 0; i < TD_COUNT(names); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/trackml/pixel/%s-hits.csv.gz", data, names[i]);
        td_labelled_event event;
        td_error error;
        expect_ok(td_read_labelled_event(path, &event, &error), &error);
        check_event(names[i], detector, &event);
    }
    td_detector_free(detector);
}

/* The long lever of the strips shows an error of 1% in the field. */
static void pulls_with_real_strips(void **state)
{
    (void)state;
    const char *data = data_with("trackml/barrel-strips");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/trackml/barrel-strips/event000001000-hits.csv.gz", data);
    td_detector *detector = shipped_detector("trackml");
    td_labelled_event event;
    td_error error;
    expect_ok(td_read_labelled_event(path, &event, &error), &error);
    check_event("event000001000 with barrel strips", detector, &event);
    td_detector_free(detector);
}

static void bad_settings_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"max_chi2\": 1}", "fit: unknown key 'max_chi2'"},
        {"{\"min_layers\": 2}", "fit: 'min_layers' must be"},
        {"{\"min_hits\": 9, \"max_hits\": 8}", "fit: 'max_hits' must not"}};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        json_t *section = json_loads(cases[i][0], 0, NULL);
        td_fitter fitter;
        td_error error;
        expect_refusal(td_fitter_load(&fitter, NULL, section, &error), &error, cases[i][1]);
        json_decref(section);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pulls_of_simulated_events), cmocka_unit_test(pulls_of_real_events),
        cmocka_unit_test(pulls_with_real_strips), cmocka_unit_test(bad_settings_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
