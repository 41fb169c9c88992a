/* Joins sorted cells into clusters. Cells that share an edge or a corner belong together.
 *
 * Joining runs, and not single cells, makes the graph small. Its connected components
 * (kernels/graphs/components.h) are the clusters. */
#ifndef TD_KERNELS_CELLS_CLUSTERS_H
#define TD_KERNELS_CELLS_CLUSTERS_H

#include "kernels/cells/args.h"
#include "kernels/vector.h"

TD_INLINE void td_key_cell(const td_cell_args *args, int64_t at)
{
    const int32_t cell = args->order[at];
    args->keys[at] = (uint64_t)args->group[cell] << 32 | TD_CELL_PLACE(args->row[cell], args->column[cell]);
}

TD_INLINE int32_t td_key_row(uint64_t key)
{
    return (int32_t)((uint32_t)key / TD_ROW_STEP) - 1;
}

TD_INLINE int32_t td_key_column(uint64_t key)
{
    return (int32_t)(key % TD_ROW_STEP) - 1;
}

/* Flags a sorted cell that starts a run: it neither repeats the cell before it nor lies next to it. */
TD_INLINE void td_flag_runs(const td_cell_args *args, int64_t at)
{
    args->run_numbers[at] = at == 0 || args->keys[at] > args->keys[at - 1] + 1;
}

/* Records where each run starts; one more item records the end. A cell that starts no run writes to a spare
 * place of its own, which is faster than a branch that cannot be predicted. */
TD_INLINE void td_start_runs(const td_cell_args *args, int64_t item)
{
    const int32_t at = (int32_t)item, run = args->run_numbers[at];
    const int32_t starts = at == args->cell_count ? 1 : args->run_numbers[at + 1] - run;
    args->run_starts[run + ((starts - 1) & (args->run_count + 1 + at - 2 * run))] = at;
}

/* Sums a run's charge, and records its first and last keys. A repeated cell counts once, with its largest
 * charge. */
TD_INLINE void td_measure_run(const td_cell_args *args, int64_t run)
{
    const double least = 1e-60; /* far below any float, so it matters only if no cell has a charge */
    const int32_t begin = args->run_starts[run], end = args->run_starts[run + 1];
    td_run_sums sums = {0, 0};
    for (int32_t at = begin; at < end; at++) {
        float charge = args->charge[args->order[at]];
        while (at + 1 < end && args->keys[at + 1] == args->keys[at]) {
            const float other = args->charge[args->order[++at]];
            charge = other > charge ? other : charge;
        }
        const double weight = (double)charge + least;
        sums.weight += weight;
        sums.moment += weight * td_key_column(args->keys[at]);
    }
    args->run_sums[run] = sums;
    args->run_first[run] = args->keys[begin];
    args->run_last[run] = args->keys[end - 1];
}

/* The first of the runs from `low` up to `high` that ends at or after `key`; or `high`. */
TD_INLINE int32_t td_run_reaching(const td_cell_args *args, int32_t low, int32_t high, uint64_t key)
{
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (args->run_last[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first run in the row before that touches `run`, or else `run` itself. The search takes doubling steps
 * from `run`, so its cost depends on the length of a row, and not on the size of the event. */
TD_INLINE int32_t td_run_before(const td_cell_args *args, int32_t run)
{
    const uint64_t from = args->run_first[run] - TD_ROW_STEP - 1, to = args->run_last[run] - TD_ROW_STEP + 1;
    int32_t high = run, step = 1;
    for (; step <= high && args->run_last[high - step] >= from; step *= 2)
        high -= step;
    const int32_t found = td_run_reaching(args, step <= high ? high - step + 1 : 0, high, from);
    return args->run_first[found] <= to ? found : run;
}

/* The same as td_run_before, for the row after. */
TD_INLINE int32_t td_run_after(const td_cell_args *args, int32_t run)
{
    const uint64_t from = args->run_first[run] + TD_ROW_STEP - 1, to = args->run_last[run] + TD_ROW_STEP + 1;
    int32_t low = run, step = 1;
    for (; low + step < args->run_count && args->run_last[low + step] < from; step *= 2)
        low += step;
    const int32_t found =
        td_run_reaching(args, low + 1, low + step < args->run_count ? low + step : args->run_count, from);
    return found < args->run_count && args->run_first[found] <= to ? found : run;
}

/* Writes a run's two edges: to the first run that it touches in the row before, and in the row after. That is
 * enough, because of two runs that touch, at least one is the first in its row to touch the other. */
TD_INLINE void td_link_run(const td_cell_args *args, int64_t item)
{
    const int32_t run = (int32_t)item, before = td_run_before(args, run);
    args->source[2 * item] = args->source[2 * item + 1] = run;
    args->target[2 * item] = before;
    /* A run in the row after joins this one by its own first edge, unless an earlier run of this row touches
     * it too. */
    const bool may_share =
        run > 0 && args->run_last[run - 1] / TD_ROW_STEP == args->run_first[run] / TD_ROW_STEP;
    args->target[2 * item + 1] = may_share ? td_run_after(args, run) : run;
}

TD_INLINE void td_flag_clusters(const td_cell_args *args, int64_t run)
{
    args->cluster_numbers[run] = args->labels[run] == run;
}

TD_INLINE void td_number_runs(const td_cell_args *args, int64_t run)
{
    args->run_cluster[run] = args->cluster_numbers[args->labels[run]];
}

/* Finds a cluster's charge-weighted centre in space, and its extent. */
TD_INLINE void td_measure_cluster(const td_cell_args *args, int64_t item)
{
    const int32_t begin = args->cluster_offsets[item], end = args->cluster_offsets[item + 1];
    const uint64_t first = args->run_first[args->cluster_runs[begin]];
    double weight = 0, moments[2] = {0, 0};
    int32_t row = 0, low = INT32_MAX, high = 0;
    for (int32_t at = begin; at < end; at++) {
        const int32_t run = args->cluster_runs[at];
        const int32_t from = td_key_column(args->run_first[run]), to = td_key_column(args->run_last[run]);
        row = td_key_row(args->run_first[run]);
        low = from < low ? from : low;
        high = to > high ? to : high;
        weight += args->run_sums[run].weight;
        moments[0] += args->run_sums[run].weight * row;
        moments[1] += args->run_sums[run].moment;
    }
    td_cluster *cluster = &args->clusters[item];
    cluster->group = (int32_t)(first >> 32);
    const td_cell_module *module = &args->modules[cluster->group % args->module_count];
    const float u = module->first[0] + module->pitch[0] * (float)(moments[0] / weight);
    const float v = module->first[1] + module->pitch[1] * (float)(moments[1] / weight);
    for (int i = 0; i < 3; i++)
        cluster->position[i] = module->centre[i] + (u * module->axes[0][i] + v * module->axes[1][i]);
    cluster->length[0] = module->pitch[0] * (float)(row - td_key_row(first) + 1);
    cluster->length[1] = module->pitch[1] * (float)(high - low + 1);
}

/* Writes a sorted cell's cluster, numbered within its event, to the output. */
TD_INLINE void td_name_cell(const td_cell_args *args, int64_t at)
{
    const td_cell_event *event =
        &args->events[(uint32_t)(args->keys[at] >> 32) / (uint32_t)args->module_count];
    args->cell_cluster[args->order[at]] =
        args->run_cluster[args->run_numbers[at + 1] - 1] - event->first_cluster;
}

#endif
