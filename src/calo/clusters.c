#include "src/calo/clusters.h"

#include "src/core/transfer.h"
#include "src/device/sort.h"

enum { HIGH_BYTE = 0x7F }; /* in every byte of an int32_t, it is above any node's number */

/* Turns counts into offsets, of which there is one more, and waits for their total. */
static td_code add_up(td_lane *lane, int32_t *counts, int32_t count, int32_t *total)
{
    TD_TRY(lane->error.code);
    lane->device->ops->fill(lane, counts + count, 0, sizeof *counts);
    lane->device->ops->scan(lane, counts, count + 1);
    const int32_t *last = TD_RECEIVE(lane, counts + count, 1);
    TD_TRY(lane->device->ops->wait(lane));
    *total = *last;
    return TD_OK;
}

/* Lists the "nodes": the cells that are far enough above their noise to seed or grow a cluster. */
static td_code find_nodes(td_lane *lane, td_calo_args *args, int32_t words, int32_t *nodes)
{
    TD_SCRATCH(lane, args->node_bits, words);
    TD_SCRATCH(lane, args->valid_bits, words);
    TD_SCRATCH(lane, args->first_node, words + 1);
    td_launch(lane, TD_KERNEL_classify_cells, args, words);
    TD_TRY(add_up(lane, args->first_node, words, nodes));
    args->node_count = *nodes;
    TD_SCRATCH(lane, args->nodes, *nodes);
    TD_SCRATCH(lane, args->parents, *nodes);
    TD_SCRATCH(lane, args->strengths, *nodes);
    td_launch(lane, TD_KERNEL_list_nodes, args, words);
    return TD_OK;
}

/* Joins neighbouring nodes. Each connected set that has a seed is a cluster. */
static td_code join_nodes(td_lane *lane, td_calo_args *args, int32_t nodes, int32_t *clusters)
{
    TD_SCRATCH(lane, args->roots, nodes);
    TD_FILLED(lane, args->best_strengths, 0, nodes);
    TD_FILLED(lane, args->best_seeds, HIGH_BYTE, nodes);
    TD_SCRATCH(lane, args->numbers, nodes);
    TD_SCRATCH(lane, args->first_found, nodes + 1);
    td_launch(lane, TD_KERNEL_join_cells, args, nodes);
    td_launch(lane, TD_KERNEL_bid_strength, args, nodes);
    td_launch(lane, TD_KERNEL_bid_seed, args, nodes);
    return add_up(lane, args->first_found, nodes, clusters);
}

/* Numbers each event's clusters by their strongest seeds, and labels their cells, with those at their
 * borders. */
static void label_cells(td_lane *lane, td_calo_args *args, int32_t events, int32_t nodes, int32_t clusters)
{
    TD_SCRATCH(lane, args->found_seeds, clusters);
    TD_SCRATCH(lane, args->found_strengths, clusters);
    TD_SCRATCH(lane, args->found_events, clusters);
    TD_SCRATCH(lane, args->seed_phis, clusters);
    td_launch(lane, TD_KERNEL_list_found, args, nodes);
    const td_sort_key keys[] = {
        {args->found_seeds, nodes + 1}, {args->found_strengths}, {args->found_events, events}};
    args->ranked = td_sort_rows(lane, keys, TD_COUNT(keys), clusters, &args->first_cluster);
    td_launch(lane, TD_KERNEL_number_cluster, args, clusters);
    if (TD_FILLED(lane, args->labels, 0xFF, 1 + (int64_t)events * args->geometry.cell_count))
        args->labels++;
    td_launch(lane, TD_KERNEL_claim_cells, args, nodes);
    td_launch(lane, TD_KERNEL_settle_cells, args, nodes);
}

static td_code sum_clusters(td_lane *lane, td_calo_args *args, int32_t words, int32_t clusters)
{
    int32_t runs = 0;
    TD_SCRATCH(lane, args->run_bits, words);
    TD_SCRATCH(lane, args->labelled_bits, words);
    TD_SCRATCH(lane, args->first_run, words + 1);
    td_launch(lane, TD_KERNEL_mark_runs, args, words);
    TD_TRY(add_up(lane, args->first_run, words, &runs));
    TD_SCRATCH(lane, args->run_sums, runs);
    TD_SCRATCH(lane, args->run_clusters, runs);
    TD_SCRATCH(lane, args->runs, runs);
    TD_SCRATCH(lane, args->first_cluster_run, clusters + 1);
    for (int column = 0; column < TD_CLUSTER_COLUMNS; column++)
        TD_SCRATCH(lane, args->columns[column], clusters);
    td_launch(lane, TD_KERNEL_sum_runs, args, words);
    lane->device->ops->group(lane, args->run_clusters, runs, clusters, args->first_cluster_run, args->runs);
    td_launch(lane, TD_KERNEL_sum_cluster, args, clusters);
    return lane->error.code;
}

td_code td_find_topo_clusters(td_lane *lane, td_calo_args *args, int32_t event_count,
                              const int32_t **first_cluster)
{
    args->event_words = TD_CEIL_DIV(args->geometry.cell_count, TD_WORD_CELLS);
    const int32_t words = event_count * args->event_words;
    int32_t nodes = 0, clusters = 0;
    TD_TRY(find_nodes(lane, args, words, &nodes));
    TD_TRY(join_nodes(lane, args, nodes, &clusters));
    label_cells(lane, args, event_count, nodes, clusters);
    *first_cluster = TD_RECEIVE(lane, args->first_cluster, event_count + 1);
    return sum_clusters(lane, args, words, clusters);
}
