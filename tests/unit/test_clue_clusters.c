/* CLUE, on every device, against a reference that compares every pair of points. */
#include "src/device/cpu.h"
#include "src/io/table.h"
#include "src/simulation/points.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/events.h"

enum { POINT_CLUSTER, CLUSTER_WEIGHT, CLUSTER_X, CLUSTER_Y, CLUSTER_LAYER };
enum { BATCH = 4, MOST_POINTS = 300 };

static const td_clue_cuts usual_cuts = {5, 8, 5, 10};

typedef struct {
    int count;
    float *x, *y, *weight;
    int32_t *layer;
    td_tensor tensors[TD_POINT_TENSORS];
} points;

/* All are at the origin of layer 0, and weigh 1. Free `x` afterwards. */
static points new_points(int count)
{
    const size_t size = (size_t)count;
    float *all = must_allocate(TD_POINT_TENSORS * size + 1, sizeof *all);
    points made = {count, all, all + size, all + 2 * size, (int32_t *)(all + 3 * size)};
    made.tensors[TD_POINT_X] = (td_tensor){"x", TD_FP32, 1, {count}, made.x};
    made.tensors[TD_POINT_Y] = (td_tensor){"y", TD_FP32, 1, {count}, made.y};
    made.tensors[TD_POINT_WEIGHT] = (td_tensor){"weight", TD_FP32, 1, {count}, made.weight};
    made.tensors[TD_POINT_LAYER] = (td_tensor){"layer", TD_INT32, 1, {count}, made.layer};
    for (int i = 0; i < count; i++)
        made.weight[i] = 1;
    return made;
}

static served serve_cuts(td_clue_cuts cuts, double max_work, td_device *device)
{
    return serve_settings(json_pack("{si ss sf sf sf sf sf}", "format", 1, "kind", "clue_clusters",
                                    "density_radius", cuts.density_radius, "seed_density", cuts.seed_density,
                                    "seed_distance", cuts.seed_distance, "outlier_distance",
                                    cuts.outlier_distance, "max_work", max_work),
                          NULL, 0, device);
}

static const int32_t *labels_of(const td_event *answer)
{
    return answer->outputs[POINT_CLUSTER].data;
}

static float value_of(const td_event *answer, int output, int cluster)
{
    return ((const float *)answer->outputs[output].data)[cluster];
}

static float squared_distance(const points *all, int i, int j)
{
    const float dx = all->x[i] - all->x[j], dy = all->y[i] - all->y[j];
    return all->layer[i] == all->layer[j] ? dx * dx + dy * dy : INFINITY;
}

/* Sets each point's cluster and each cluster's seed, and returns the number of clusters. */
static int cluster_plainly(const points *all, td_clue_cuts cuts, int labels[MOST_POINTS],
                           int seeds[MOST_POINTS])
{
    double density[MOST_POINTS] = {0};
    int parents[MOST_POINTS], clusters = 0;
    for (int i = 0; i < all->count; i++)
        for (int j = 0; j < all->count; j++)
            if (squared_distance(all, i, j) <= cuts.density_radius * cuts.density_radius)
                density[i] += all->weight[j];
    for (int i = 0; i < all->count; i++) {
        float nearest = INFINITY;
        parents[i] = labels[i] = -1;
        for (int j = 0; j < all->count; j++)
            if ((density[j] > density[i] || (density[j] == density[i] && j > i)) &&
                squared_distance(all, i, j) < nearest)
                nearest = squared_distance(all, i, parents[i] = j);
        if (density[i] >= cuts.seed_density && nearest > cuts.seed_distance * cuts.seed_distance) {
            parents[i] = -1;
            seeds[labels[i] = clusters++] = i;
        }
        if (density[i] < cuts.seed_density && nearest > cuts.outlier_distance * cuts.outlier_distance)
            parents[i] = -1;
    }
    for (int i = 0; i < all->count; i++)
        for (int ancestor = parents[i]; ancestor >= 0; ancestor = parents[ancestor])
            labels[i] = labels[ancestor];
    return clusters;
}

static void check_sums(const points *all, const td_event *answer, int cluster, int seed)
{
    double weight = 0, size = 0, x = 0, y = 0;
    for (int i = 0; i < all->count; i++) {
        const double own = labels_of(answer)[i] == cluster ? all->weight[i] : 0;
        weight += own;
        size += fabs(own);
        x += fabs(own) * ((double)all->x[i] - all->x[seed]);
        y += fabs(own) * ((double)all->y[i] - all->y[seed]);
    }
    x = all->x[seed] + (size > 0 ? x / size : 0);
    y = all->y[seed] + (size > 0 ? y / size : 0);
    expect_near(value_of(answer, CLUSTER_WEIGHT, cluster), weight, 0);
    expect_near(value_of(answer, CLUSTER_X, cluster), x, 1e-7 * (1 + fabs(x)));
    expect_near(value_of(answer, CLUSTER_Y, cluster), y, 1e-7 * (1 + fabs(y)));
    assert_int_equal(((const int32_t *)answer->outputs[CLUSTER_LAYER].data)[cluster], all->layer[seed]);
}

static int check_event(const points *all, td_clue_cuts cuts, const td_event *answer)
{
    int labels[MOST_POINTS], seeds[MOST_POINTS];
    const int clusters = cluster_plainly(all, cuts, labels, seeds);
    expect_ok(answer->error.code, &answer->error);
    assert_int_equal(answer->outputs[CLUSTER_X].shape[0], clusters);
    for (int i = 0; i < all->count; i++)
        assert_int_equal(labels_of(answer)[i], labels[i]);
    for (int cluster = 0; cluster < clusters; cluster++)
        check_sums(all, answer, cluster, seeds[cluster]);
    return clusters;
}

static int pick(td_random *random, int count)
{
    return (int)(td_random_bits(random) % (uint64_t)count);
}

/* Blobs, some of them very far out or on wild layers. Half of the events lie on a lattice, where points
 * repeat and distances tie. Weights are quarters, so that a density is exact in any order. */
static points make_event(int number)
{
    static const float far[] = {-3e38F, -1e13F, 6e7F, 1e20F, 3e38F};
    static const int32_t layers[] = {0, 1, 3, -1, 1 << 20, INT32_MIN, INT32_MAX};
    td_random random = {(uint64_t)number};
    const points all = new_points(number % 3 == 0 ? number / 3 % 9 : pick(&random, MOST_POINTS + 1));
    const int layer_count = 1 + pick(&random, TD_COUNT(layers)), width = 10 << pick(&random, 6);
    double centre[2] = {0};
    for (int i = 0, layer = 0; i < all.count; i++) {
        const bool starts_blob = td_random_chance(&random, 0.1);
        layer = starts_blob ? pick(&random, layer_count) : layer;
        for (int axis = 0; axis < 2; axis++) {
            if (starts_blob)
                centre[axis] = td_random_chance(&random, 0.1) ? far[pick(&random, TD_COUNT(far))]
                                                              : td_random_uniform(&random, -width, width);
            const double value = centre[axis] + td_random_normal(&random, 4);
            (axis ? all.y : all.x)[i] = (float)(number % 2 ? round(value) : value);
        }
        all.weight[i] = number % 5 ? (float)(pick(&random, 14) - 3) / 4 : 1;
        all.layer[i] = layers[layer];
    }
    return all;
}

static void seeded_events_are_grouped_as_by_the_reference(void **state)
{
    (void)state;
    const td_clue_cuts cases[] = {{5, 4, 5, 10}, {3, 3, 8, 2}, {9, 5, 0, 3}, {1, -1, 4, 0}};
    const int batches = device_is_emulated() ? 1 : 16;
    int clusters = 0, number = 0;
    for (const td_clue_cuts *cuts = cases; cuts < cases + TD_COUNT(cases); cuts++) {
        served model = serve_cuts(*cuts, 1e9, test_device());
        for (int batch = 0; batch < batches; batch++) {
            points all[BATCH];
            td_event events[BATCH];
            for (int i = 0; i < BATCH; i++) {
                all[i] = make_event(number++);
                events[i] = (td_event){all[i].tensors, TD_POINT_TENSORS};
            }
            run_batch(&model, events, BATCH);
            for (int i = 0; i < BATCH; i++) {
                clusters += check_event(&all[i], *cuts, &events[i]);
                td_event_release(&events[i]);
                free(all[i].x);
            }
        }
        unserve(&model);
    }
    assert_true(clusters > 10 * number);
}

/* Weights of 0.1, 0.2 and 0.3 make many densities that differ only by how they were rounded. */
static void a_batch_mate_gets_the_bytes_of_the_plainest_cpu(void **state)
{
    (void)state;
    td_device *cpu = NULL;
    td_error error;
    must(td_cpu_open("baseline", 1, &cpu, &error), &error);
    const td_clue_cuts cuts = {5, 0.6F, 3, 6};
    served model = serve_cuts(cuts, 1e9, test_device()), plainest = serve_cuts(cuts, 1e9, cpu);
    const points mate = make_event(1), all = new_points(device_is_emulated() ? 500 : 20000);
    td_random random = {7};
    for (int i = 0; i < all.count; i++) {
        all.x[i] = (float)td_random_normal(&random, sqrt(all.count));
        all.y[i] = (float)td_random_normal(&random, sqrt(all.count));
        all.weight[i] = 0.1F * (float)(1 + pick(&random, 3));
    }
    td_event events[] = {{mate.tensors, TD_POINT_TENSORS}, {all.tensors, TD_POINT_TENSORS}};
    run_batch(&model, events, TD_COUNT(events));
    td_event alone = run_one(&plainest, all.tensors, TD_POINT_TENSORS);
    assert_true(alone.outputs[CLUSTER_X].shape[0] > all.count / 20 && same_outputs(&alone, &events[1]));
    td_event_release(&alone);
    td_event_release(&events[0]);
    td_event_release(&events[1]);
    free(mate.x);
    free(all.x);
    unserve(&model);
    unserve(&plainest);
    cpu->ops->close(cpu);
}

static void the_authors_points_get_the_authors_clusters(void **state)
{
    (void)state;
    if (device_is_emulated()) /* too slow there */
        skip();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/clue/toy-detector.csv.gz", data_with("clue"));
    td_table table = {
        {{"x", TD_FP32}, {"y", TD_FP32}, {"weight", TD_FP32}, {"layer", TD_INT32}, {"cluster", TD_INT32}}};
    td_error error;
    expect_ok(td_table_read(path, &table, &error), &error);
    td_tensor inputs[TD_POINT_TENSORS];
    for (int i = 0; i < TD_POINT_TENSORS; i++)
        inputs[i] = (td_tensor){
            table.columns[i].name, table.columns[i].dtype, 1, {table.rows}, table.columns[i].data};
    served model = serve_cuts(usual_cuts, 1e9, test_device());
    td_event answer = run_one(&model, inputs, TD_POINT_TENSORS);
    assert_memory_equal(labels_of(&answer), table.columns[TD_POINT_TENSORS].data,
                        (size_t)table.rows * sizeof(int32_t));
    td_event_release(&answer);
    unserve(&model);
    td_table_release(&table);
}

/* Each point of the line has its neighbour as its parent, and the seed is at one end or the other. */
static void one_long_chain_is_one_cluster(void **state)
{
    (void)state;
    served model = serve_cuts((td_clue_cuts){0.5F, 1, 1, 1}, 1e9, test_device());
    const points line = new_points(device_is_emulated() ? 300 : 50000);
    for (int rises = 0; rises < 2; rises++) {
        for (int i = 0; i < line.count; i++) {
            line.x[i] = (float)i;
            line.weight[i] = (float)(rises ? 1 + i : line.count - i);
        }
        td_event answer = run_one(&model, line.tensors, TD_POINT_TENSORS);
        assert_int_equal(answer.outputs[CLUSTER_WEIGHT].shape[0], 1);
        expect_near(value_of(&answer, CLUSTER_WEIGHT, 0), (float)(0.5 * line.count * (line.count + 1)), 0);
        td_event_release(&answer);
    }
    free(line.x);
    unserve(&model);
}

/* N points in one spot take N squared comparisons. */
static void a_crowd_past_the_limit_is_refused_alone(void **state)
{
    (void)state;
    served model = serve_cuts(usual_cuts, 260 * 260, test_device());
    const points over = new_points(261), within = new_points(260);
    td_event events[] = {{over.tensors, TD_POINT_TENSORS}, {within.tensors, TD_POINT_TENSORS}};
    run_batch(&model, events, TD_COUNT(events));
    expect_refusal(events[0].error.code, &events[0].error,
                   "68121 comparisons, but the model's max_work is 67600");
    assert_int_equal(check_event(&within, usual_cuts, &events[1]), 1);
    td_event_release(&events[0]);
    td_event_release(&events[1]);
    free(over.x);
    free(within.x);
    unserve(&model);
}

static void running_out_of_memory_anywhere_is_a_refusal(void **state)
{
    (void)state;
    if (device_is_emulated()) /* the same host code */
        skip();
    served model = serve_cuts(usual_cuts, 1e9, test_device());
    const points all = make_event(1);
    assert_true(fail_each_allocation(&model, all.tensors, TD_POINT_TENSORS) > 25);
    free(all.x);
    unserve(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_events_are_grouped_as_by_the_reference),
        cmocka_unit_test(a_batch_mate_gets_the_bytes_of_the_plainest_cpu),
        cmocka_unit_test(the_authors_points_get_the_authors_clusters),
        cmocka_unit_test(one_long_chain_is_one_cluster),
        cmocka_unit_test(a_crowd_past_the_limit_is_refused_alone),
        cmocka_unit_test(running_out_of_memory_anywhere_is_a_refusal),
    };
    return RUN_ON_DEVICES(tests);
}
