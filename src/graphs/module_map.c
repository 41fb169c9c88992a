/* The graph builder that joins hits by a map of the triplets of modules that particles cross. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/core/settings.h"
#include "src/graphs/budget.h"
#include "src/graphs/builder.h"
#include "src/graphs/map_index.h"

/* If an event has this many hits and none is in the map, that is not chance: the map numbers its modules in
 * another way. */
enum { TELLING_HITS = 5000 };

typedef struct {
    td_map_index index;
    td_graph_limits limits;
} mapper;

static td_code read_map(td_model *model, const char *path, double tolerance, td_map_index *index,
                        td_error *error)
{
    char *text = NULL;
    size_t size = 0;
    TD_TRY(td_model_read_file(model, path, &text, &size, error));
    td_map_rows rows;
    td_code code = td_map_parse(text, size, tolerance, &rows, error);
    free(text);
    if (code == TD_OK)
        code = td_map_index_build(&rows, index, error);
    free(rows.rows);
    return code == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}

static td_code load(td_model *model, const td_detector *detector, json_t *settings, void **state,
                    td_error *error)
{
    (void)detector;
    mapper *self = *state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    self->limits = TD_DEFAULT_GRAPH_LIMITS;
    const char *path = NULL;
    double tolerance = 0;
    const td_setting fields[] = {
        {"map", TD_SETTING_STRING, &path, .required = true},
        {"tolerance", TD_SETTING_DOUBLE, &tolerance, 0, 10},
        TD_GRAPH_LIMIT_SETTINGS(&self->limits),
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    int slot = 0;
    TD_TRY(td_model_require(model, &td_hit_inputs[TD_HIT_MODULE_ID], &slot, error));
    for (slot = TD_HIT_VOLUME_ID; slot <= TD_HIT_MODULE_ID; slot++)
        td_hits_read_on_host(model, slot);
    return read_map(model, path, tolerance, &self->index, error);
}

static void unload(void *state)
{
    td_map_index_release(&((mapper *)state)->index);
    free(state);
}

static td_code place(const void *state, td_device *device, void **resident, td_error *error)
{
    const td_module_map *map = &((const mapper *)state)->index.map;
    td_module_map *placed = *resident = malloc(sizeof *placed);
    if (!placed)
        return td_fail_memory(error);
    *placed = (td_module_map){map->module_count, map->pair_count, map->triplet_count};
    const size_t modules = (size_t)map->module_count, pairs = (size_t)map->pair_count;
    void *first_pair = NULL, *pair_list = NULL, *triplets = NULL;
    td_code code =
        device->ops->keep(device, map->first_pair, (modules + 1) * sizeof(int32_t), &first_pair, error);
    if (code == TD_OK)
        code = device->ops->keep(device, map->pairs, (pairs + 1) * sizeof *map->pairs, &pair_list, error);
    if (code == TD_OK)
        code = device->ops->keep(device, map->triplets, (size_t)map->triplet_count * sizeof *map->triplets,
                                 &triplets, error);
    placed->first_pair = first_pair;
    placed->pairs = pair_list;
    placed->triplets = triplets;
    return code;
}

static void evict(const void *state, td_device *device, void *resident)
{
    (void)state;
    td_module_map *placed = resident;
    device->ops->discard(device, placed->first_pair);
    device->ops->discard(device, placed->pairs);
    device->ops->discard(device, placed->triplets);
    free(placed);
}

/* Gives each hit of an event its "group", which is one module of one event; or `no_group` if the map lacks
 * its module. This runs on the host, since the events of one batch may have ids of different widths. */
static void find_groups(const td_map_index *index, td_event *event, int32_t first_group, int32_t no_group,
                        int32_t *groups)
{
    const int32_t *volume_id = event->bound[TD_HIT_VOLUME_ID]->data,
                  *layer_id = event->bound[TD_HIT_LAYER_ID]->data;
    const td_tensor *ids = event->bound[TD_HIT_MODULE_ID];
    const int64_t count = td_hit_count(event);
    bool knows_any = false;
    for (int64_t row = 0; row < count; row++) {
        const int32_t module =
            td_map_index_find(index, volume_id[row], layer_id[row], td_tensor_integer(ids, row));
        groups[row] = module < 0 ? no_group : first_group + module;
        knows_any |= module >= 0;
    }
    if (!knows_any && count >= TELLING_HITS)
        td_error_set(&event->error, TD_INVALID_ARGUMENT,
                     "input 'module_id': no hit is in a module of the model's map; row 0 has %" PRId64
                     ", and the map's ids start at %" PRIu64,
                     td_tensor_integer(ids, 0), index->ids[0]);
}

static td_code group_hits(const mapper *self, td_lane *lane, td_event *const *events, int32_t group_count,
                          td_module_map_args *args)
{
    const int32_t hit_count = args->hits.hit_count,
                  places = TD_ROUND_UP(hit_count, TD_MAX_ELEMENTS) + TD_MAX_ELEMENTS;
    int32_t *groups = NULL;
    if (!TD_HOST_SCRATCH(lane, groups, hit_count))
        return lane->error.code;
    for (int32_t i = 0, row = 0; i < args->hits.event_count; row += (int32_t)td_hit_count(events[i++]))
        find_groups(&self->index, events[i], i * args->map.module_count, group_count, groups + row);

    TD_SCRATCH(lane, args->first_hit, group_count + 2);
    TD_SCRATCH(lane, args->row, hit_count);
    for (int i = 0; i < TD_MAP_COORDINATES; i++)
        TD_SCRATCH(lane, args->coordinates[i], places);
    lane->device->ops->group(lane, TD_SEND(lane, groups, hit_count), hit_count, group_count + 1,
                             args->first_hit, args->row);
    td_launch(lane, TD_KERNEL_gather_map_hit, args, places);
    td_launch(lane, TD_KERNEL_complete_map_hits, args, places / TD_MAX_ELEMENTS);
    return lane->error.code;
}

/* Counts the doublets, and shares out room among the events that are within their limits. */
static td_code count_doublets(td_lane *lane, td_event *const *events, int32_t group_count,
                              td_module_map_args *args, td_map_cursor *total)
{
    const size_t count = (size_t)args->hits.event_count;
    td_map_cursor *cursors = NULL;
    TD_HOST_SCRATCH(lane, cursors, count);
    TD_FILLED(lane, args->cursors, 0, count);
    TD_SCRATCH(lane, args->needs, group_count);
    TD_SCRATCH(lane, args->first_run, count * (size_t)args->map.pair_count);
    td_launch(lane, TD_KERNEL_count_map_doublets, args, group_count);
    lane->device->ops->download(lane, cursors, args->cursors, count * sizeof *cursors);
    const td_graph_cost *spent = td_budget_review(lane, &args->budget, events, count);
    if (!spent)
        return lane->error.code;

    for (size_t i = 0; i < count; i++) {
        const td_map_cursor need =
            td_is_over_budget(&args->budget, spent[i]) ? (td_map_cursor){0} : cursors[i];
        cursors[i] = *total;
        total->doublets += need.doublets;
        total->runs += need.runs;
    }
    lane->device->ops->upload(lane, args->cursors, cursors, count * sizeof *cursors);
    return td_budget_check_length(lane, TD_MAX(total->doublets, total->runs));
}

static td_code list_edges(td_lane *lane, td_event *const *events, int32_t doublets, td_module_map_args *args,
                          td_edge_list *edges)
{
    TD_TRY(lane->error.code);
    lane->device->ops->scan(lane, args->is_edge, doublets + 1);
    lane->device->ops->download(lane, &edges->count, args->is_edge + doublets, sizeof edges->count);
    if (!td_budget_review(lane, &args->budget, events, (size_t)args->hits.event_count))
        return lane->error.code;
    edges->source = TD_SCRATCH(lane, args->edge_ends[0], edges->count);
    edges->target = TD_SCRATCH(lane, args->edge_ends[1], edges->count);
    td_launch(lane, TD_KERNEL_write_map_edge, args, doublets);
    return lane->error.code;
}

static td_code build(const void *state, const void *resident, td_lane *lane, td_event *const *events,
                     const td_hit_batch *hits, td_edge_list *edges)
{
    const mapper *self = state;
    const size_t count = (size_t)hits->event_count;
    td_module_map_args args = {*(const td_module_map *)resident, *hits,
                               td_budget_open(lane, self->limits, count)};
    TD_TRY(td_budget_check_length(lane, count * (size_t)args.map.module_count));
    const int32_t group_count = hits->event_count * args.map.module_count;
    TD_TRY(group_hits(self, lane, events, group_count, &args));
    td_map_cursor total = {0};
    TD_TRY(count_doublets(lane, events, group_count, &args, &total));

    for (int i = 0; i < TD_MAP_VALUES; i++)
        TD_SCRATCH(lane, args.values[i], total.doublets);
    TD_SCRATCH(lane, args.ends[0], total.doublets);
    TD_SCRATCH(lane, args.ends[1], total.doublets);
    TD_SCRATCH(lane, args.runs, total.runs);
    TD_FILLED(lane, args.is_edge, 0, total.doublets + 1);
    td_launch(lane, TD_KERNEL_store_map_doublets, &args, group_count);
    td_launch(lane, TD_KERNEL_join_map_doublets, &args, group_count);
    return list_edges(lane, events, (int32_t)total.doublets, &args, edges);
}

const td_graph_builder td_module_map_builder = {"module_map", load, unload, place, evict, build};
