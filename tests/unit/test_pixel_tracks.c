/* The steps of pixel_tracks, each on tracks that are drawn to try it. */
#include "tests/support/fitting.h"
#include "tests/unit/events.h"
#include "tests/unit/seeding.h"

#define BARREL_PAIRS(first_cuts)                                                                             \
    "{\"layer_pairs\": [{\"inner\": [8, 2], \"outer\": [8, 4]" first_cuts                                    \
    "}, {\"inner\": [8, 4], \"outer\": [8, 6]},"                                                             \
    " {\"inner\": [8, 6], \"outer\": [8, 8]}], \"min_layers\": 4"
#define CENTRAL ((track_ranges){{1, 50}, {-1.2, 1.2}, {-M_PI, M_PI}, 0, 100})

enum { FEW = 24, PIXEL_BARREL = 8 };

static int64_t track_count(const td_event *answer)
{
    return answer->outputs[TD_TRACK_CHI2].shape[0];
}

/* How many hits each particle has on its track. Every track must be one particle's, and its only one. */
static void find_lengths(const served *model, const hit_event *event, int lengths[FEW])
{
    fit_case found = {.answer = run_one(model, event->inputs, event->input_count)};
    const fitted_tracks tracks = tracks_of(&found);
    memset(lengths, 0, FEW * sizeof *lengths);
    for (int64_t track = 0; track < tracks.count; track++) {
        const uint64_t id = event->truth.particle_id[tracks.rows[tracks.offsets[track]]];
        assert_int_equal(lengths[id - 1], 0);
        float last_r = 0;
        for (int32_t at = tracks.offsets[track]; at < tracks.offsets[track + 1]; at++, lengths[id - 1]++) {
            const int32_t row = tracks.rows[at];
            const float r = hypotf(event->truth.hits.x[row], event->truth.hits.y[row]);
            assert_true(event->truth.particle_id[row] == id && r > last_r - 1e-4F);
            last_r = r;
        }
    }
    td_event_release(&found.answer);
}

/* Each gives what a cut is on, for a track in the barrel, over the limit that the test sets. */
static double z0_share(const td_particle *p)
{
    return fabs(p->vertex[2]) / 60;
}

static double eta_share(const td_particle *p)
{
    return fabs(p->eta) / 0.7;
}

static double pt_share(const td_particle *p)
{
    return 2 / p->pt;
}

static double dphi_share(const td_particle *p)
{
    return (72.5 - 32.9) * 0.5 * 0.2998e-3 * 2 / p->pt / 0.006;
}

static double inner_z_share(const td_particle *p)
{
    return fabs(p->vertex[2] + 32.9 * sinh(p->eta) - 20) / 50;
}

static double outer_z_share(const td_particle *p)
{
    return fabs(p->vertex[2] + 72.5 * sinh(p->eta)) / 70;
}

/* Its clusters are all 0.3 mm long. */
static double cluster_share(const td_particle *p)
{
    return fabs(0.3 - 0.4 * fabs(sinh(p->eta)) - 0.05) / 0.15;
}

static void each_cut_on_doublets_removes_what_it_says(void **state)
{
    (void)state;
    static const struct {
        const char *settings;
        double (*share)(const td_particle *);
    } cases[] = {
        {BARREL_PAIRS("") ", \"doublets\": {\"max_z0\": 60, \"phi_bins\": 8}}", z0_share},
        {BARREL_PAIRS("") ", \"doublets\": {\"max_eta\": 0.7, \"phi_bins\": 4096}}", eta_share},
        {BARREL_PAIRS("") ", \"doublets\": {\"min_pt\": 2, \"d0_allowance\": [0, 0]}}", pt_share},
        {BARREL_PAIRS(", \"max_dphi\": 0.006") "}", dphi_share},
        {BARREL_PAIRS(", \"inner_z\": [-30, 70]") "}", inner_z_share},
        {BARREL_PAIRS(", \"outer_z\": [-70, 70]") "}", outer_z_share},
        {BARREL_PAIRS("") ", \"doublets\": {\"sensor_thickness\": 0.4, \"cluster_tolerance\": [0.1, 0.2]}}",
         cluster_share},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        served model = serve_default("pixel_tracks", cases[i].settings, test_device());
        hit_event event = make_tracks(&model, i, FEW, CENTRAL, 0);
        float *widths = must_allocate((size_t)event.truth.hits.count, sizeof *widths);
        for (int64_t row = 0; row < event.truth.hits.count; row++)
            widths[row] = 0.3F;
        add_input(&event, "cluster_width", widths, event.truth.hits.count);
        int lengths[FEW], kept = 0;
        find_lengths(&model, &event, lengths);
        for (int particle = 0; particle < FEW; particle++) {
            const double share = cases[i].share(&event.truth.particles[particle]);
            if (fabs(share - 1) > 0.02)
                assert_int_equal(lengths[particle], share < 1 ? 4 : 0);
            kept += lengths[particle] > 0;
        }
        assert_in_range(kept, 4, FEW - 4);
        free(widths);
        td_labelled_event_free(&event.truth);
        unserve(&model);
    }
}

/* Moves a barrel layer's hits to the far side of the beam, and the far end of the barrel. */
static void spoil_layer(hit_event *event, int layer_id)
{
    const td_hit_columns *hits = &event->truth.hits;
    for (int64_t row = 0; row < hits->count; row++)
        if (hits->volume_id[row] == PIXEL_BARREL && hits->layer_id[row] == layer_id) {
            ((float *)hits->x)[row] *= -1;
            ((float *)hits->y)[row] *= -1;
            ((float *)hits->z)[row] = 490;
        }
}

static void a_track_with_a_hole_needs_a_skip_and_triplets(void **state)
{
    (void)state;
    static const struct {
        const char *settings;
        int missing_layer, length;
    } cases[] = {
        {"{}", 0, 4},
        {"{\"min_layers\": 4}", 0, 4},
        {"{}", 4, 3},
        {"{\"ambiguity\": {\"rank_by\": \"chi2\"}}", 6, 3},
        {"{\"min_layers\": 4}", 4, 0},
        {BARREL_PAIRS("") ", \"min_layers\": 3}", 4, 0},
        {BARREL_PAIRS("") ", \"min_layers\": 3}", 2, 3},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        served model = serve_default("pixel_tracks", cases[i].settings, test_device());
        hit_event event = make_tracks(&model, 1, FEW, CENTRAL, 0);
        spoil_layer(&event, cases[i].missing_layer);
        int lengths[FEW];
        find_lengths(&model, &event, lengths);
        for (int particle = 0; particle < FEW; particle++)
            assert_int_equal(lengths[particle], cases[i].length);
        td_labelled_event_free(&event.truth);
        unserve(&model);
    }
}

/* Returns the share of the tracks that have all of their particle's pixel hits. */
static double share_complete(const char *settings, track_ranges ranges)
{
    served model = serve_default("pixel_tracks", settings, test_device());
    hit_event event = make_tracks(&model, 2, FEW, ranges, TD_OVERLAPS);
    int lengths[FEW], complete = 0;
    find_lengths(&model, &event, lengths);
    for (int64_t row = 0; row < event.truth.hits.count; row++)
        lengths[event.truth.particle_id[row] - 1] -= event.truth.hits.volume_id[row] <= PIXEL_BARREL + 1;
    for (int particle = 0; particle < FEW; particle++)
        complete += lengths[particle] == 0;
    td_labelled_event_free(&event.truth);
    unserve(&model);
    return (double)complete / FEW;
}

static void the_fishbone_merges_overlapping_hits(void **state)
{
    (void)state;
    const track_ranges forward = {{1, 50}, {-3.3, -2.3}, {-M_PI, M_PI}, 0, 100};
    assert_true(share_complete("{}", CENTRAL) == 1);
    assert_true(share_complete("{}", forward) > 0.95);
    assert_true(
        share_complete("{\"doublets\": {\"fishbone_distance\": 0}, \"ambiguity\": {\"max_shared\": 0}}",
                       CENTRAL) < 0.7);
}

/* The two fits share their material and their helix, but not their method. */
static void the_broken_line_agrees_with_the_kalman_filter(void **state)
{
    (void)state;
    const int count = device_is_emulated() ? 40 : 1000;
    served model = serve_default("pixel_tracks", "{\"doublets\": {\"fishbone_distance\": 0}}", test_device());
    const track_ranges ranges = {{1, 200}, {-3.8, 3.8}, {-M_PI, M_PI}, 0.02, 100, {1, -2, 30}};
    hit_event event = make_tracks(&model, 3, count, ranges, TD_SMEARING | TD_SCATTERING);
    memcpy(event.truth.beam_spot, (float[]){1, -2, 30}, sizeof event.truth.beam_spot);
    add_input(&event, "beam_spot", event.truth.beam_spot, 3);
    fit_case ours = new_fit_case(&event.truth), kalman = new_fit_case(&event.truth);
    ours.answer = run_one(&model, event.inputs, event.input_count);
    const fitted_tracks a = tracks_of(&ours);
    for (int64_t track = 0; track < a.count; track++)
        add_candidate(&kalman, a.rows + a.offsets[track], a.offsets[track + 1] - a.offsets[track]);
    fit_batch(fresh_lane(), seeder_of(&model)->detector,
              "{\"max_dropped_hits\": 0, \"max_chi2_per_dof\": 1e9}", &kalman, 1);
    const fitted_tracks b = tracks_of(&kalman);
    assert_true(a.count == b.count && a.count > 0.93 * count);

    int close = 0;
    for (int64_t track = 0; track < a.count; track++) {
        bool is_close = fabsf(a.chi2[track] - b.chi2[track]) < 1 + 0.3F * b.chi2[track];
        for (int i = 0, at = 0; i < TD_PARAMETERS; i++) {
            const float *cov = b.cov[track], variance = cov[TD_VARIANCE_AT(i)];
            is_close &= fabsf(a.params[track][i] - b.params[track][i]) < 0.5F * sqrtf(variance);
            for (int j = i; j < TD_PARAMETERS; j++, at++)
                is_close &=
                    fabsf(a.cov[track][at] - cov[at]) < 0.35F * sqrtf(variance * cov[TD_VARIANCE_AT(j)]);
        }
        close += is_close;
    }
    print_message("  %d of %d fits are close\n", close, (int)a.count);
    assert_true(close > 0.9 * (double)a.count);
    const td_resolutions found = resolutions_of(&ours, 0, 4, NULL);
    for (int i = 0; !device_is_emulated() && i < TD_PARAMETERS; i++)
        assert_true(fabs(found.pulls[i].median) < 0.15 && found.pulls[i].width > 0.85 &&
                    found.pulls[i].width < 1.15);
    free_fit_case(&ours);
    free_fit_case(&kalman);
    td_labelled_event_free(&event.truth);
    unserve(&model);
}

/* Alone, the jet outgrows the pools: it is counted, and searched again. Beside a large event, they have room
 * at once. */
static void a_dense_jet_gets_its_whole_answer(void **state)
{
    (void)state;
    if (device_is_emulated()) /* too slow; test_pixel_tracks.py has a cheaper case */
        skip();
    served model =
        serve_default("pixel_tracks", BARREL_PAIRS("") ", \"doublets\": {\"phi_bins\": 64}}", test_device());
    hit_event jet = make_tracks(&model, 4, 250, (track_ranges){{5, 50}, {0, 0.2}, {3.13, 3.16}, 0, 1},
                                TD_SMEARING),
              large = make_tracks(&model, 5, 500, CENTRAL, 0);
    td_event alone = run_one(&model, jet.inputs, jet.input_count),
             both[] = {{large.inputs, large.input_count}, {jet.inputs, jet.input_count}};
    run_batch(&model, both, TD_COUNT(both));
    assert_true(track_count(&alone) > 120 && same_outputs(&alone, &both[1]));
    td_event_release(&alone);
    td_event_release(&both[0]);
    td_event_release(&both[1]);
    td_labelled_event_free(&jet.truth);
    td_labelled_event_free(&large.truth);
    unserve(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cut_on_doublets_removes_what_it_says),
        cmocka_unit_test(a_track_with_a_hole_needs_a_skip_and_triplets),
        cmocka_unit_test(the_fishbone_merges_overlapping_hits),
        cmocka_unit_test(the_broken_line_agrees_with_the_kalman_filter),
        cmocka_unit_test(a_dense_jet_gets_its_whole_answer),
    };
    return RUN_ON_DEVICES(tests);
}
