/* The vertex finder, on every device. */
#include "src/device/cpu.h"
#include "src/fit/fitter.h"
#include "src/simulation/smeared_tracks.h"
#include "tests/unit/events.h"
#include "tests/unit/seeding.h"

enum { MOST_TRACKS = 3000 };

typedef struct {
    int count;
    float params[MOST_TRACKS][TD_PARAMETERS], cov[MOST_TRACKS][TD_COVARIANCES];
    td_tensor inputs[2];
} track_set;

static void add_track(track_set *tracks, double z, double z_error, double pt)
{
    const double theta = 0.4 + 0.3 * (tracks->count % 8);
    const float params[TD_PARAMETERS] = {0, (float)z, 0, (float)theta, (float)(sin(theta) / pt)};
    memcpy(tracks->params[tracks->count], params, sizeof params);
    tracks->cov[tracks->count++][TD_VARIANCE_AT(TD_Z0)] = (float)(z_error * z_error);
}

/* Spread evenly over one standard deviation either side. */
static void add_vertex(track_set *tracks, int count, double z, double z_error, double pt)
{
    for (int i = 0; i < count; i++)
        add_track(tracks, z + z_error * (2.0 * i / (count - 1) - 1), z_error, pt);
}

static track_set *collisions(uint64_t seed, int pileup)
{
    track_set *tracks = must_allocate(1, sizeof *tracks);
    tracks->count = pileup * TD_TRACKS_PER_COLLISION;
    td_smear_tracks(&(td_random){seed}, pileup, (float *)tracks->params, (float *)tracks->cov);
    return tracks;
}

static td_event as_event(track_set *tracks)
{
    tracks->inputs[0] =
        (td_tensor){"track_params", TD_FP32, 2, {tracks->count, TD_PARAMETERS}, tracks->params};
    tracks->inputs[1] = (td_tensor){"track_cov", TD_FP32, 2, {tracks->count, TD_COVARIANCES}, tracks->cov};
    return (td_event){tracks->inputs, 2};
}

static td_event find_on(td_device *device, const char *changes, track_set *tracks)
{
    served model = serve_default("vertices", changes, device);
    td_event answer = run_one(&model, as_event(tracks).inputs, 2);
    unserve(&model);
    return answer;
}

static int64_t vertex_count(const td_event *answer)
{
    return answer->outputs[TD_VERTEX_Z].shape[0];
}

static double value_of(const td_event *answer, int output, int64_t vertex)
{
    assert_true(vertex < vertex_count(answer));
    return ((const float *)answer->outputs[output].data)[vertex];
}

static int32_t vertex_of(const td_event *answer, int track)
{
    return ((const int32_t *)answer->outputs[TD_TRACK_VERTEX].data)[track];
}

static void vertices_are_weighted_means_in_order_of_hardness(void **state)
{
    (void)state;
    td_random random = {3};
    track_set *tracks = collisions(0, 0);
    enum { VERTICES = 30, EACH = 9 };
    double sums[VERTICES][3] = {{0}}; /* weights, weighted z, pT squared */
    for (int i = 0; i < VERTICES * EACH; i++) {
        const int vertex = i % VERTICES;
        const double error = td_random_uniform(&random, 0.02, 0.3), pt = 8 - 0.2 * vertex;
        const double z = 7 * (vertex * 11 % VERTICES) - 100 + td_random_normal(&random, error);
        add_track(tracks, z, error, pt);
        sums[vertex][0] += 1 / (error * error);
        sums[vertex][1] += z / (error * error);
        sums[vertex][2] += pt * pt;
    }
    td_event answer = find_on(test_device(), "{}", tracks);
    assert_int_equal(vertex_count(&answer), VERTICES);
    for (int vertex = 0; vertex < VERTICES; vertex++) {
        expect_near(value_of(&answer, TD_VERTEX_Z, vertex), sums[vertex][1] / sums[vertex][0], 2e-5);
        expect_near(value_of(&answer, TD_VERTEX_Z_ERROR, vertex), 1 / sqrt(sums[vertex][0]), 1e-6);
        expect_near(value_of(&answer, TD_VERTEX_SUM_PT2, vertex) / sums[vertex][2], 1, 1e-5);
    }
    for (int i = 0; i < tracks->count; i++)
        assert_int_equal(vertex_of(&answer, i), i % VERTICES);
    td_event_release(&answer);
    free(tracks);
}

static void a_fake_cannot_make_its_vertex_the_hardest(void **state)
{
    (void)state;
    track_set *tracks = collisions(0, 0);
    add_vertex(tracks, 20, 5, 0.05, 5);
    add_vertex(tracks, 4, -5, 0.05, 1);
    add_track(tracks, -5, 0.05, 5000);
    add_track(tracks, -5, 0.05, 300); /* whose curvature is known only to that of 2 GeV */
    tracks->cov[25][TD_VARIANCE_AT(TD_Q_OVER_P)] = powf(sinf(tracks->params[25][TD_THETA]) / 2, 2);
    td_event capped = find_on(test_device(), "{}", tracks),
             loose = find_on(test_device(), "{\"max_pt\": 30}", tracks);
    expect_near(value_of(&capped, TD_VERTEX_Z, 0), 5, 1e-3);
    expect_near(value_of(&capped, TD_VERTEX_SUM_PT2, 1), 4 + 20 * 20 + 1, 1e-2);
    expect_near(value_of(&loose, TD_VERTEX_Z, 0), -5, 1e-3);
    td_event_release(&capped);
    td_event_release(&loose);
    free(tracks);
}

static void a_cluster_with_a_bad_chi2_is_split(void **state)
{
    (void)state;
    track_set *tracks = collisions(0, 0);
    add_vertex(tracks, 10, 1, 0.03, 2);
    add_vertex(tracks, 10, 1.2, 0.03, 1);
    td_event split = find_on(test_device(), "{\"max_chi2\": 100}", tracks);
    td_event whole = find_on(test_device(), "{\"max_chi2\": 100, \"split_chi2_per_dof\": 50}", tracks);
    assert_true(vertex_count(&split) == 2 && vertex_count(&whole) == 1);
    expect_near(value_of(&split, TD_VERTEX_Z, 0), 1, 1e-4);
    expect_near(value_of(&split, TD_VERTEX_Z, 1), 1.2, 1e-4);
    td_event_release(&split);
    td_event_release(&whole);
    free(tracks);
}

static void hard_tracks_from_a_decay_count_but_do_not_pull(void **state)
{
    (void)state;
    track_set *tracks = collisions(0, 0);
    add_vertex(tracks, 20, 0, 0.04, 1);
    add_vertex(tracks, 3, 0.25, 0.015, 20);
    td_event answer = find_on(test_device(), "{}", tracks);
    assert_int_equal(vertex_count(&answer), 1);
    expect_near(value_of(&answer, TD_VERTEX_Z, 0), 0, 1e-4);
    expect_near(value_of(&answer, TD_VERTEX_SUM_PT2, 0), 1220, 0.1);
    td_event_release(&answer);
    free(tracks);
}

static void soft_lone_vague_and_absurd_tracks_make_no_vertex(void **state)
{
    (void)state;
    track_set *tracks = collisions(0, 0);
    add_vertex(tracks, 5, 0, 0.05, 0.45);
    add_track(tracks, 10, 0.05, 5);
    add_vertex(tracks, 5, 20, 1, 2);
    add_vertex(tracks, 5, 30, 0.05, 2);
    for (int i = 11; i < 16; i++)
        tracks->params[i][TD_THETA] = i % 2 ? -1e30F : 4;
    add_track(tracks, -3e38, 1e19, 1);
    add_track(tracks, 3e38, 1e-20, 1);
    add_vertex(tracks, 2, 40, 0.05, 1);
    td_event answer = find_on(test_device(), "{}", tracks);
    assert_int_equal(vertex_count(&answer), 1);
    for (int i = 0; i < tracks->count; i++) /* vague tracks may join a vertex, but these are too far */
        assert_int_equal(vertex_of(&answer, i), i < tracks->count - 2 ? -1 : 0);
    td_event_release(&answer);
    free(tracks);
}

static void identical_tracks_make_one_vertex(void **state)
{
    (void)state;
    track_set *tracks = collisions(0, 0);
    while (tracks->count < (device_is_emulated() ? 100 : MOST_TRACKS))
        add_track(tracks, -2.5, 1e-20, 1);
    td_event answer = find_on(test_device(), "{}", tracks);
    assert_true(vertex_count(&answer) == 1 && value_of(&answer, TD_VERTEX_Z, 0) == -2.5);
    expect_near(value_of(&answer, TD_VERTEX_SUM_PT2, 0), tracks->count, 0.01);
    td_event_release(&answer);
    free(tracks);
}

static void devices_and_batch_mates_do_not_change_a_bit(void **state)
{
    (void)state;
    td_device *cpu = NULL;
    td_error error;
    must(td_cpu_open("baseline", 3, &cpu, &error), &error);
    track_set *sets[] = {collisions(1, 3), collisions(2, 0), collisions(3, device_is_emulated() ? 40 : 200),
                         collisions(4, 1), collisions(1, 3)};
    sets[3]->count = 1;
    for (int i = 0; i < sets[2]->count; i++) /* a short beam spot, where vertices overlap */
        sets[2]->params[i][TD_Z0] -= 0.9F * sets[2]->params[i - i % TD_TRACKS_PER_COLLISION][TD_Z0];
    td_event together[TD_COUNT(sets)];
    for (size_t i = 0; i < TD_COUNT(sets); i++)
        together[i] = as_event(sets[i]);
    served model = serve_default("vertices", "{}", test_device());
    run_batch(&model, together, TD_COUNT(sets));
    assert_true(vertex_count(&together[2]) > 20 && vertex_count(&together[4]) == 3);
    for (size_t i = 0; i < TD_COUNT(sets); i++) {
        td_event alone = find_on(cpu, "{}", sets[i]);
        assert_true(same_outputs(&alone, &together[i]));
        td_event_release(&alone);
        td_event_release(&together[i]);
        free(sets[i]);
    }
    unserve(&model);
    cpu->ops->close(cpu);
}

static void the_order_of_tracks_does_not_change_a_bit(void **state)
{
    (void)state;
    track_set *tracks = collisions(5, 30), *reversed = collisions(0, 0);
    for (int i = 0; i < tracks->count; i++) /* many ties */
        tracks->params[i][TD_Z0] = roundf(tracks->params[i][TD_Z0] * 8) / 8;
    for (int i = tracks->count - 1; i >= 0; i--, reversed->count++) {
        memcpy(reversed->params[reversed->count], tracks->params[i], sizeof tracks->params[i]);
        memcpy(reversed->cov[reversed->count], tracks->cov[i], sizeof tracks->cov[i]);
    }
    td_event a = find_on(test_device(), "{}", tracks), b = find_on(test_device(), "{}", reversed);
    assert_true(vertex_count(&a) > 20 && vertex_count(&a) == vertex_count(&b));
    for (int output = 0; output < TD_TRACK_VERTEX; output++)
        assert_memory_equal(a.outputs[output].data, b.outputs[output].data,
                            td_tensor_bytes(&a.outputs[output]));
    for (int i = 0; i < tracks->count; i++)
        assert_int_equal(vertex_of(&a, i), vertex_of(&b, tracks->count - 1 - i));
    td_event_release(&a);
    td_event_release(&b);
    free(tracks);
    free(reversed);
}

static void a_track_finder_gives_the_vertices_of_its_tracks(void **state)
{
    (void)state;
    served finder = serve_default("ftf_tracks", "{\"vertices\": {}}", test_device());
    served alone = serve_default("vertices", "{}", test_device());
    const track_ranges ranges = {{1, 10}, {-2, 2}, {-M_PI, M_PI}, .beam = {0, 0, 12}};
    hit_event hits[] = {make_tracks(&finder, 1, 12, ranges, TD_SMEARING),
                        make_tracks(&finder, 2, 5, ranges, TD_SMEARING)};
    td_event events[] = {{hits[0].inputs, TD_HIT_TENSORS}, {hits[1].inputs, TD_HIT_TENSORS}};
    run_batch(&finder, events, 2);
    for (int i = 0; i < 2; i++) {
        const td_tensor *outputs = events[i].outputs;
        const td_tensor tracks[] = {outputs[TD_TRACK_PARAMS], outputs[TD_TRACK_COV],
                                    outputs[TD_TRACK_OFFSETS]};
        td_event expected = run_one(&alone, tracks, TD_COUNT(tracks));
        td_event given = {.output_count = TD_VERTEX_OUTPUTS};
        memcpy(given.outputs, outputs + TD_TRACK_OUTPUTS, TD_VERTEX_OUTPUTS * sizeof *outputs);
        assert_true(same_outputs(&given, &expected));
        expect_near(value_of(&given, TD_VERTEX_Z, 0), 12, 0.1);
        td_event_release(&expected);
        td_event_release(&events[i]);
        td_labelled_event_free(&hits[i].truth);
    }
    unserve(&finder);
    unserve(&alone);
}

static void running_out_of_memory_anywhere_is_a_refusal(void **state)
{
    (void)state;
    if (device_is_emulated()) /* the same host code */
        skip();
    served model = serve_default("vertices", "{}", test_device());
    track_set *tracks = collisions(1, 2);
    assert_true(fail_each_allocation(&model, as_event(tracks).inputs, 2) > 30);
    free(tracks);
    unserve(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vertices_are_weighted_means_in_order_of_hardness),
        cmocka_unit_test(a_fake_cannot_make_its_vertex_the_hardest),
        cmocka_unit_test(a_cluster_with_a_bad_chi2_is_split),
        cmocka_unit_test(hard_tracks_from_a_decay_count_but_do_not_pull),
        cmocka_unit_test(soft_lone_vague_and_absurd_tracks_make_no_vertex),
        cmocka_unit_test(identical_tracks_make_one_vertex),
        cmocka_unit_test(devices_and_batch_mates_do_not_change_a_bit),
        cmocka_unit_test(the_order_of_tracks_does_not_change_a_bit),
        cmocka_unit_test(a_track_finder_gives_the_vertices_of_its_tracks),
        cmocka_unit_test(running_out_of_memory_anywhere_is_a_refusal),
    };
    return RUN_ON_DEVICES(tests);
}
