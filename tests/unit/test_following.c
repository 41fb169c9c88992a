/* What ftf_tracks finds, on every device. test_track_kinds checks that its answers are reproducible. */
#include "src/device/cpu.h"
#include "src/fit/fitter.h"
#include "tests/unit/events.h"
#include "tests/unit/seeding.h"

enum { CLEAN = TD_SMEARING | TD_SCATTERING, MUON = CLEAN | TD_HOLES | TD_OVERLAPS };

static int64_t track_count(const td_event *answer)
{
    return answer->outputs[TD_TRACK_CHI2].shape[0];
}

static int64_t hits_on_tracks(const td_event *answer)
{
    return answer->outputs[TD_TRACK_HITS].shape[0];
}

/* Each muon is an event of its own, and must give one track with most of its hits. */
static void expect_muons(const served *model, const char *name, double pt, int count)
{
    int found = 0;
    int64_t made = 0, kept = 0;
    for (int i = 0; i < count; i++) {
        const double eta = 8 * (i + 0.5) / count - 4;
        hit_event event = make_tracks(model, (uint64_t)(pt * count) + i, 1,
                                      (track_ranges){{pt, pt}, {eta, eta}, {-M_PI, M_PI}, 0.02, 150}, MUON);
        td_event answer = find_seeds(model, &event);
        found += track_count(&answer) == 1;
        made += track_count(&answer) == 1 ? event.truth.hits.count : 0;
        kept += track_count(&answer) == 1 ? hits_on_tracks(&answer) : 0;
        td_event_release(&answer);
        td_labelled_event_free(&event.truth);
    }
    print_message("%s, %g GeV: %d of %d muons, with %.2f%% of their hits\n", name, pt, found, count,
                  100.0 * (double)kept / (double)made);
    assert_true(found >= 0.99 * count && (double)kept >= 0.95 * (double)made);
}

static void single_muons_are_found_at_every_eta(void **state)
{
    (void)state;
    static const char *const names[] = {"ftf_tracks", "ftf_tracks_itk"};
    const bool is_best_cpu = strncmp(test_device()->description, td_cpu_instruction_set(0),
                                     strlen(td_cpu_instruction_set(0))) == 0;
    for (size_t i = 0; i < TD_COUNT(names); i++) {
        served model = serve_default(names[i], "{}", test_device());
        for (int pt = 1; pt <= 100; pt *= 10)
            expect_muons(&model, names[i], pt, is_best_cpu ? 1000 : 2);
        unserve(&model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_muons_are_found_at_every_eta),
    };
    return RUN_ON_DEVICES(tests);
}
