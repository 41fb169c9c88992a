/* Connected components and the walk, on every device. */
#include <limits.h>

#include "src/io/files.h"
#include "src/simulation/random.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/events.h"
#include "tests/unit/walking.h"

#define COMPONENTS "{\"method\": \"components\"}"
#define IN_ORDER "{\"method\": \"longest_in_order\"}"

static const char *const methods[] = {"{}", IN_ORDER, COMPONENTS};

static void nothing_above_the_cut_gives_no_tracks(void **state)
{
    (void)state;
    for (size_t method = 0; method < TD_COUNT(methods); method++)
        for (int32_t edges = -1; edges <= 4; edges++) {
            scored_graph graph = new_graph(edges < 0 ? 0 : 5, 4);
            for (int32_t i = 0; i < edges; i++)
                add_scored_edge(&graph, i, i + 1, 0.1F); /* cuts are strict */
            assert_int_equal(walk_graph(&graph, methods[method], NULL).count, 0);
            free_scored_graph(&graph);
        }
}

static void a_cycle_is_one_track_with_each_hit_once(void **state)
{
    (void)state;
    scored_graph graph = new_graph(7, 8);
    for (int32_t i = 0; i < 5; i++)
        add_scored_edge(&graph, i, (i + 1) % 5, 0.9F);
    for (size_t method = 0; method < TD_COUNT(methods); method++) {
        const walked tracks = walk_graph(&graph, methods[method], NULL);
        assert_true(tracks.count == 1 && has_track(&tracks, (int32_t[]){0, 1, 2, 3, 4}, 5, true));
    }
    add_scored_edge(&graph, 5, 0, 0.9F); /* a way in, a way out and a loop */
    add_scored_edge(&graph, 4, 6, 0.9F);
    add_scored_edge(&graph, 2, 2, 0.9F);
    for (size_t method = 0; method < TD_COUNT(methods); method++) {
        const walked tracks = walk_graph(&graph, methods[method], NULL);
        assert_true(tracks.count == 1 && has_track(&tracks, (int32_t[]){5, 0, 1, 2, 3, 4, 6}, 7, true));
    }
    free_scored_graph(&graph);
}

/* Every hit of a layer joins `reach` hits of the next, and its own track's edge is the best. */
static void expect_parallel_tracks(int32_t layers, int32_t width, int32_t reach)
{
    scored_graph graph = new_graph(layers * width, layers * width * reach);
    for (int32_t node = 0; node < (layers - 1) * width; node++)
        for (int32_t other = 0; other < reach; other++)
            add_scored_edge(&graph, node, (node / width + 1) * width + (node + other) % width,
                            other ? 0.7F : 0.99F);
    const walked tracks = walk_graph(&graph, "{}", NULL);
    assert_int_equal(tracks.count, width);
    assert_int_equal(tracks.offsets[width], layers * width);
    for (int32_t at = 0; at < layers * width; at++)
        assert_int_equal(tracks.hits[at], at % layers * width + tracks.hits[at - at % layers]);
    assert_true(walk_graph(&graph, IN_ORDER, NULL).count >= width / 2);
    assert_int_equal(walk_graph(&graph, COMPONENTS, NULL).count, 1);
    free_scored_graph(&graph);
}

/* Listing the paths would never end: the first graph has 2^25000 of them. */
static void a_huge_component_is_split_rightly(void **state)
{
    (void)state;
    const int32_t scale = device_is_emulated() ? 10 : 1;
    expect_parallel_tracks(25001 / scale, 2, 2);
    expect_parallel_tracks(5, 160 / scale, 160 / scale);
    expect_parallel_tracks(6, 10000 / scale, 2);
}

/* Each track passes by one hub, and takes a hit beyond it, which changes the hub's best path. */
static void a_hub_beside_every_track_costs_little(void **state)
{
    (void)state;
    const int32_t count = device_is_emulated() ? 500 : 25000, hub = 4 * count;
    scored_graph graph = new_graph(hub + 1, 5 * count);
    for (int32_t first = 0; first < hub; first += 4) {
        for (int32_t i = 0; i < 3; i++)
            add_scored_edge(&graph, first + i, first + i + 1, 0.9F);
        add_scored_edge(&graph, first, hub, 0.9F);
        add_scored_edge(&graph, hub, first + 3, 0.9F);
    }
    for (size_t method = 0; method < 2; method++) {
        const walked tracks = walk_graph(&graph, methods[method], NULL);
        assert_true(tracks.count == count && tracks.offsets[count] == hub);
    }
    free_scored_graph(&graph);
}

enum { SMALL = 14 };

typedef struct {
    int32_t nodes[SMALL], count;
    float weight;
} path;

/* Tries every path. */
static path best_path_from(const scored_graph *graph, const bool *used,
                           int32_t node) // NOLINT(misc-no-recursion)
{

    path best = {{node}, 1};
    for (int32_t edge = 0; edge < graph->edges; edge++) {
        const float score = graph->scores[edge];
        if (graph->source[edge] != node || used[graph->target[edge]] || score <= 0.1F)
            continue;
        const path rest = best_path_from(graph, used, graph->target[edge]);
        if (rest.weight + score * score > best.weight) {
            best = (path){{node}, rest.count + 1, rest.weight + score * score};
            memcpy(best.nodes + 1, rest.nodes, sizeof(int32_t) * rest.count);
        }
    }
    return best;
}

static void best_first_takes_the_best_path_that_is_left(void **state)
{
    (void)state;
    td_random random = {3};
    int total = 0;
    for (int round = 0; round < (device_is_emulated() ? 20 : 300); round++) {
        scored_graph graph = new_graph(SMALL, SMALL * SMALL);
        for (int32_t pair = 0; pair < SMALL * SMALL; pair++)
            if (pair / SMALL < pair % SMALL && td_random_chance(&random, 0.25))
                add_scored_edge(&graph, pair / SMALL, pair % SMALL, (float)td_random_uniform(&random, 0, 1));
        const walked tracks = walk_graph(&graph, "{\"min_weight\": 0.7}", NULL);
        bool used[SMALL] = {0};
        int expected = 0;
        for (path best = {.count = 1}; best.count > 0;) {
            best = (path){.weight = -1};
            for (int32_t node = 0; node < SMALL; node++)
                if (!used[node] && best_path_from(&graph, used, node).weight > best.weight)
                    best = best_path_from(&graph, used, node);
            for (int32_t i = 0; i < best.count; i++)
                used[best.nodes[i]] = true;
            const bool is_track = best.count >= 3 && best.weight >= 0.7F;
            expected += is_track;
            assert_true(!is_track || has_track(&tracks, best.nodes, best.count, true));
        }
        total += expected;
        assert_int_equal(tracks.count, expected);
        free_scored_graph(&graph);
    }
    assert_true(total > 20);
}

static const td_device_ops *own_ops;
static size_t bytes_down;

static void count_download(td_lane *lane, void *host, const void *device, size_t bytes)
{
    bytes_down += bytes;
    own_ops->download(lane, host, device, bytes);
}

/* Two layers, fully joined. At a width of 128 their nodes and ends of edges are just over the limit. */
static void a_gpu_leaves_a_giant_component_to_the_host(void **state)
{
    (void)state;
    td_device_ops counting = *(own_ops = test_device()->ops);
    counting.download = count_download;
    test_device()->ops = &counting;
    for (int32_t width = 127; width <= 128; width++) {
        bytes_down = 0;
        scored_graph graph = new_graph(2 * width, width * width);
        for (int32_t edge = 0; edge < width * width; edge++)
            add_scored_edge(&graph, edge / width, width + edge % width, edge % (width + 1) ? 0.5F : 0.9F);
        const walked tracks = walk_graph(&graph, "{\"min_hits\": 2}", NULL);
        assert_int_equal(tracks.count, width);
        for (int32_t track = 0; track < width; track++)
            assert_true(has_track(&tracks, (int32_t[]){track, width + track}, 2, true));
        assert_int_equal(bytes_down > graph.edges * sizeof(float), width == 128 && !test_device()->is_cpu);
        free_scored_graph(&graph);
    }
    test_device()->ops = own_ops;
}

static void overlap_hits_join_their_track_in_order(void **state)
{
    (void)state;
    static const float places[][4] = {{30, 0, 0, 1},  {32, 0, 0, 1},  {72, 0, 0, 2},   {70, 0, 0, 2},
                                      {115, 0, 0, 3}, {117, 0, 0, 3}, {72, 0.3F, 0, 2}};
    scored_graph graph = new_graph(TD_COUNT(places), 20);
    for (int32_t a = 0; a < graph.nodes; a++)
        for (int32_t b = 0; b < graph.nodes; b++)
            if (places[b][3] == places[a][3] + 1)
                add_scored_edge(&graph, a, b, a == 6 || b == 6 ? 0.5F : 0.9F);
    const walked tracks = walk_graph(&graph, "{}", places);
    assert_true(tracks.count == 1 && has_track(&tracks, (int32_t[]){0, 1, 3, 2, 4, 5}, 6, true));
    assert_int_equal(walk_graph(&graph, "{\"overlap_reach\": [0, 0]}", places).count, 2);
    assert_int_equal(walk_graph(&graph, "{\"overlap_reach\": [0, 0.03]}", places).count, 1);
    graph.scores[3] = NAN;
    const td_error error = walk_graph(&graph, "{}", places).error;
    expect_refusal(error.code, &error, "overflowed");
    free_scored_graph(&graph);
}

/* The track runs along x = z. Its second hit on the last layer is moved by `shift`. */
static bool takes_strip_hit(int layer, const float shift[3], const char *settings)
{
    const float places[][4] = {{100, 0, 100, 1},
                               {200, 0, 200, 2},
                               {300, 0, 300, (float)layer},
                               {305 + shift[0], shift[1], 305 + shift[2], (float)layer}};
    scored_graph graph = new_graph(TD_COUNT(places), 3);
    add_scored_edge(&graph, 0, 1, 0.9F);
    add_scored_edge(&graph, 1, 2, 0.9F);
    add_scored_edge(&graph, 1, 3, 0.8F);
    const walked tracks = walk_graph(&graph, settings, places);
    free_scored_graph(&graph);
    assert_int_equal(tracks.count, 1);
    return tracks.offsets[1] == 4;
}

static void a_second_strip_hit_may_be_off_only_along_its_strip(void **state)
{
    (void)state;
    const char *lenient = "{\"strip_sigmas\": 3}";
    for (int layer = STRIP_BARREL; layer <= STRIP_DISC; layer++)
        for (int sign = -1; sign <= 1; sign += 2) {
            const int axis = layer == STRIP_BARREL ? 2 : 0;
            float along[3] = {0}, too_far[3] = {0};
            along[axis] = 4 * (float)sign;
            too_far[axis] = 5 * (float)sign;
            assert_true(takes_strip_hit(layer, along, lenient));
            assert_false(takes_strip_hit(layer, along, "{}"));
            assert_false(takes_strip_hit(3, along, lenient));
            assert_false(takes_strip_hit(layer, too_far, lenient));
            assert_false(takes_strip_hit(layer, (float[]){0, (float)sign, 0}, lenient));
        }
}

static char *read_acorn_file(const char *name, size_t *size)
{
    char file[PATH_MAX], *bytes = NULL;
    td_error error;
    snprintf(file, sizeof file, "%s/acorn/%s", getenv("TRACKD_DATA"), name);
    must(td_file_read(file, &bytes, size, &error), &error);
    return bytes;
}

/* The share of the tracks in the file, or of ours if they are more, that both have. */
static double share_of_acorn_tracks(const walked *tracks, const char *name)
{
    size_t size = 0;
    char *bytes = read_acorn_file(name, &size), *text = strndup(bytes, size), *rest = text;
    int lines = 0, equal = 0;
    for (char *line; (line = strsep(&rest, "\n")) && line[0]; lines++) {
        int32_t nodes[256], count = 0;
        while (line[0] && count < (int32_t)TD_COUNT(nodes))
            nodes[count++] = (int32_t)strtol(line, &line, 10);
        equal += has_track(tracks, nodes, count, false);
    }
    print_message("%s: %d of acorn's %d tracks are among our %d\n", name, equal, lines, tracks->count);
    free(text);
    free(bytes);
    return (double)equal / TD_MAX(lines, tracks->count);
}

static void tracks_are_those_of_acorn(void **state)
{
    (void)state;
    enum { HITS = 3082, EDGES = 15127 };
    data_with("acorn");
    size_t sizes[2] = {0};
    char *ends = read_acorn_file("edges.npy", &sizes[0]),
         *scores = read_acorn_file("trained-d32/scores.npy", &sizes[1]);
    const int64_t *source = (const int64_t *)(ends + sizes[0]) - (ptrdiff_t)2 * EDGES;
    scored_graph graph = new_graph(HITS, EDGES);
    for (int32_t edge = 0; edge < EDGES; edge++)
        add_scored_edge(&graph, (int32_t)source[edge], (int32_t)source[EDGES + edge],
                        ((const float *)(scores + sizes[1]))[edge - EDGES]);

    walked tracks =
        walk_graph(&graph, "{\"method\": \"components\", \"component_cut\": 0.8, \"min_hits\": 2}", NULL);
    assert_true(share_of_acorn_tracks(&tracks, "trained-d32/tracks-cc.txt") == 1);
    tracks = walk_graph(&graph,
                        "{\"method\": \"longest_in_order\", \"component_cut\": 0.01, \"min_hits\": 1}", NULL);
    assert_true(share_of_acorn_tracks(&tracks, "trained-d32/tracks-walk.txt") >= 0.97);
    free_scored_graph(&graph);
    free(scores);
    free(ends);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_above_the_cut_gives_no_tracks),
        cmocka_unit_test(a_cycle_is_one_track_with_each_hit_once),
        cmocka_unit_test(a_huge_component_is_split_rightly),
        cmocka_unit_test(a_hub_beside_every_track_costs_little),
        cmocka_unit_test(best_first_takes_the_best_path_that_is_left),
        cmocka_unit_test(a_gpu_leaves_a_giant_component_to_the_host),
        cmocka_unit_test(overlap_hits_join_their_track_in_order),
        cmocka_unit_test(a_second_strip_hit_may_be_off_only_along_its_strip),
        cmocka_unit_test(tracks_are_those_of_acorn),
    };
    return RUN_ON_DEVICES(tests);
}
