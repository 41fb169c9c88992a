/* Runs a graph builder on its own, on the device under test. */
#ifndef TD_TESTS_UNIT_BUILDING_H
#define TD_TESTS_UNIT_BUILDING_H

#include "src/graphs/builder.h"
#include "src/simulation/simulate.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/events.h"

typedef struct {
    const td_graph_builder *table;
    td_model *model;
    td_detector *detector; /* TrackML's */
    void *state, *resident;
} builder;

/* Loads `settings`, beside a file named "file". Takes the reference. Close the builder even on failure. */
td_code try_builder(const td_graph_builder *table, json_t *settings, const void *file, size_t bytes,
                    builder *opened, td_error *error);
builder open_builder(const td_graph_builder *table, json_t *settings, const void *file, size_t bytes);
void close_builder(builder *opened);

/* A set of edges between the rows of one event. */
typedef struct {
    uint64_t *edges; /* source << 32 | target */
    size_t count, capacity;
    td_error error;
} graph;

void add_edge(graph *to, int64_t source, int64_t target);
/* Sorts the edges, and removes repeats. */
void settle(graph *edges);
/* Both must be settled. */
size_t count_missing(const graph *wanted, const graph *found);
/* Frees `found`. */
void expect_same_graph(const graph *wanted, graph found);

/* Builds the events as one batch. Odd ones send their module ids as INT64. The caller frees the edges. */
void build_batch(const builder *opened, const td_labelled_event *const *events, size_t count, graph *graphs);
graph build_one(const builder *opened, const td_labelled_event *event);

/* Tracks that are crowded about the phi seam, with overlaps and holes. */
td_labelled_event crowded_event(const td_detector *detector, uint64_t seed, int tracks);
/* Hits of TrackML's innermost layer, all at the origin and in module 0 until the caller moves them. */
td_labelled_event blank_event(int64_t hits);
void move_hit(td_labelled_event *event, int64_t row, double x, double y, double z);

/* The graph must not change with the order of the rows, nor with the event's batch-mates, among which are
 * empty events and `refused`. That one must fail with `words`. */
void expect_independent(const builder *opened, const td_labelled_event *event, const td_labelled_event *other,
                        const td_labelled_event *refused, const char *words);
/* With each allocation failing in turn, the lane must report it. */
void expect_clean_failures(const builder *opened, const td_labelled_event *event);

#endif
