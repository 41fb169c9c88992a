/* Which tracks the default models find, and what they measure. */

#include "tests/unit/seeding.h"

enum { EXACT = 0, REALISTIC = TD_SMEARING | TD_SCATTERING | TD_OVERLAPS };

static double efficiency(const char *name, int tracks, track_ranges ranges, unsigned effects,
                         int least_layers)
{
    served model = serve_default(name, "{}", test_device());
    hit_event event = make_tracks(&model, 11, tracks, ranges, effects);
    const float beam_spot[] = {(float)ranges.beam[0], (float)ranges.beam[1], (float)ranges.beam[2]};
    add_input(&event, "beam_spot", beam_spot, 3);
    td_event answer = find_seeds(&model, &event);
    const double share = share_found(&model, &event, &answer, least_layers);
    td_event_release(&answer);
    td_labelled_event_free(&event.truth);
    unserve(&model);
    return share;
}

static void expect_at_least(double share, double least)
{
    if (!(share >= least))
        fail_msg("found %.4f of the tracks, not %.4f", share, least);
}

static int many(void)
{
    return device_is_emulated() ? 100 : 1500;
}

static void four_layer_tracks_are_found_anywhere(void **state)
{
    (void)state;
    expect_at_least(efficiency("seeds", many(), WHOLE_ACCEPTANCE, EXACT, 4), 1);
    expect_at_least(efficiency("seeds", many(), WHOLE_ACCEPTANCE, REALISTIC, 4), 0.99);
}

/* Few at a time, so that no track can take another's hits. */
static void the_acceptance_has_no_gap_at_the_lowest_pt(void **state)
{
    (void)state;
    served model = serve_default("seeds", "{}", test_device());
    track_ranges ranges = WHOLE_ACCEPTANCE;
    ranges.pt[1] = ranges.pt[0];
    for (int seed = 0; seed < (device_is_emulated() ? 5 : 1000); seed++) {
        hit_event event = make_tracks(&model, (uint64_t)seed, 5, ranges, EXACT);
        td_event answer = find_seeds(&model, &event);
        expect_at_least(share_found(&model, &event, &answer, 4), 1);
        td_event_release(&answer);
        td_labelled_event_free(&event.truth);
    }
    unserve(&model);
}

static void prompt_three_layer_tracks_are_found(void **state)
{
    (void)state;
    const track_ranges between_barrel_and_discs = {{1, 100}, {1.8, 1.88}, {-M_PI, M_PI}};
    expect_at_least(efficiency("seeds", 100, between_barrel_and_discs, EXACT, 3), 1);
}

static void tracks_cross_the_phi_seam(void **state)
{
    (void)state;
    const track_ranges ranges = {{0.9, 2}, {-4, 4}, {M_PI - 0.02, M_PI + 0.02}, 2, 200};
    expect_at_least(efficiency("seeds", 60, ranges, EXACT, 4), 1);
}

static void straight_tracks_are_found(void **state)
{
    (void)state;
    const track_ranges along_the_axis = {{1e7, 1e7}, {-4, 4}, {0, 0}, 0, 100};
    expect_at_least(efficiency("seeds", 20, along_the_axis, EXACT, 4), 1);
}

static void a_displaced_beam_spot_is_followed(void **state)
{
    (void)state;
    track_ranges ranges = WHOLE_ACCEPTANCE;
    ranges.beam[0] = 2.5;
    ranges.beam[1] = -2;
    ranges.beam[2] = 40;
    expect_at_least(efficiency("seeds", many(), ranges, EXACT, 4), 0.995);
}

static void a_narrow_jet_is_resolved(void **state)
{
    (void)state;
    static const double axes[] = {0.2, -1.2, 2.2, 3};
    for (size_t i = 0; i < (device_is_emulated() ? 1 : TD_COUNT(axes)); i++) {
        const track_ranges cone = {{2, 50}, {axes[i] - 0.07, axes[i] + 0.07}, {0.93, 1.07}};
        expect_at_least(efficiency("seeds", 150, cone, REALISTIC, 3), 0.9);
    }
}

static void the_itk_models_find_prompt_tracks(void **state)
{
    (void)state;
    const track_ranges ranges = {{1, 100}, {-3.9, 3.9}, {-M_PI, M_PI}, 0, 150};
    expect_at_least(efficiency("seeds_atlas", many() / 2, ranges, REALISTIC, 4), 0.9);
    expect_at_least(efficiency("seeds_itk", many() / 2, ranges, REALISTIC, 3),
                    device_is_emulated() ? 0.97 : 0.99);
}

/* The signs are ACTS's: a positive d0 has the track pass to the left of the beam line. */
static void a_lone_track_is_measured(void **state)
{
    (void)state;
    served model = serve_default("seeds", "{}", test_device());
    for (uint64_t seed = 0; seed < 8; seed++) {
        hit_event event =
            make_tracks(&model, seed, 1, (track_ranges){{0.9, 10}, {-1, 1}, {-M_PI, M_PI}, 2, 100}, EXACT);
        td_event answer = find_seeds(&model, &event);
        const td_particle *track = &event.truth.particles[0];
        const double d0 = track->vertex[1] * cos(track->phi) - track->vertex[0] * sin(track->phi);
        assert_true(seed_count(&answer) > 0);
        for (int64_t i = 0; i < seed_count(&answer); i++) {
            assert_true(fabs(((const float *)answer.outputs[1].data)[i] * track->pt * track->charge - 1) <
                        0.02);
            assert_true(fabs(((const float *)answer.outputs[2].data)[i] - d0) < 0.02);
        }
        td_event_release(&answer);
        td_labelled_event_free(&event.truth);
    }
    unserve(&model);
}

static void a_region_of_interest_keeps_its_own_tracks(void **state)
{
    (void)state;
    static const float roi[] = {-0.5F, 2.5F, 2.6F, -2.9F, -30, 80}; /* across the seam */
    served model = serve_default("seeds", "{}", test_device());
    const track_ranges inside = {{0.9, 100}, {roi[0], roi[1]}, {roi[2], roi[3] + 2 * M_PI}, 2,
                                 55,         {0, 0, 25}};
    hit_event own = make_tracks(&model, 1, 100, inside, EXACT),
              all = make_tracks(&model, 2, 1000, WHOLE_ACCEPTANCE, EXACT);
    add_input(&own, "roi", roi, 6);
    add_input(&all, "roi", roi, 6);
    td_event from_own = find_seeds(&model, &own), from_all = find_seeds(&model, &all);
    expect_at_least(share_found(&model, &own, &from_own, 4), 1);

    assert_true(seed_count(&from_all) > 0);
    for (int64_t seed = 0; seed < seed_count(&from_all); seed++) {
        const td_particle *track = owner_of(&all, seed_hits(&from_all, seed));
        assert_true(!track || (track->eta > roi[0] - 0.1 && track->eta < roi[1] + 0.1 &&
                               (track->phi > roi[2] - 0.2 || track->phi < roi[3] + 0.2) &&
                               track->vertex[2] > roi[4] - 20 && track->vertex[2] < roi[5] + 20));
    }
    td_event_release(&from_own);
    td_event_release(&from_all);
    td_labelled_event_free(&own.truth);
    td_labelled_event_free(&all.truth);
    unserve(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_layer_tracks_are_found_anywhere),
        cmocka_unit_test(the_acceptance_has_no_gap_at_the_lowest_pt),
        cmocka_unit_test(prompt_three_layer_tracks_are_found),
        cmocka_unit_test(tracks_cross_the_phi_seam),
        cmocka_unit_test(straight_tracks_are_found),
        cmocka_unit_test(a_displaced_beam_spot_is_followed),
        cmocka_unit_test(a_narrow_jet_is_resolved),
        cmocka_unit_test(the_itk_models_find_prompt_tracks),
        cmocka_unit_test(a_lone_track_is_measured),
        cmocka_unit_test(a_region_of_interest_keeps_its_own_tracks),
    };
    return RUN_ON_DEVICES(tests);
}
