#include "src/simulation/random.h"
#include "tests/unit/building.h"

enum { MOST_WIDTH = 40 };

/* One linear layer on x, y and z, whose answer a reference can repeat. */
typedef struct {
    int dimensions, heads, neighbours;
    double radius;
    float weight[MOST_WIDTH][3], bias[MOST_WIDTH];
} embedding;

static embedding random_embedding(int dimensions, int heads, double radius, int neighbours)
{
    embedding e = {dimensions, heads, neighbours, radius};
    td_random random = {(uint64_t)dimensions};
    for (int i = 0; i < dimensions * heads; i++) {
        const bool is_second = i >= dimensions; /* which is near the first, so that they find each other */
        for (int axis = 0; axis < 3; axis++)
            e.weight[i][axis] = (float)td_random_normal(&random, is_second ? 0.03 : 1) +
                                (is_second ? e.weight[i - dimensions][axis] : 0);
        e.bias[i] = is_second ? e.bias[i - dimensions] : (float)td_random_normal(&random, 100);
    }
    return e;
}

static json_t *settings_of(const embedding *e)
{
    return json_pack("{ss sf si sb s[{ss}{ss}{ss}] s{s[{}]} s[{ss ss s[s]}]}", "weights", "file", "radius",
                     e->radius, "neighbours", e->neighbours, "two_heads", e->heads == 2, "node_features",
                     "name", "x", "name", "y", "name", "z", "mlps", "m", "stages", "name", "point", "mlp",
                     "m", "inputs", "node_features");
}

/* `more` replaces settings. */
static td_code try_embedding(const embedding *e, json_t *more, builder *opened, td_error *error)
{
    const int width = e->dimensions * e->heads;
    struct {
        uint64_t header_bytes;
        char header[256];
        float values[4 * MOST_WIDTH];
    } file = {sizeof file.header};
    const int length =
        snprintf(file.header, sizeof file.header,
                 "{\"m.0.weight\":{\"dtype\":\"F32\",\"shape\":[%d,3],\"data_offsets\":[0,%d]},"
                 "\"m.0.bias\":{\"dtype\":\"F32\",\"shape\":[%d],\"data_offsets\":[%d,%d]}}",
                 width, 12 * width, width, 12 * width, 16 * width);
    memset(file.header + length, ' ', sizeof file.header - (size_t)length);
    memcpy(file.values, e->weight, sizeof e->weight);
    memcpy(file.values + 3 * (size_t)width, e->bias, sizeof e->bias);
    json_t *settings = settings_of(e);
    json_object_update_new(settings, more);
    return try_builder(&td_metric_learning_builder, settings, &file,
                       sizeof file - sizeof file.values + 16 * (size_t)width, opened, error);
}

static builder open_embedding(const embedding *e, json_t *more)
{
    builder opened;
    td_error error;
    expect_ok(try_embedding(e, more, &opened, &error), &error);
    return opened;
}

typedef double vector[MOST_WIDTH];

static void embed(const embedding *e, const td_hit_columns *hits, int64_t row, int head, vector point)
{
    double squares = 0;
    for (int i = 0; i < e->dimensions; i++) {
        const int at = head * e->dimensions + i;
        point[i] = (double)e->weight[at][0] * hits->x[row] + (double)e->weight[at][1] * hits->y[row] +
                   (double)e->weight[at][2] * hits->z[row] + e->bias[at];
        squares += point[i] * point[i];
    }
    for (int i = 0; i < e->dimensions; i++)
        point[i] /= sqrt(squares);
}

static int compare_doubles(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double distance_out(const td_hit_columns *hits, int64_t row)
{
    return hypot(hypot((double)hits->x[row], hits->y[row]), hits->z[row]);
}

/* Measures every pair. `bounds` gets the edges that must be there, and those that rounding may add. */
static void brute_force(const embedding *e, const td_hit_columns *hits, graph bounds[2])
{
    const size_t count = (size_t)hits->count;
    const double rounding = 3e-6;
    vector *points = must_allocate(count, sizeof *points), from;
    double *distances = must_allocate(2 * count, sizeof *distances), *sorted = distances + count;
    for (int64_t row = 0; row < hits->count; row++)
        embed(e, hits, row, e->heads - 1, points[row]);
    for (int64_t a = 0; a < hits->count; a++) {
        embed(e, hits, a, 0, from);
        int within = 0;
        for (int64_t b = 0; b < hits->count; b++) {
            double squares = 0;
            for (int i = 0; i < e->dimensions; i++)
                squares += (from[i] - points[b][i]) * (from[i] - points[b][i]);
            sorted[within] = distances[b] = a == b ? INFINITY : sqrt(squares);
            within += distances[b] < e->radius;
        }
        qsort(sorted, (size_t)within, sizeof *sorted, compare_doubles);
        const bool capped = within > e->neighbours;
        const double limits[] = {(capped ? sorted[e->neighbours] : e->radius) - rounding,
                                 (capped ? sorted[e->neighbours - 1] : e->radius) + rounding};
        for (int64_t b = 0; b < hits->count; b++) {
            for (int may = 0; may < 2 && distances[b] < limits[1 - may]; may++) {
                const bool turn = distance_out(hits, a) > distance_out(hits, b);
                add_edge(&bounds[1 - may], turn ? b : a, turn ? a : b);
            }
        }
    }
    settle(&bounds[0]);
    settle(&bounds[1]);
    free(distances);
    free(points);
}

static td_labelled_event simulated(uint64_t seed, int tracks)
{
    td_detector *detector = shipped_detector("trackml");
    const td_labelled_event event = crowded_event(detector, seed, tracks);
    td_detector_free(detector);
    return event;
}

static void agrees_with_brute_force(void **state)
{
    (void)state;
    /* The last has more neighbours than the first search has room for. */
    const embedding cases[] = {random_embedding(8, 1, 0.1, 500), random_embedding(12, 1, 0.3, 3),
                               random_embedding(2, 1, 0.02, 9),  random_embedding(3, 1, 0.02, 1),
                               random_embedding(20, 2, 0.2, 12), random_embedding(5, 1, 3, 140)};
    td_labelled_event event = simulated(1, device_is_emulated() ? 16 : 40);
    assert_true(event.hits.count > 150);
    for (const embedding *e = cases; e < cases + TD_COUNT(cases); e++) {
        graph bounds[2] = {0};
        brute_force(e, &event.hits, bounds);
        builder opened = open_embedding(e, json_object());
        const graph built = build_one(&opened, &event);
        assert_true(bounds[0].count > 20 && bounds[1].count <= bounds[0].count * 102 / 100);
        assert_int_equal(count_missing(&bounds[0], &built), 0);
        assert_int_equal(count_missing(&built, &bounds[1]), 0);
        free(built.edges);
        free(bounds[0].edges);
        free(bounds[1].edges);
        close_builder(&opened);
    }
    td_labelled_event_free(&event);
}

/* Hits that the embedding cannot tell apart, in falling order of x. */
static td_labelled_event look_alikes(int64_t hits)
{
    td_labelled_event event = blank_event(hits);
    for (int64_t row = 0; row < hits; row++)
        move_hit(&event, row, (double)(hits - row), 1, 1);
    return event;
}

static embedding blind_to_x(int neighbours)
{
    embedding e = random_embedding(4, 1, 0.1, neighbours);
    for (int i = 0; i < e.dimensions; i++)
        e.weight[i][0] = 0;
    return e;
}

static void ties_go_to_the_least_position(void **state)
{
    (void)state;
    enum { HITS = 90, NEIGHBOURS = 3 };
    const embedding e = blind_to_x(NEIGHBOURS);
    td_labelled_event event = look_alikes(HITS);
    graph wanted = {0};
    for (int64_t inner = HITS - NEIGHBOURS; inner < HITS; inner++)
        for (int64_t outer = 0; outer < inner; outer++)
            add_edge(&wanted, inner, outer);
    settle(&wanted);
    builder opened = open_embedding(&e, json_object());
    expect_same_graph(&wanted, build_one(&opened, &event));
    close_builder(&opened);
    free(wanted.edges);
    td_labelled_event_free(&event);
}

static void the_most_neighbours_fit(void **state)
{
    (void)state;
    /* The full size makes millions of edges, so only one instruction set and a real GPU take it. */
    const bool is_small = device_is_emulated() || strstr(test_device()->description, "avx");
    const int most = is_small ? 40 : TD_MAX_NEIGHBOURS, hits = is_small ? 160 : TD_MAX_CANDIDATES + 50;
    const embedding e = blind_to_x(most);
    td_labelled_event event = look_alikes(hits);
    builder opened = open_embedding(&e, json_object());
    const graph built = build_one(&opened, &event);
    assert_int_equal(built.count, most * (most - 1) / 2 + most * (hits - most));
    free(built.edges);
    close_builder(&opened);
    td_labelled_event_free(&event);
}

static void a_refused_event_leaves_its_batch_mates_alone(void **state)
{
    (void)state;
    td_labelled_event event = simulated(2, 4), other = look_alikes(40), crowd = look_alikes(400),
                      huge = look_alikes(3);
    move_hit(&huge, 1, 0, 1e30, 0);
    const struct {
        int neighbours;
        json_t *limit;
        const td_labelled_event *refused;
        const char *words;
    } cases[] = {{2, json_pack("{si}", "max_work", 50000), &crowd, "max_work of 50000"},
                 {300, json_pack("{si}", "max_pairs", 1600), &crowd, "max_pairs of 1600"},
                 {5, json_object(), &huge, "overflowed in row 1"}};
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        const embedding e = blind_to_x(cases[i].neighbours);
        builder opened = open_embedding(&e, cases[i].limit);
        expect_independent(&opened, &event, &other, cases[i].refused, cases[i].words);
        close_builder(&opened);
    }
    td_labelled_event_free(&event);
    td_labelled_event_free(&other);
    td_labelled_event_free(&crowd);
    td_labelled_event_free(&huge);
}

static void other_volumes_are_passed_over(void **state)
{
    (void)state;
    const embedding e = blind_to_x(1);
    td_labelled_event event = look_alikes(4);
    ((int32_t *)event.hits.volume_id)[1] = ((int32_t *)event.hits.volume_id)[3] = 13;
    graph wanted = {0};
    add_edge(&wanted, 2, 0);
    builder opened = open_embedding(&e, json_pack("{s[ii]}", "volumes", 8, 9));
    expect_same_graph(&wanted, build_one(&opened, &event));
    expect_clean_failures(&opened, &event);
    close_builder(&opened);
    free(wanted.edges);
    td_labelled_event_free(&event);
}

static void bad_settings_are_named(void **state)
{
    (void)state;
    const embedding e = random_embedding(5, 1, 0.1, 5);
    const char *const cases[][2] = {
        {"{\"two_heads\": true}", "even number of values, not 5"},
        {"{\"radius\": 0}", "'radius'"},
        {"{\"neighbours\": 2001}", "'neighbours'"},
        {"{\"volumes\": [8, 99]}", "'volumes' has 99"},
        {"{\"volumes\": []}", "'volumes' must not be empty"},
        {"{\"undirected\": true}", "an embedding has no"},
        {"{\"knn\": 1}", "'knn'"},
        {"{\"stages\": [{\"name\": \"e\", \"mlp\": \"m\", \"inputs\": [\"source(node_features)\"]}]}",
         "an embedding has no edges"},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        builder opened;
        td_error error;
        expect_refusal(try_embedding(&e, json_loads(cases[i][0], 0, NULL), &opened, &error), &error,
                       cases[i][1]);
        close_builder(&opened);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_brute_force),
        cmocka_unit_test(ties_go_to_the_least_position),
        cmocka_unit_test(the_most_neighbours_fit),
        cmocka_unit_test(a_refused_event_leaves_its_batch_mates_alone),
        cmocka_unit_test(other_volumes_are_passed_over),
        cmocka_unit_test(bad_settings_are_named),
    };
    return RUN_ON_DEVICES(tests);
}
