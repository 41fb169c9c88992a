#include "src/graphs/graph.h"

#include "src/core/settings.h"
#include "src/device/sort.h"
#include "src/graphs/hit_features.h"
#include "src/network/batch.h"

static const td_graph_builder *const builders[] = {&td_geometric_builder, &td_module_map_builder,
                                                   &td_metric_learning_builder};

td_code td_graph_maker_load(td_graph_maker *maker, td_model *model, const td_detector *detector,
                            json_t *settings, td_error *error)
{
    const char *methods[TD_COUNT(builders) + 1] = {NULL};
    for (size_t i = 0; i < TD_COUNT(builders); i++)
        methods[i] = builders[i]->method;
    int method = 0;
    maker->max_edges = 10000000;
    const td_setting fields[] = {
        {"method", TD_SETTING_CHOICE, &method, .choices = methods},
        {"max_edges", TD_SETTING_INT, &maker->max_edges, 1, 1 << 28},
        {"keep_isolated_hits", TD_SETTING_BOOL, &maker->keeps_isolated},
    };
    TD_TRY(td_settings_take_numbers(settings, fields, TD_COUNT(fields), error));
    maker->builder = builders[method];
    return maker->builder->load(model, detector, settings, &maker->state, error);
}

void td_graph_maker_release(td_graph_maker *maker)
{
    if (maker->state)
        maker->builder->unload(maker->state);
}

/* Numbers the nodes by event, phi, z and r. Phi leads, so that the two ends of an edge are close in
 * memory. */
static void order_nodes(td_lane *lane, td_graph_order_args *args)
{
    const int32_t rows = args->hits.hit_count;
    TD_SCRATCH(lane, args->hit_event, rows);
    TD_SCRATCH(lane, args->row_nodes, rows);
    td_launch(lane, TD_KERNEL_start_nodes, args, rows);
    td_launch(lane, TD_KERNEL_mark_nodes, args, args->raw_count);
    const td_polar_args polar = td_hit_polar(lane, &args->hits, TD_FROM_BEAM_SPOT);
    const td_sort_key keys[] = {
        {polar.r}, {args->hits.z}, {polar.phi}, {args->hit_event, args->hits.event_count + 1}};
    args->node_rows = td_sort_rows(lane, keys, TD_COUNT(keys), rows, &args->first_node);
    for (size_t i = 0; i < TD_COUNT(args->position); i++)
        args->position[i] = keys[i].values;
    td_launch(lane, TD_KERNEL_number_nodes, args, rows);
}

static void order_edges(td_lane *lane, td_graph_order_args *args)
{
    const int32_t count = args->raw_count, limit = args->hits.hit_count + 1;
    int32_t **columns[] = {&args->ends[0], &args->ends[1], &args->places, &args->source, &args->target};
    for (size_t i = 0; i < TD_COUNT(columns); i++)
        TD_SCRATCH(lane, *columns[i], count + 1);
    TD_SCRATCH(lane, args->first_edge, args->hits.event_count + 1);
    td_launch(lane, TD_KERNEL_renumber_edges, args, count);
    const td_sort_key keys[] = {{args->ends[1], limit}, {args->ends[0], limit}};
    args->edge_order = td_sort_rows(lane, keys, TD_COUNT(keys), count, &args->source_offsets);
    td_launch(lane, TD_KERNEL_flag_distinct, args, count + 1);
    lane->device->ops->scan(lane, args->places, count + 1);
    td_launch(lane, TD_KERNEL_write_distinct, args, count);
    td_launch(lane, TD_KERNEL_tally_edges, args, args->hits.event_count + 1);
}

/* Orders the nodes and edges, and waits for each event's numbers of them. It leaves out events with an error,
 * so it is called again after more are refused. */
static td_code put_in_order(td_lane *lane, td_event *const *events, td_graph_order_args *args,
                            td_hit_graph *graph)
{
    const int32_t count = args->hits.event_count;
    uint8_t *has_failed = NULL;
    int32_t *first_node = NULL, *first_edge = NULL;
    TD_HOST_SCRATCH(lane, first_node, count + 1);
    TD_HOST_SCRATCH(lane, first_edge, count + 1);
    if (!TD_HOST_SCRATCH(lane, has_failed, count))
        return lane->error.code;
    for (int32_t i = 0; i < count; i++)
        has_failed[i] = events[i]->error.code != TD_OK;
    args->has_failed = TD_SEND(lane, has_failed, count);
    order_nodes(lane, args);
    order_edges(lane, args);
    *graph = (td_hit_graph){first_node, first_edge, args->node_rows};
    lane->device->ops->download(lane, first_node, args->first_node, sizeof *first_node * (count + 1));
    lane->device->ops->download(lane, first_edge, args->first_edge, sizeof *first_edge * (count + 1));
    return lane->device->ops->wait(lane);
}

static void list_edges(td_lane *lane, const td_graph_order_args *args, td_hit_graph *graph)
{
    const int32_t count = args->hits.event_count;
    graph->edges =
        td_list_edges(lane, args->source, args->target, graph->first_node[count], graph->first_edge[count]);
}

td_code td_make_graph(const td_graph_maker *maker, const void *resident, td_lane *lane,
                      td_event *const *events, const td_hit_batch *hits, td_hit_graph *graph)
{
    td_edge_list edges = {0};
    TD_TRY(maker->builder->build(maker->state, resident, lane, events, hits, &edges));
    td_graph_order_args args = {*hits, NULL, maker->keeps_isolated, edges.count, edges.source, edges.target};
    TD_TRY(put_in_order(lane, events, &args, graph));

    bool any_too_large = false;
    for (int32_t i = 0; i < hits->event_count; i++) {
        const int32_t count = graph->first_edge[i + 1] - graph->first_edge[i];
        if (count <= maker->max_edges)
            continue;
        any_too_large = true;
        td_error_set(&events[i]->error, TD_RESOURCE_EXHAUSTED,
                     "the event's graph has %d edges, but the model's max_edges is %d", count,
                     maker->max_edges);
    }
    if (any_too_large)
        TD_TRY(put_in_order(lane, events, &args, graph));
    list_edges(lane, &args, graph);
    const td_graph_batch batch = {
        hits->event_count, {graph->first_node, graph->first_edge}, .edges = graph->edges};
    if (td_refuse_hubs(lane, events, &batch)) {
        TD_TRY(put_in_order(lane, events, &args, graph));
        list_edges(lane, &args, graph);
    }
    return lane->error.code;
}
