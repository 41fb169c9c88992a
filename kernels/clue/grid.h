/* Sorts points into square cells as wide as the longest search, so that each need try only the nine around
 * it.
 *
 * Coordinates and layers have no bounds, so the cells are wound round a ring that has about one for each
 * point. The next cell in x is the next on the ring, and the next in y is a stride further. Distant points
 * may so share a cell, which costs a comparison and changes no answer. */
#ifndef TD_KERNELS_CLUE_GRID_H
#define TD_KERNELS_CLUE_GRID_H

#include "kernels/clue/args.h"
#include "kernels/ranges.h"

/* The low bits of a cell's number along one axis. Beyond 2^40 cells, all are the last. */
TD_INLINE uint32_t td_clue_step(const td_clue_args *args, float value)
{
    const double most = 0x1p40, step = (double)value * args->cells_per_length;
    return (uint32_t)(int64_t)(most + (step < -most ? -most : step > most ? most : step));
}

/* The cell of a point on its event's ring. */
TD_INLINE int32_t td_clue_cell(const td_clue_args *args, const td_clue_grid *grid,
                               const td_clue_columns *points, int64_t at)
{
    const uint32_t golden = 0x9E3779B9U; /* 2^32 over the golden ratio, which spreads the layers evenly */
    const uint32_t cells = (uint32_t)grid->cell_count;
    const uint32_t origin = (uint32_t)((uint64_t)((uint32_t)points->layer[at] * golden) * cells >> 32);
    const uint32_t x = td_clue_step(args, points->x[at]), y = td_clue_step(args, points->y[at]);
    return (int32_t)((origin + y * (uint32_t)grid->stride + x) & (cells - 1));
}

TD_INLINE int32_t td_clue_event(const td_clue_args *args, int64_t row_or_place)
{
    return td_range_of(args->first_point, args->event_count, (int32_t)row_or_place);
}

TD_INLINE void td_key_clue_point(const td_clue_args *args, int64_t row)
{
    const td_clue_grid *grid = &args->grids[td_clue_event(args, row)];
    args->keys[row] = grid->first_cell + td_clue_cell(args, grid, &args->points, row);
}

TD_INLINE void td_place_clue_point(const td_clue_args *args, int64_t place)
{
    const int32_t row = args->grouped[place];
    args->placed.x[place] = args->points.x[row];
    args->placed.y[place] = args->points.y[row];
    args->placed.weight[place] = args->points.weight[row];
    args->placed.layer[place] = args->points.layer[row];
    args->row[place] = (float)(row - args->first_point[td_clue_event(args, place)]);
}

/* Consecutive places of one event. */
typedef struct {
    int32_t event, begin, end;
} td_clue_span;

/* At most `count` places of a span, from `begin`. */
TD_INLINE td_clue_span td_clue_part(td_clue_span span, int32_t begin, int32_t count)
{
    const td_clue_span part = {span.event, begin, begin + count < span.end ? begin + count : span.end};
    return part;
}

TD_INLINE td_clue_span td_clue_block(const td_clue_args *args, int64_t block)
{
    const int32_t event = td_range_of(args->first_block, args->event_count, (int32_t)block);
    const td_clue_span all = {event, args->first_point[event], args->first_point[event + 1]};
    return td_clue_part(all, all.begin + ((int32_t)block - args->first_block[event]) * TD_CLUE_BLOCK,
                        TD_CLUE_BLOCK);
}

/* A walk over the places that may be near those of a span. They lie in three runs of cells, a stride apart,
 * and each run may lap either end of the ring. It meets each place once, in rising order. */
typedef struct {
    td_clue_grid grid;
    int32_t low, high; /* the middle run's first cell, and the one after its last */
    int32_t runs_done;
    int32_t begin, end; /* the places of the current run */
} td_clue_walk;

enum { TD_CLUE_RUNS = 9 };

TD_INLINE td_clue_walk td_start_clue_walk(const td_clue_args *args, td_clue_span span)
{
    const td_clue_grid grid = args->grids[span.event];
    const int32_t first = td_clue_cell(args, &grid, &args->placed, span.begin),
                  last = td_clue_cell(args, &grid, &args->placed, span.end - 1);
    const td_clue_walk walk = {grid, first - 1, last + 2, 0, 0, 0};
    return walk;
}

/* Moves to the next run, or returns false. */
TD_INLINE bool td_next_clue_run(const td_clue_args *args, td_clue_walk *walk)
{
    const int32_t cells = walk->grid.cell_count, *first_place = args->first_place + walk->grid.first_cell;
    while (walk->runs_done < TD_CLUE_RUNS) {
        const int32_t run = walk->runs_done++,
                      shift = (run / 3 - 1) * cells + (run % 3 - 1) * walk->grid.stride;
        const int32_t low = walk->low + shift, high = walk->high + shift;
        if (high <= 0 || low >= cells)
            continue;
        const int32_t begin = first_place[low > 0 ? low : 0];
        walk->begin = begin > walk->end ? begin : walk->end;
        walk->end = first_place[high < cells ? high : cells];
        return true;
    }
    return false;
}

/* Counts the comparisons of a block before any is made, so that a crowded event is refused at once. The count
 * is the same on every device, though narrower vectors make fewer. */
TD_INLINE void td_price_clue_block(const td_clue_args *args, int64_t block)
{
    const td_clue_span span = td_clue_block(args, block);
    uint64_t others = 0;
    for (td_clue_walk walk = td_start_clue_walk(args, span); td_next_clue_run(args, &walk);)
        others += (uint64_t)(walk.end - walk.begin);
    td_atomic_add64(&args->work[span.event], others * (uint64_t)(span.end - span.begin));
}

#endif
