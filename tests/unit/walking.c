#include "tests/unit/walking.h"

#include <stdlib.h>

#include "src/network/batch.h"
#include "src/network/network.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"

scored_graph new_graph(int32_t nodes, int32_t most_edges)
{
    return (scored_graph){nodes, 0, must_allocate(most_edges + 1, sizeof(int32_t)),
                          must_allocate(most_edges + 1, sizeof(int32_t)),
                          must_allocate(most_edges + 1, sizeof(float))};
}

void add_scored_edge(scored_graph *graph, int32_t source, int32_t target, float score)
{
    graph->source[graph->edges] = source;
    graph->target[graph->edges] = target;
    graph->scores[graph->edges++] = score;
}

void free_scored_graph(scored_graph *graph)
{
    free(graph->source);
    free(graph->target);
    free(graph->scores);
}

static td_hit_batch place_nodes(td_lane *lane, int32_t nodes, const float (*places)[4])
{
    float *column = must_allocate(nodes + 1, sizeof *column);
    int32_t *layers = must_allocate(nodes + 1, sizeof *layers);
    const td_hit_event events[] = {{0}, {nodes}};
    td_hit_batch hits = {TD_SEND(lane, events, 2), 1, nodes};
    const float **axes[] = {&hits.x, &hits.y, &hits.z};
    for (int axis = 0; axis < 3; axis++) {
        for (int32_t node = 0; node < nodes; node++) {
            column[node] = places ? places[node][axis] : (float)node;
            layers[node] = places ? (int32_t)places[node][3] : node;
        }
        *axes[axis] = TD_SEND(lane, column, nodes);
    }
    hits.volume_id = hits.layer_id = TD_SEND(lane, layers, nodes);
    free(layers);
    free(column);
    return hits;
}

walked walk_graph(const scored_graph *graph, const char *settings, const float (*places)[4])
{
    td_walk_cuts cuts;
    td_event event = {0}, *events = &event;
    json_t *section = json_loads(settings, 0, NULL);
    assert_non_null(section);
    must(td_walk_cuts_read(section, &cuts, &event.error), &event.error);
    json_decref(section);

    td_lane *lane = fresh_lane();
    const td_hit_batch hits = place_nodes(lane, graph->nodes, places);
    int32_t *rows = must_allocate(graph->nodes + 1, sizeof *rows);
    for (int32_t node = 0; node < graph->nodes; node++)
        rows[node] = node;
    const int32_t first_node[] = {0, graph->nodes}, first_edge[] = {0, graph->edges};
    const td_hit_graph sent = {first_node, first_edge, TD_SEND(lane, rows, graph->nodes),
                               td_list_edges(lane, TD_SEND(lane, graph->source, graph->edges),
                                             TD_SEND(lane, graph->target, graph->edges), graph->nodes,
                                             graph->edges)};
    td_detector_layer strips[] = {{STRIP_BARREL, STRIP_BARREL, .is_barrel = true, .resolution = {0, 1}},
                                  {STRIP_DISC, STRIP_DISC, .resolution = {0, 1}}};
    const td_detector detector = {strips, TD_COUNT(strips)};
    td_candidates found;
    must(td_walk_graph(&cuts, &detector, lane, &events, &hits, &sent,
                       TD_SEND(lane, graph->scores, graph->edges), &found),
         &lane->error);

    walked tracks = {found.event_offsets[1], .error = event.error};
    tracks.offsets = downloaded(lane, found.offsets, sizeof(int32_t) * (tracks.count + 1));
    tracks.hits = downloaded(lane, found.hits, sizeof(int32_t) * tracks.offsets[tracks.count]);
    for (int32_t at = 0; at < tracks.offsets[tracks.count]; at++) {
        assert_int_equal(rows[tracks.hits[at]], tracks.hits[at]);
        rows[tracks.hits[at]] = -1;
    }
    free(rows);
    return tracks;
}

bool has_track(const walked *tracks, const int32_t *nodes, int32_t count, bool in_order)
{
    for (int32_t track = 0; track < tracks->count; track++) {
        const int32_t *hits = tracks->hits + tracks->offsets[track];
        int32_t shared = 0;
        for (int32_t i = 0;
             tracks->offsets[track + 1] - tracks->offsets[track] == count && shared == i && i < count; i++)
            for (int32_t at = in_order ? i : 0; at < (in_order ? i + 1 : count); at++)
                shared += hits[at] == nodes[i];
        if (shared == count)
            return true;
    }
    return false;
}
