/* Runs the clusterer on a batch. It sorts the cells, finds "runs" of adjacent cells in one row, joins runs
 * that touch into clusters, and makes hits from those. A "group" is one module of one event. */
#include <inttypes.h>
#include <string.h>

#include "src/cells/clusterer.h"
#include "src/cells/sort.h"
#include "src/core/transfer.h"
#include "src/device/sort.h"
#include "src/graphs/components.h"

/* An event may try this many pairs of strip clusters, plus so many for each cell. That keeps its time linear
 * in its cells, and the hits of a batch within 32 bits. */
enum { FREE_STRIP_PAIRS = 1 << 20, STRIP_PAIRS_PER_CELL = 16 };
const td_tensor_spec td_cell_outputs[TD_CELL_OUTPUTS] = {
    TD_HIT_COLUMN_SPECS(false, TD_NO_TYPE),
    [TD_HIT_CLUSTERS] = {"hit_clusters", TD_INT32, 2, {TD_DIM('N'), 2}},
    [TD_CELL_CLUSTER] = {"cell_cluster", TD_INT32, 1, {TD_DIM('C')}},
};

/* Turns `count` flags or sizes into offsets, and puts their total after them. */
static void add_up(td_lane *lane, int32_t *values, int32_t count)
{
    if (lane->error.code)
        return;
    lane->device->ops->fill(lane, values + count, 0, sizeof *values);
    lane->device->ops->scan(lane, values, count + 1);
}

/* Does add_up, and waits for the total. */
static td_code count_up(td_lane *lane, int32_t *values, int32_t count, int32_t *sum)
{
    add_up(lane, values, count);
    TD_TRY(lane->error.code);
    lane->device->ops->download(lane, sum, values + count, sizeof *sum);
    return lane->device->ops->wait(lane);
}

static td_code sort_cells(const td_clusterer *clusterer, td_lane *lane, size_t count, td_cell_args *args)
{
    const int32_t groups = (int32_t)count * args->module_count, *offsets = NULL;
    TD_SCRATCH(lane, args->keys, args->cell_count);
    if (lane->device->is_cpu)
        return td_sort_cells_on_host(lane, groups, args);
    const td_sort_key keys[] = {
        {args->column, clusterer->size[1]}, {args->row, clusterer->size[0]}, {args->group, groups}};
    args->order = td_sort_rows(lane, keys, TD_COUNT(keys), args->cell_count, &offsets);
    td_launch(lane, TD_KERNEL_key_cell, args, args->cell_count);
    return lane->error.code;
}

static td_code find_runs(td_lane *lane, td_cell_args *args)
{
    const int32_t cells = args->cell_count;
    TD_SCRATCH(lane, args->run_numbers, cells + 1);
    TD_SCRATCH(lane, args->run_starts, cells + 2);
    td_launch(lane, TD_KERNEL_flag_runs, args, cells);
    TD_TRY(count_up(lane, args->run_numbers, cells, &args->run_count));
    TD_SCRATCH(lane, args->run_first, args->run_count);
    TD_SCRATCH(lane, args->run_last, args->run_count);
    TD_SCRATCH(lane, args->run_sums, args->run_count);
    td_launch(lane, TD_KERNEL_start_runs, args, cells + 1);
    td_launch(lane, TD_KERNEL_measure_run, args, args->run_count);
    return lane->error.code;
}

static td_code find_clusters(td_lane *lane, td_cell_args *args)
{
    const int32_t runs = args->run_count;
    TD_SCRATCH(lane, args->source, 2 * runs);
    TD_SCRATCH(lane, args->target, 2 * runs);
    td_launch(lane, TD_KERNEL_link_run, args, runs);
    args->labels = td_find_components(
        lane, (td_component_args){.source = args->source, .target = args->target}, runs, 2 * runs);
    TD_SCRATCH(lane, args->cluster_numbers, runs + 1);
    td_launch(lane, TD_KERNEL_flag_clusters, args, runs);
    TD_TRY(count_up(lane, args->cluster_numbers, runs, &args->cluster_count));

    const int32_t keys = TD_MAX(args->cluster_count, 1);
    TD_SCRATCH(lane, args->run_cluster, runs);
    TD_SCRATCH(lane, args->cluster_runs, runs);
    TD_SCRATCH(lane, args->cluster_offsets, keys + 1);
    TD_SCRATCH(lane, args->clusters, args->cluster_count);
    td_launch(lane, TD_KERNEL_number_runs, args, runs);
    lane->device->ops->group(lane, args->run_cluster, runs, keys, args->cluster_offsets, args->cluster_runs);
    td_launch(lane, TD_KERNEL_measure_cluster, args, args->cluster_count);
    return lane->error.code;
}

/* Makes the hits from the clusters. `tallies` is the host's copy of `args->events`, and gets each event's
 * first hit. */
static td_code make_points(const td_clusterer *clusterer, td_lane *lane, td_cell_event *tallies, size_t count,
                           td_cell_args *args)
{
    args->events = TD_SEND(lane, tallies, count + 1);
    TD_SCRATCH(lane, args->hit_offsets, args->cluster_count + 1);
    if (clusterer->has_stereo)
        td_launch(lane, TD_KERNEL_count_strip_pairs, args, args->cluster_count);
    td_launch(lane, TD_KERNEL_count_points, args, args->cluster_count);
    add_up(lane, args->hit_offsets, args->cluster_count);
    td_launch(lane, TD_KERNEL_tally_points, args, (int64_t)count + 1);
    lane->device->ops->download(lane, tallies, args->events, (count + 1) * sizeof *tallies);
    TD_TRY(lane->device->ops->wait(lane));

    const int64_t hits = tallies[count].first_hit;
    for (int i = 0; i < TD_MADE_FLOATS; i++)
        TD_SCRATCH(lane, args->floats[i], hits);
    for (int i = 0; i < TD_MADE_IDS; i++)
        TD_SCRATCH(lane, args->ids[i], hits);
    TD_SCRATCH(lane, args->hit_clusters, 2 * hits);
    TD_SCRATCH(lane, args->cell_cluster, args->cell_count);
    TD_FILLED(lane, args->strays, 0, 1);
    td_launch(lane, TD_KERNEL_write_points, args, args->cluster_count);
    td_launch(lane, TD_KERNEL_name_cell, args, args->cell_count);
    return lane->error.code;
}

static const void *hit_column(const td_made_hits *made, size_t event, int slot)
{
    const td_hit_batch *hits = &made->batch;
    const int64_t first = made->tallies[event].first_hit;
    const void *columns[TD_MADE_COLUMNS] = {hits->x + first,
                                            hits->y + first,
                                            hits->z + first,
                                            hits->volume_id + first,
                                            hits->layer_id + first,
                                            made->module_id + first,
                                            hits->cluster_width + first,
                                            hits->var_r + first,
                                            hits->var_z + first};
    return columns[slot];
}

static void fetch_hits(const td_clusterer *clusterer, td_lane *lane, td_event *event, size_t number,
                       const td_cell_args *args, const td_made_hits *made, int64_t first_cell)
{
    const td_cell_event *tally = &made->tallies[number];
    if (tally->strip_pairs > tally->max_strip_pairs) {
        td_error_set(&event->error, TD_RESOURCE_EXHAUSTED,
                     "the event's strip modules are so crowded that they have %" PRIu64
                     " pairs of clusters, but the limit for its number of cells is %" PRIu64,
                     tally->strip_pairs, tally->max_strip_pairs);
        return;
    }
    const int64_t first = tally[0].first_hit, hits = tally[1].first_hit - first;
    for (int slot = 0; slot < TD_MADE_COLUMNS; slot++) {
        const void *column = hit_column(made, number, slot);
        td_fetch_output(lane, event, &td_cell_outputs[slot], column, hits);
        if (clusterer->host_reads[slot])
            td_insist_on_output(lane, event, (size_t)slot, column);
    }
    td_fetch_output(lane, event, &td_cell_outputs[TD_HIT_CLUSTERS], args->hit_clusters + 2 * first, hits);
    td_fetch_output(lane, event, &td_cell_outputs[TD_CELL_CLUSTER], args->cell_cluster + first_cell,
                    td_cell_count(event));
}

static td_code describe_batch(td_lane *lane, const td_cell_args *args, const td_cell_event *tallies,
                              size_t count, td_hit_batch *hits)
{
    td_hit_event *described = NULL;
    if (!TD_HOST_SCRATCH(lane, described, count + 1))
        return lane->error.code;
    for (size_t i = 0; i <= count; i++) {
        const int32_t first = tallies[i].first_hit;
        described[i] = (td_hit_event){first, first, first, first};
        memcpy(described[i].beam, tallies[i].beam, sizeof described[i].beam);
    }
    *hits = (td_hit_batch){.events = TD_SEND(lane, described, count + 1),
                           .event_count = (int32_t)count,
                           .hit_count = tallies[count].first_hit,
                           .x = args->floats[0],
                           .y = args->floats[1],
                           .z = args->floats[2],
                           .cluster_width = args->floats[3],
                           .var_r = args->floats[4],
                           .var_z = args->floats[5],
                           .volume_id = args->ids[0],
                           .layer_id = args->ids[1]};
    return lane->error.code;
}

td_code td_clusterer_run(const td_clusterer *clusterer, const void *placed, td_lane *lane,
                         td_event *const *events, const float *beams, size_t count, td_made_hits *made)
{
    td_cell_args args = {placed, clusterer->table->count, clusterer->errors_from_width,
                         clusterer->strip_angle};
    td_cell_event *tallies = NULL;
    if (!TD_HOST_SCRATCH(lane, tallies, count + 1))
        return lane->error.code;
    memset(tallies, 0, (count + 1) * sizeof *tallies);
    for (size_t i = 0; i < count; i++) {
        memcpy(tallies[i].beam, beams + 3 * i, sizeof tallies[i].beam);
        tallies[i].max_strip_pairs =
            FREE_STRIP_PAIRS + STRIP_PAIRS_PER_CELL * (uint64_t)td_cell_count(events[i]);
    }
    TD_TRY(td_send_cells(clusterer->table, clusterer->modules, lane, events, count, &args));
    TD_TRY(sort_cells(clusterer, lane, count, &args));
    TD_TRY(find_runs(lane, &args));
    TD_TRY(find_clusters(lane, &args));
    TD_TRY(make_points(clusterer, lane, tallies, count, &args));
    *made = (td_made_hits){.module_id = args.ids[2], .tallies = tallies};
    TD_TRY(describe_batch(lane, &args, tallies, count, &made->batch));
    int64_t first_cell = 0;
    for (size_t i = 0; i < count; i++) {
        if (events[i]->error.code)
            continue;
        fetch_hits(clusterer, lane, events[i], i, &args, made, first_cell);
        first_cell += td_cell_count(events[i]);
    }
    lane->device->ops->download(lane, &made->strays, args.strays, sizeof made->strays);
    return lane->device->ops->wait(lane);
}

td_code td_clusterer_fetch_rest(td_lane *lane, td_event *const *events, const td_made_hits *made)
{
    for (size_t i = 0; i < (size_t)made->batch.event_count; i++)
        for (int slot = 0; !events[i]->error.code && slot < TD_MADE_COLUMNS; slot++)
            td_insist_on_output(lane, events[i], (size_t)slot, hit_column(made, i, slot));
    return lane->device->ops->wait(lane);
}
