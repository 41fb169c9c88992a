/* The graph builder that embeds hits with a network, and joins those that land near each other. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/settings.h"
#include "src/graphs/budget.h"
#include "src/graphs/builder.h"
#include "src/graphs/hit_features.h"
#include "src/network/load.h"
#include "src/network/run.h"

/* The edges for each hit that the first search has room for. A batch with more is searched again. */
enum { USUAL_NEIGHBOURS = 128 };
enum { NO_ROW = 0x7F7F7F7F }; /* above any row, and made by filling every byte alike */

typedef struct {
    td_network network;
    td_hit_features features;
    td_neighbour_settings search;
    td_graph_limits limits;
    bool skips_volume[TD_MAX_VOLUME_ID + 1];
} embedder;

/* Chooses the grid over the points' first dimensions, which run from -1 to 1. Its cells are about as wide as
 * the radius. They are finer on the last axis, where neighbouring cells are adjacent in memory, so that more
 * of them cost no more scans. */
static void choose_grid(td_neighbour_settings *search)
{
    enum { MAX_SIDES = 32, FINER = 3 };
    const int sides = (int)fminf(fmaxf(2 / search->radius, 1), MAX_SIDES);
    for (int axis = 0; axis < TD_GRID_AXES; axis++)
        search->sides[axis] = axis >= search->dimensions ? 1
                              : axis == TD_GRID_AXES - 1 ? FINER * sides
                                                         : sides;
}

static td_code read_volumes(json_t *volumes, const td_detector *detector, embedder *self, td_error *error)
{
    if (volumes && json_array_size(volumes) == 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "'volumes' must not be empty");
    memset(self->skips_volume, volumes != NULL, sizeof self->skips_volume);
    for (size_t i = 0; i < json_array_size(volumes); i++) {
        int id = 0, layer = 0;
        const td_setting volume = {"volumes", TD_SETTING_INT, &id, 0, TD_MAX_VOLUME_ID};
        TD_TRY(td_setting_read(json_array_get(volumes, i), &volume, error));
        while (layer < detector->layer_count && detector->layers[layer].volume_id != id)
            layer++;
        if (layer == detector->layer_count)
            return td_fail(error, TD_INVALID_ARGUMENT, "'volumes' has %d, which the detector does not", id);
        self->skips_volume[id] = false;
    }
    return TD_OK;
}

static td_code read_search(json_t *settings, const td_detector *detector, embedder *self, td_error *error)
{
    td_neighbour_settings *search = &self->search;
    json_t *volumes = NULL, *taken = NULL;
    self->limits = TD_DEFAULT_GRAPH_LIMITS;
    const td_setting fields[] = {
        {"radius", TD_SETTING_FLOAT, &search->radius, TD_LEAST_SEARCH_RADIUS, TD_MOST_SEARCH_RADIUS,
         .required = true},
        {"neighbours", TD_SETTING_INT, &search->neighbours, 1, TD_MAX_NEIGHBOURS, .required = true},
        {"two_heads", TD_SETTING_BOOL, &search->two_heads},
        {"volumes", TD_SETTING_ARRAY, &volumes},
        TD_GRAPH_LIMIT_SETTINGS(&self->limits),
    };
    td_code code = td_settings_take(settings, fields, TD_COUNT(fields), &taken, error);
    if (code == TD_OK)
        code = read_volumes(volumes, detector, self, error);
    json_decref(taken);
    return code;
}

static td_code load(td_model *model, const td_detector *detector, json_t *settings, void **state,
                    td_error *error)
{
    embedder *self = *state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    self->network.is_embedding = true;
    td_hits_read_on_host(model, TD_HIT_VOLUME_ID);
    TD_TRY(read_search(settings, detector, self, error));
    TD_TRY(td_network_load(&self->network, model, NULL, settings, error));
    if (self->network.undirected || self->network.overwrites_strip_endcap ||
        self->network.features.edge_count > 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "an embedding has no 'edge_features', 'undirected' or 'strip_endcap_overwrite'");
    TD_TRY(td_hit_features_load(model, json_object_get(settings, "node_features"), &self->features, error));
    const int width = td_network_output(&self->network)->width, heads = self->search.two_heads ? 2 : 1;
    if (width % heads != 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "with 'two_heads', the last stage must give an even number of values, not %d", width);
    self->search.dimensions = width / heads;
    choose_grid(&self->search);
    return TD_OK;
}

static void unload(void *state)
{
    td_network_release(&((embedder *)state)->network);
    free(state);
}

static td_code place(const void *state, td_device *device, void **resident, td_error *error)
{
    td_placed_network *placed = NULL;
    const td_code code = td_network_place(&((const embedder *)state)->network, device, &placed, error);
    *resident = placed;
    return code;
}

static void evict(const void *state, td_device *device, void *resident)
{
    td_network_evict(&((const embedder *)state)->network, device, resident);
}

/* Runs the network on the hits of the volumes in use. */
static td_code embed(const embedder *self, const td_placed_network *placed, td_lane *lane,
                     td_event *const *events, td_neighbour_args *args)
{
    const size_t count = (size_t)args->hits.event_count;
    int32_t *rows = NULL, *first_node = NULL, *first_edge = NULL;
    TD_HOST_SCRATCH(lane, rows, args->hits.hit_count);
    TD_HOST_SCRATCH(lane, first_node, count + 1);
    if (!TD_HOST_SCRATCH(lane, first_edge, count + 1))
        return lane->error.code;
    first_node[0] = first_edge[0] = 0;
    for (int32_t i = 0, row = 0; i < args->hits.event_count; i++) {
        const int32_t *volume_id = events[i]->bound[TD_HIT_VOLUME_ID]->data;
        for (int64_t hit = 0; hit < td_hit_count(events[i]); hit++, row++)
            if (!self->skips_volume[volume_id[hit]])
                rows[args->node_count++] = row;
        first_node[i + 1] = args->node_count;
        first_edge[i + 1] = 0;
    }
    args->row = TD_SEND(lane, rows, args->node_count);
    td_graph_batch batch = {count, {first_node, first_edge}};
    batch.node_features =
        td_hit_features_run(&self->features, lane, events, &args->hits, args->row, args->node_count);
    args->points = td_network_run(&self->network, placed, lane, &batch);
    args->stride = TD_PADDED(td_network_output(&self->network)->width);
    return lane->error.code;
}

static void fill_grid(td_lane *lane, td_neighbour_args *args)
{
    const int32_t nodes = args->node_count, cells = args->hits.event_count * args->cell_count;
    /* An odd number of cache lines keeps the columns from evicting each other. */
    args->column_stride = TD_ROUND_UP(nodes + TD_MAX_ELEMENTS, TD_MAX_ELEMENTS) + TD_MAX_ELEMENTS / 2;
    TD_FILLED(lane, args->overflowed, NO_ROW & 0xFF, args->hits.event_count);
    TD_SCRATCH(lane, args->cell, nodes);
    TD_SCRATCH(lane, args->first_place, cells + 1);
    TD_SCRATCH(lane, args->grouped, nodes);
    TD_SCRATCH(lane, args->node, nodes);
    for (int axis = 0; axis < 3; axis++)
        TD_SCRATCH(lane, args->position[axis], nodes + TD_MAX_ELEMENTS);
    TD_SCRATCH(lane, args->columns, (args->settings.dimensions + 1) * args->column_stride);

    td_launch(lane, TD_KERNEL_find_grid_cell, args, nodes);
    lane->device->ops->group(lane, args->cell, nodes, cells, args->first_place, args->grouped);
    td_launch(lane, TD_KERNEL_gather_grid_position, args, nodes);
    td_launch(lane, TD_KERNEL_sort_grid_cell, args, TD_CEIL_DIV(nodes, TD_POINTS_PER_ITEM));
}

/* Searches with room for `capacity` edges, and returns the room that they need. If that is more, it also
 * resets the budgets of the events within their limits, ready for another search. */
static uint64_t search(td_lane *lane, td_event *const *events, uint64_t capacity, td_neighbour_args *args)
{
    const size_t count = (size_t)args->hits.event_count;
    uint64_t found = 0, needed = 0;
    args->edge_capacity = (int32_t)capacity;
    TD_SCRATCH(lane, args->ends[0], capacity);
    TD_SCRATCH(lane, args->ends[1], capacity);
    TD_FILLED(lane, args->edge_count, 0, 1);
    td_launch(lane, TD_KERNEL_find_neighbours, args, TD_CEIL_DIV(args->node_count, TD_POINTS_PER_ITEM));
    lane->device->ops->download(lane, &found, args->edge_count, sizeof found);
    td_graph_cost *spent = td_budget_review(lane, &args->budget, events, count);
    if (!spent || found <= capacity)
        return found;

    for (size_t i = 0; i < count; i++) {
        if (td_is_over_budget(&args->budget, spent[i]))
            continue;
        needed += spent[i].pairs;
        spent[i] = (td_graph_cost){0};
    }
    lane->device->ops->upload(lane, args->budget.spent, spent, count * sizeof *spent);
    return TD_MAX(needed, capacity + 1);
}

static td_code report_overflows(td_lane *lane, td_event *const *events, const td_neighbour_args *args)
{
    int32_t *rows = NULL;
    TD_HOST_SCRATCH(lane, rows, args->hits.event_count);
    lane->device->ops->download(lane, rows, args->overflowed, (size_t)args->hits.event_count * sizeof *rows);
    TD_TRY(lane->device->ops->wait(lane));
    for (int32_t i = 0, first = 0; i < args->hits.event_count; first += (int32_t)td_hit_count(events[i++]))
        if (rows[i] != NO_ROW)
            (void)td_fail_at(
                &events[i]->error, "x", rows[i] - first,
                "the embedding overflowed in row %d: the hit's features are too large for it, or for "
                "its precision",
                rows[i] - first);
    return TD_OK;
}

static td_code build(const void *state, const void *resident, td_lane *lane, td_event *const *events,
                     const td_hit_batch *hits, td_edge_list *edges)
{
    const embedder *self = state;
    const size_t count = (size_t)hits->event_count;
    const int *sides = self->search.sides;
    td_neighbour_args args = {self->search, *hits, td_budget_open(lane, self->limits, count),
                              .cell_count = sides[0] * sides[1] * sides[2]};
    TD_TRY(td_budget_check_length(lane, count * (size_t)args.cell_count));
    TD_TRY(embed(self, resident, lane, events, &args));
    fill_grid(lane, &args);

    const uint64_t usual =
        (uint64_t)args.node_count * (uint64_t)TD_MIN(self->search.neighbours, USUAL_NEIGHBOURS);
    const uint64_t capacity = TD_MIN(usual, TD_MIN(count * args.budget.limit.pairs, INT32_MAX / 2));
    uint64_t found = search(lane, events, capacity, &args);
    if (found > capacity) {
        TD_TRY(td_budget_check_length(lane, found));
        found = search(lane, events, found, &args);
    }
    td_launch(lane, TD_KERNEL_point_outward, &args, (int64_t)found);
    *edges = (td_edge_list){(int32_t)found, (const int32_t *)args.ends[0], (const int32_t *)args.ends[1]};
    return report_overflows(lane, events, &args);
}

const td_graph_builder td_metric_learning_builder = {"metric_learning", load, unload, place, evict, build};
