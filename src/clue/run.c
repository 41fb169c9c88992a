#include "src/clue/run.h"

#include <math.h>

#include "src/core/transfer.h"

typedef struct {
    int32_t points, cells, blocks;
} batch_size;

/* The ring depends only on the event's own size, and so does the order in which its densities are summed. */
static td_clue_grid grid_for(int32_t points, int32_t first_cell)
{
    enum { NARROWER = 4 }; /* than a square of all the cells, so that one layer of many stays in the cache */
    int32_t cells = 2;
    while (cells < points)
        cells *= 2;
    return (td_clue_grid){first_cell, cells, (int32_t)sqrt(cells) / NARROWER | 1};
}

static td_code lay_out(td_lane *lane, td_clue_args *args, const int32_t *first_point, batch_size *size)
{
    const int32_t events = args->event_count;
    td_clue_grid *grids = NULL;
    int32_t *first_block = NULL;
    TD_HOST_SCRATCH(lane, grids, events);
    if (!TD_HOST_SCRATCH(lane, first_block, events + 1))
        return lane->error.code;
    first_block[0] = 0;
    for (int32_t i = 0; i < events; i++) {
        const int32_t points = first_point[i + 1] - first_point[i];
        grids[i] = grid_for(points, size->cells);
        size->points += points;
        size->cells += grids[i].cell_count;
        first_block[i + 1] = size->blocks += TD_CEIL_DIV(points, TD_CLUE_BLOCK);
    }
    args->first_point = TD_SEND(lane, first_point, events + 1);
    args->first_block = TD_SEND(lane, first_block, events + 1);
    args->grids = TD_SEND(lane, grids, events);
    return lane->error.code;
}

static void take_columns(td_lane *lane, td_clue_columns *columns, int32_t rows)
{
    TD_SCRATCH(lane, columns->x, rows);
    TD_SCRATCH(lane, columns->y, rows);
    TD_SCRATCH(lane, columns->weight, rows);
    TD_SCRATCH(lane, columns->layer, rows);
}

static void fill_grid(td_lane *lane, td_clue_args *args, batch_size size)
{
    const double margin = 1.001; /* for the rounding of a distance, and of td_clue_step */
    const td_clue_cuts *cuts = &args->cuts;
    args->cells_per_length =
        1 / (margin * fmaxf(cuts->density_radius, fmaxf(cuts->seed_distance, cuts->outlier_distance)));
    TD_SCRATCH(lane, args->keys, size.points);
    TD_SCRATCH(lane, args->grouped, size.points);
    TD_SCRATCH(lane, args->first_place, size.cells + 1);
    take_columns(lane, &args->placed, size.points + TD_MAX_ELEMENTS);
    TD_SCRATCH(lane, args->row, size.points + TD_MAX_ELEMENTS);
    td_launch(lane, TD_KERNEL_key_clue_point, args, size.points);
    lane->device->ops->group(lane, args->keys, size.points, size.cells, args->first_place, args->grouped);
    td_launch(lane, TD_KERNEL_place_clue_point, args, size.points);
}

static void find_seeds(td_lane *lane, td_clue_args *args, batch_size size)
{
    TD_FILLED(lane, args->work, 0, args->event_count);
    TD_SCRATCH(lane, args->density, size.points + TD_MAX_ELEMENTS);
    TD_SCRATCH(lane, args->parents, size.points);
    TD_FILLED(lane, args->seeds_before, 0, size.points + 1);
    TD_SCRATCH(lane, args->first_cluster, args->event_count + 1);
    td_launch(lane, TD_KERNEL_price_clue_block, args, size.blocks);
    td_launch(lane, TD_KERNEL_find_clue_densities, args, size.blocks);
    td_launch(lane, TD_KERNEL_link_clue_points, args, size.blocks);
    lane->device->ops->scan(lane, args->seeds_before, size.points + 1);
    td_launch(lane, TD_KERNEL_tally_clue_seeds, args, args->event_count + 1);
}

static void gather_clusters(td_lane *lane, td_clue_args *args, int32_t points)
{
    const int32_t groups = args->cluster_count + 1; /* the last has the points of no cluster */
    TD_SCRATCH(lane, args->labels, points);
    TD_SCRATCH(lane, args->first_member, groups + 1);
    take_columns(lane, &args->clusters, args->cluster_count);
    td_launch(lane, TD_KERNEL_label_clue_point, args, points);
    lane->device->ops->group(lane, args->keys, points, groups, args->first_member, args->grouped);
    td_launch(lane, TD_KERNEL_sum_clue_cluster, args, args->cluster_count);
}

td_code td_find_clue_clusters(td_lane *lane, td_clue_args *args, const int32_t *first_point,
                              td_clue_tally *tally)
{
    batch_size size = {0};
    TD_TRY(lay_out(lane, args, first_point, &size));
    fill_grid(lane, args, size);
    find_seeds(lane, args, size);
    tally->first_cluster = TD_RECEIVE(lane, args->first_cluster, args->event_count + 1);
    tally->work = TD_RECEIVE(lane, args->work, args->event_count);
    TD_TRY(lane->device->ops->wait(lane));
    args->cluster_count = tally->first_cluster[args->event_count];
    gather_clusters(lane, args, size.points);
    return lane->error.code;
}
