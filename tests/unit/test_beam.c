/* Every finder finds a beam that is not where its detector says, and nothing else passes for one. */
#include "src/hits/beam_fit.h"
#include "tests/unit/seeding.h"

enum { CLEAN = TD_SMEARING | TD_SCATTERING };

static const char *const finders[] = {"seeds", "ftf_tracks", "pixel_tracks", "gnn_tracks"};

static const float *beam_used(const td_event *answer)
{
    const td_tensor *last = &answer->outputs[answer->output_count - 1];
    assert_string_equal(last->name, "beam_spot_used");
    return last->data;
}

static track_ranges about(double x, double y)
{
    return (track_ranges){{1, 10}, {-1.5, 1.5}, {-M_PI, M_PI}, 0.01, 100, {x, y}};
}

static void an_event_is_answered_as_if_it_had_given_the_beam_that_it_shows(void **state)
{
    (void)state;
    for (size_t i = 0; i < TD_COUNT(finders); i++) {
        served model = serve_default(finders[i], "{}", test_device());
        hit_event made[] = {make_tracks(&model, 1, 40, about(0.9, -0.5), CLEAN),
                            make_tracks(&model, 2, 10, about(0, 0), CLEAN)};
        td_event batch[] = {{made[0].inputs, made[0].input_count}, {made[1].inputs, made[1].input_count}};
        run_batch(&model, batch, TD_COUNT(batch));
        const float *found = beam_used(&batch[0]);
        assert_true(hypot(found[0] - 0.9, found[1] + 0.5) < 0.06);
        assert_memory_equal(beam_used(&batch[1]), (float[3]){0}, sizeof(float[3]));
        add_input(&made[0], "beam_spot", found, 3);
        td_event told = find_seeds(&model, &made[0]);
        assert_true(same_outputs(&told, &batch[0]));
        td_event_release(&told);
        for (size_t event = 0; event < TD_COUNT(batch); event++) {
            td_event_release(&batch[event]);
            td_labelled_event_free(&made[event].truth);
        }
        unserve(&model);
    }
}

static void a_beam_stays_where_the_request_or_the_model_puts_it(void **state)
{
    (void)state;
    for (int is_given = 0; is_given < 2; is_given++) {
        served model = serve_default("seeds", is_given ? "{}" : "{\"find_beam\": false}", test_device());
        hit_event event = make_tracks(&model, 1, 40, about(1, 0), CLEAN);
        const float spot[3] = {0, 0, (float)is_given};
        if (is_given)
            add_input(&event, "beam_spot", spot, 3);
        td_event answer = find_seeds(&model, &event);
        assert_memory_equal(beam_used(&answer), spot, sizeof spot);
        td_event_release(&answer);
        td_labelled_event_free(&event.truth);
        unserve(&model);
    }
}

static void displaced_tracks_and_decays_do_not_move_it(void **state)
{
    (void)state;
    const track_ranges cases[] = {
        {{1, 10}, {-2, 2}, {-M_PI, M_PI}, 2, 100},
        {{1, 10}, {-2, 2}, {-M_PI, M_PI}, 0.4, 100},
        {{1, 10}, {-2, 2}, {0.9, 1.1}, 0.5, 100},
        {{1, 10}, {0, 0.5}, {-0.4, 0.4}, 0, 0, {1.5, 0.4, 20}},
    };
    const bool is_quick = test_device()->is_cpu;
    for (size_t i = 0; i < (is_quick ? TD_COUNT(finders) : 1); i++) {
        served model = serve_default(finders[i], "{}", test_device());
        for (uint64_t seed = 0; seed < (is_quick ? 10 : 1) * TD_COUNT(cases); seed++) {
            hit_event event =
                make_tracks(&model, seed, 8 + 2 * (int)seed, cases[seed % TD_COUNT(cases)], CLEAN);
            td_event answer = find_seeds(&model, &event);
            if (beam_used(&answer)[0] != 0 || beam_used(&answer)[1] != 0)
                fail_msg("%s moved the beam for seed %d", finders[i], (int)seed);
            td_event_release(&answer);
            td_labelled_event_free(&event.truth);
        }
        unserve(&model);
    }
}

static void the_fit_finds_any_line_in_reach_among_as_many_fakes(void **state)
{
    (void)state;
    enum { COUNT = 120 };
    td_random random = {7};
    for (int round = 0; round < 100; round++) {
        const double x = td_random_uniform(&random, -2, 2), y = td_random_uniform(&random, -2, 2);
        td_sighting tracks[COUNT];
        for (int i = 0; i < COUNT; i++) {
            const double phi = td_random_uniform(&random, -M_PI, M_PI),
                         error = td_random_uniform(&random, 0.02, 0.1);
            const double d0 = i % 2 ? td_random_uniform(&random, -2, 2)
                                    : y * cos(phi) - x * sin(phi) + td_random_normal(&random, error);
            tracks[i] = (td_sighting){(float)cos(phi), (float)sin(phi), 0, (float)d0, (float)(error * error)};
        }
        const td_beam_fit fit = td_fit_beam(tracks, COUNT);
        assert_true(hypot(fit.shift[0] - x, fit.shift[1] - y) < 0.04);
        assert_true(fit.is_elsewhere || hypot(x, y) < 0.1);
    }
    assert_false(td_fit_beam(NULL, 0).is_elsewhere);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_is_answered_as_if_it_had_given_the_beam_that_it_shows),
        cmocka_unit_test(a_beam_stays_where_the_request_or_the_model_puts_it),
        cmocka_unit_test(displaced_tracks_and_decays_do_not_move_it),
        cmocka_unit_test(the_fit_finds_any_line_in_reach_among_as_many_fakes),
    };
    return RUN_ON_DEVICES(tests);
}
