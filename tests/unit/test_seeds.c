/* The seeds kind gives the reference's seeds, and the same bits however it is run. */
#include <stdlib.h>
#include <string.h>

#include "src/device/cpu.h"
#include "tests/unit/seed_reference.h"
#include "tests/unit/seeding.h"

enum { REALISTIC = TD_SMEARING | TD_SCATTERING | TD_OVERLAPS | TD_HOLES };

/* A thin wedge across the phi seam is as crowded as a whole event, with few enough hits for all pairs. */
static const track_ranges wedge = {{0.4, 20}, {-4, 4}, {M_PI - 0.06, M_PI + 0.06}, 0.5, 150};

static int wedge_tracks(void)
{
    return device_is_emulated() ? 50 : 160;
}

static float *random_column(td_random *random, int64_t count, double low, double high)
{
    float *column = must_allocate((size_t)count, sizeof *column);
    for (int64_t i = 0; i < count; i++)
        column[i] = (float)td_random_uniform(random, low, high);
    return column;
}

/* Rounding can move a seed across a cut, or swap two of nearly one quality, so one in a hundred may differ.
 */
static void expect_reference_seeds(const served *model, const hit_event *event, optional_columns more)
{
    int expected_count = 0, matched = 0;
    reference_seed *expected = reference_seeds(seeder_of(model), &event->truth.hits, more, &expected_count);
    td_event answer = find_seeds(model, event);
    for (int64_t i = 0; i < seed_count(&answer); i++)
        for (const reference_seed *seed = expected; seed < expected + expected_count; seed++) {
            if (memcmp(seed->hits, seed_hits(&answer, i), sizeof seed->hits) != 0)
                continue;
            const double values[] = {seed->q_over_pt, seed->d0, seed->quality};
            bool close = true;
            for (size_t v = 0; v < TD_COUNT(values) - (seeder_of(model)->cuts.chain.layers > 0); v++)
                close = close && fabs(((const float *)answer.outputs[1 + v].data)[i] - values[v]) <
                                     0.02 * (1 + fabs(values[v]));
            matched += close;
        }
    if (expected_count < 10 || TD_MAX(seed_count(&answer), expected_count) - matched > expected_count / 100)
        fail_msg("%d of %d seeds match the reference's %d", matched, (int)seed_count(&answer),
                 expected_count);
    td_event_release(&answer);
    free(expected);
}

static void seeds_match_the_reference(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"seeds", "{}"},
        {"seeds_atlas", "{}"},
        /* Nothing is dropped for its quality: this is for the zones, and for comparing doublets by d0. */
        {"seeds_itk",
         "{\"seeds_per_middle\": 16, \"chaining\": {\"max_triplet_quality\": 1e9}, \"quality\": {"
         "\"max_unconfirmed\": 1e9, \"max_confirmed\": 1e9, \"max_unconfirmed_excess\": 1e9, "
         "\"max_confirmed_excess\": 1e9, \"trusted\": -1e9}}"},
        /* Each layer has errors and material of its own. */
        {"seeds", "{\"errors\": \"detector\"}"},
        /* Only seeds that start near another's z0 are left. */
        {"seeds", "{\"quality\": {\"vertex_weights\": [100, 100], \"vertex_reach\": [0.5, 0]}}"},
        /* Nothing is dropped for its quality, so every doublet and triplet cut shows. */
        {"seeds", "{\"seeds_per_middle\": 16, \"phi_bins\": 4096, \"quality\": {\"max_unconfirmed\": 1e9, "
                  "\"max_confirmed\": 1e9, "
                  "\"max_unconfirmed_excess\": 1e9, \"max_confirmed_excess\": 1e9, \"trusted\": -1e9}}"},
        {"seeds", "{\"phi_bins\": 8, \"doublets\": {\"min_pt\": [0.1, 0.3], \"d0_allowance\": 20}, "
                  "\"triplets\": {\"min_pt\": 0.1, \"max_d0\": 20}}"},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        served model = serve_default(cases[i][0], cases[i][1], test_device());
        hit_event event =
            make_tracks(&model, i, wedge_tracks() / (i + 1 == TD_COUNT(cases) ? 2 : 1), wedge, REALISTIC);
        expect_reference_seeds(&model, &event, (optional_columns){0});
        td_labelled_event_free(&event.truth);
        unserve(&model);
    }
}

static void cluster_widths_and_variances_are_used(void **state)
{
    (void)state;
    served model = serve_default("seeds", "{}", test_device());
    hit_event event = make_tracks(&model, 5, wedge_tracks(), wedge, REALISTIC);
    td_random random = {5};
    const int64_t count = event.truth.hits.count;
    float *width = random_column(&random, count, 0, 0.3), *var_r = random_column(&random, count, 0, 1e-3),
          *var_z = random_column(&random, count, 0, 1e-2);
    for (int64_t row = 0; row < count; row += 3) /* not given */
        width[row] = var_r[row] = var_z[row] = 0;
    add_input(&event, "cluster_width", width, count);
    add_input(&event, "var_r", var_r, count);
    add_input(&event, "var_z", var_z, count);
    expect_reference_seeds(&model, &event, (optional_columns){width, var_r, var_z});
    free(width);
    free(var_r);
    free(var_z);
    td_labelled_event_free(&event.truth);
    unserve(&model);
}

/* Row i of the result is row rows[i] of `event`. The caller frees the first input's data. */
static hit_event pick_rows(const hit_event *event, const int32_t *rows, int64_t count)
{
    hit_event picked = {.input_count = TD_HIT_TENSORS};
    char *data = must_allocate((size_t)count * TD_HIT_TENSORS, sizeof(float));
    for (int column = 0; column < TD_HIT_TENSORS; column++) {
        picked.inputs[column] = event->inputs[column];
        picked.inputs[column].shape[0] = count;
        picked.inputs[column].data = data;
        for (int64_t i = 0; i < count; i++, data += sizeof(float))
            memcpy(data, (const float *)event->inputs[column].data + rows[i], sizeof(float));
    }
    return picked;
}

/* Whether `answer`, whose rows are `rows` of the original event, has this seed of it. */
static bool has_seed(const td_event *answer, const int32_t *rows, const int32_t *hits)
{
    for (int64_t i = 0; i < seed_count(answer); i++) {
        const int32_t *own = seed_hits(answer, i);
        if (rows[own[0]] == hits[0] && rows[own[1]] == hits[1] && rows[own[2]] == hits[2])
            return true;
    }
    return false;
}

static void expect_the_same_seeds_if_shuffled(const char *name)
{
    served model = serve_default(name, "{}", test_device());
    hit_event event = make_tracks(&model, 6, wedge_tracks(), wedge, REALISTIC);
    const int64_t count = event.truth.hits.count;
    int32_t *rows = must_allocate((size_t)count, sizeof *rows);
    td_random random = {6};
    for (int32_t i = 0; i < count; i++) {
        const uint64_t other = td_random_bits(&random) % ((uint64_t)i + 1);
        rows[i] = rows[other];
        rows[other] = i;
    }
    const hit_event shuffled = pick_rows(&event, rows, count);
    td_event expected = find_seeds(&model, &event), actual = find_seeds(&model, &shuffled);
    assert_true(seed_count(&expected) > 10);
    assert_int_equal(seed_count(&actual), seed_count(&expected));
    for (int64_t i = 0; i < seed_count(&expected); i++)
        assert_true(has_seed(&actual, rows, seed_hits(&expected, i)));
    td_event_release(&expected);
    td_event_release(&actual);
    free((void *)shuffled.inputs[0].data);
    free(rows);
    td_labelled_event_free(&event.truth);
    unserve(&model);
}

static void shuffled_rows_give_the_same_seeds(void **state)
{
    (void)state;
    expect_the_same_seeds_if_shuffled("seeds");
    expect_the_same_seeds_if_shuffled("seeds_itk");
}

/* A barrel track's first four hits, the i-th of them repeats[i] times. `rows` gets the original of each. */
static hit_event repeat_hits(const served *model, const int repeats[4], int32_t *rows)
{
    hit_event track = make_tracks(model, 1, 1, (track_ranges){{2, 2}, {0.5, 0.5}, {1, 1}}, 0);
    int64_t count = 0;
    for (int32_t hit = 0; hit < 4; hit++)
        for (int i = 0; i < repeats[hit]; i++)
            rows[count++] = hit;
    const hit_event repeated = pick_rows(&track, rows, count);
    td_labelled_event_free(&track.truth);
    return repeated;
}

/* With 700 repeats, a middle hit has more doublets than the first pass has room for. */
static void repeated_hits_still_give_their_track(void **state)
{
    (void)state;
    static const int cases[][4] = {{2, 2, 2, 2}, {700, 1, 1, 1}, {1, 1, 700, 1}};
    served model = serve_default("seeds", "{}", test_device());
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        int32_t rows[1000];
        const hit_event event = repeat_hits(&model, cases[i], rows);
        td_event answer = find_seeds(&model, &event);
        assert_true(has_seed(&answer, rows, (const int32_t[]){0, 1, 2}));
        for (int64_t seed = 0; seed < seed_count(&answer); seed++) {
            const int32_t *hits = seed_hits(&answer, seed);
            assert_true(rows[hits[0]] < rows[hits[1]] && rows[hits[1]] < rows[hits[2]]);
        }
        td_event_release(&answer);
        free((void *)event.inputs[0].data);
    }
    unserve(&model);
}

static void running_out_of_memory_anywhere_is_a_refusal(void **state)
{
    (void)state;
    served model = serve_default("seeds_itk", "{}", test_device());
    int32_t rows[1000];
    const hit_event event = repeat_hits(&model, (const int[]){600, 1, 1, 1}, rows);
    assert_true(fail_each_allocation(&model, event.inputs, event.input_count) > 30);
    free((void *)event.inputs[0].data);
    unserve(&model);
}

static const td_device_ops *real_ops;
static uint64_t work_of_search;

static void launch_and_read_work(td_lane *lane, td_kernel kernel, const void *args, int64_t count)
{
    real_ops->launch(lane, kernel, args, count);
    if (kernel != TD_KERNEL_search_seeds)
        return;
    const td_seed_tally *tally = downloaded(lane, ((const td_seed_args *)args)->tallies, sizeof *tally);
    work_of_search = tally->work;
}

/* Each middle hit costs about a thirtieth of the limit, so a searcher that minded only its own work would go
 * on. */
static void searchers_share_one_limit_on_work(void **state)
{
    (void)state;
    served model = serve_default("seeds", "{\"max_work\": 1e8}", test_device());
    int32_t rows[1000];
    const hit_event hits = repeat_hits(&model, (const int[]){100, 96, 100, 0}, rows);
    td_device_ops watching = *(real_ops = test_device()->ops);
    watching.launch = launch_and_read_work;
    test_device()->ops = &watching;
    td_event event = {hits.inputs, hits.input_count};
    run_batch(&model, &event, 1);
    test_device()->ops = real_ops;
    assert_int_equal(event.error.code, TD_RESOURCE_EXHAUSTED);
    assert_in_range(work_of_search, 100000000, 110000000);
    free((void *)hits.inputs[0].data);
    unserve(&model);
}

/* The batch has an empty event, one that needs a second pass, one over the limit on work, and optional
 * inputs. */
static void expect_solo_cpu_answers(const char *name, td_device *cpu)
{
    enum { EMPTY = 1, WITH_OPTIONS, CROWDED, HOPELESS, EVENTS = 6 };
    const char *limit = "{\"max_work\": 2e7}";
    served model = serve_default(name, limit, test_device()), reference = serve_default(name, limit, cpu);
    hit_event events[EVENTS];
    int32_t rows[4000];
    for (int i = 0; i < EVENTS; i++)
        events[i] = i == CROWDED    ? repeat_hits(&model, (const int[]){600, 1, 1, 1}, rows)
                    : i == HOPELESS ? repeat_hits(&model, (const int[]){400, 1, 400, 400}, rows)
                                    : make_tracks(&model, (uint64_t)i, i == EMPTY ? 0 : 25, wedge, REALISTIC);
    td_random random = {1};
    float *widths = random_column(&random, events[WITH_OPTIONS].truth.hits.count, 0, 0.22);
    add_input(&events[WITH_OPTIONS], "cluster_width", widths, events[WITH_OPTIONS].truth.hits.count);
    add_input(&events[WITH_OPTIONS], "beam_spot", (const float[]){0.2F, -0.1F, 5}, 3);

    td_event together[EVENTS];
    for (int i = 0; i < EVENTS; i++)
        together[i] = (td_event){events[i].inputs, events[i].input_count};
    test_device()->batch_rows = TD_MAX(test_device()->batch_rows, 1 << 20);
    run_batch(&model, together, EVENTS);
    for (int i = 0; i < EVENTS; i++) {
        td_event alone = {events[i].inputs, events[i].input_count};
        run_batch(&reference, &alone, 1);
        assert_int_equal(alone.error.code, i == HOPELESS ? TD_RESOURCE_EXHAUSTED : TD_OK);
        assert_int_equal(together[i].error.code, alone.error.code);
        assert_true(same_outputs(&together[i], &alone));
        assert_true(i == HOPELESS || (seed_count(&alone) == 0) == (i == EMPTY));
        td_event_release(&alone);
        td_event_release(&together[i]);
        if (i == CROWDED || i == HOPELESS)
            free((void *)events[i].inputs[0].data);
        td_labelled_event_free(&events[i].truth);
    }
    free(widths);
    unserve(&model);
    unserve(&reference);
}

static void a_batch_gives_each_event_its_solo_answer_on_a_plain_cpu(void **state)
{
    (void)state;
    td_device *cpu = NULL;
    td_error error;
    must(td_cpu_open("baseline", 3, &cpu, &error), &error);
    expect_solo_cpu_answers("seeds", cpu);
    expect_solo_cpu_answers("seeds_atlas", cpu);
    expect_solo_cpu_answers("seeds_itk", cpu);

    served model = serve_default("seeds", "{}", test_device()), reference = serve_default("seeds", "{}", cpu);
    hit_event large = make_tracks(&model, 9, device_is_emulated() ? 100 : 4000, WHOLE_ACCEPTANCE, REALISTIC);
    td_event actual = find_seeds(&model, &large), expected = find_seeds(&reference, &large);
    assert_true(same_outputs(&actual, &expected));
    td_event_release(&actual);
    td_event_release(&expected);
    td_labelled_event_free(&large.truth);
    unserve(&model);
    unserve(&reference);
    cpu->ops->close(cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeds_match_the_reference),
        cmocka_unit_test(cluster_widths_and_variances_are_used),
        cmocka_unit_test(shuffled_rows_give_the_same_seeds),
        cmocka_unit_test(repeated_hits_still_give_their_track),
        cmocka_unit_test(running_out_of_memory_anywhere_is_a_refusal),
        cmocka_unit_test(searchers_share_one_limit_on_work),
        cmocka_unit_test(a_batch_gives_each_event_its_solo_answer_on_a_plain_cpu),
    };
    return RUN_ON_DEVICES(tests);
}
