/* A graph that is built from hits has the same bound on a node's edges as one that a client sends. */
#include <stdlib.h>

#include "kernels/network/args.h"
#include "src/device/cpu.h"
#include "src/graphs/graph.h"
#include "tests/support/served.h"
#include "tests/unit/testing.h"

enum { EVENTS = 3 };

/* Every other hit of an event has an edge to its first. */
static td_code build_stars(const void *state, const void *resident, td_lane *lane, td_event *const *events,
                           const td_hit_batch *hits, td_edge_list *edges)
{
    (void)state, (void)resident, (void)events;
    int32_t *source = NULL, *target = NULL;
    *edges = (td_edge_list){hits->hit_count, TD_SCRATCH(lane, source, hits->hit_count),
                            TD_SCRATCH(lane, target, hits->hit_count)};
    for (int32_t event = 0; event < hits->event_count; event++)
        for (int32_t row = hits->events[event].first_hit; row < hits->events[event + 1].first_hit; row++) {
            source[row] = row;
            target[row] = hits->events[event].first_hit;
        }
    return TD_OK;
}

static void only_the_event_past_the_bound_loses_its_graph(void **state)
{
    (void)state;
    const int32_t degrees[EVENTS] = {TD_MAX_DEGREE, TD_MAX_DEGREE + 1, 5};
    td_hit_event spans[EVENTS + 1] = {{0}};
    td_event events[EVENTS] = {{0}}, *batch[EVENTS];
    for (int i = 0; i < EVENTS; i++) {
        spans[i + 1].first_hit = spans[i].first_hit + degrees[i] + 1;
        batch[i] = &events[i];
    }
    td_hit_batch hits = {.events = spans, .event_count = EVENTS, .hit_count = spans[EVENTS].first_hit};
    float *places = must_allocate(hits.hit_count, sizeof *places);
    for (int32_t row = 0; row < hits.hit_count; row++)
        places[row] = (float)row + 1;
    hits.x = hits.y = hits.z = places;

    td_device *cpu = NULL;
    td_lane *lane = NULL;
    td_error error;
    must(td_cpu_open(NULL, 1, &cpu, &error), &error);
    must(td_lane_open(cpu, &lane, &error), &error);
    const td_graph_maker maker = {&(td_graph_builder){.build = build_stars}, .max_edges = INT32_MAX};
    td_hit_graph graph;
    must(td_make_graph(&maker, NULL, lane, batch, &hits, &graph), &lane->error);
    assert_failed_with(&events[1].error, TD_RESOURCE_EXHAUSTED, "at one node");
    for (int i = 0; i < EVENTS; i++)
        assert_int_equal(graph.first_edge[i + 1] - graph.first_edge[i], i == 1 ? 0 : degrees[i]);
    assert_int_equal(graph.edges.offsets[TD_INCOMING][graph.first_node[EVENTS]], degrees[0] + degrees[2]);
    td_lane_close(lane);
    cpu->ops->close(cpu);
    free(places);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_event_past_the_bound_loses_its_graph)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
