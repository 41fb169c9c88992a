/* Scales the points of an embedding to unit length, and sorts them into a grid, so that the search in
 * neighbours.h need try only the nearby ones. */
#ifndef TD_KERNELS_GRAPHS_GRID_H
#define TD_KERNELS_GRAPHS_GRID_H

#include "kernels/graphs/budget.h"
#include "kernels/graphs/neighbour_args.h"
#include "kernels/hit_lookup.h"

/* The grid cell along one axis that holds `value`. It never falls as `value` rises, so a range of values maps
 * to a range of cells. */
TD_INLINE int32_t td_grid_step(const td_neighbour_settings *settings, int axis, float value)
{
    const float sides = (float)settings->sides[axis], step = (value + 1) * (0.5F * sides);
    return step >= sides ? settings->sides[axis] - 1 : step > 0 ? (int32_t)step : 0;
}

TD_INLINE int32_t td_grid_cell(const td_neighbour_settings *settings, int32_t i, int32_t j, int32_t k)
{
    return (i * settings->sides[1] + j) * settings->sides[2] + k;
}

TD_INLINE float td_grid_coordinate(const td_neighbour_settings *settings, const float *point, int axis)
{
    return axis < settings->dimensions ? point[axis] : 0;
}

/* The point at which other hits find a node. */
TD_INLINE float *td_point_to_find(const td_neighbour_args *args, int64_t node)
{
    return args->points + node * args->stride + (args->settings.two_heads ? args->settings.dimensions : 0);
}

/* Scales a point as PyTorch's normalize does, with the same least divisor. Returns false if its length is not
 * finite. */
TD_INLINE bool td_make_unit_length(float *point, int dimensions)
{
    float squares = 0;
    for (int i = 0; i < dimensions; i++)
        squares += point[i] * point[i];
    const float length = sqrtf(squares), least = 1e-12F;
    for (int i = 0; i < dimensions; i++)
        point[i] /= length > least ? length : least;
    return squares < INFINITY;
}

/* Scales a node's points, and finds its grid cell. */
TD_INLINE void td_find_grid_cell(const td_neighbour_args *args, int64_t node)
{
    const td_neighbour_settings *settings = &args->settings;
    const int32_t event = td_event_of_row(&args->hits, args->row[node]);
    for (int64_t head = 0; head <= (int)settings->two_heads; head++)
        if (!td_make_unit_length(args->points + node * args->stride + head * settings->dimensions,
                                 settings->dimensions))
            td_atomic_min(&args->overflowed[event], args->row[node]);
    int32_t steps[TD_GRID_AXES];
    for (int axis = 0; axis < TD_GRID_AXES; axis++)
        steps[axis] =
            td_grid_step(settings, axis, td_grid_coordinate(settings, td_point_to_find(args, node), axis));
    args->cell[node] = event * args->cell_count + td_grid_cell(settings, steps[0], steps[1], steps[2]);
}

/* Copies the position of one entry of `grouped`. */
TD_INLINE void td_gather_grid_position(const td_neighbour_args *args, int64_t at)
{
    const int32_t row = args->row[args->grouped[at]];
    args->position[0][at] = args->hits.x[row];
    args->position[1][at] = args->hits.y[row];
    args->position[2][at] = args->hits.z[row];
}

/* How many of the entries of `grouped` from `begin` up to `end` come before entry `own`, in order of x, y and
 * z. */
TD_INLINE int32_t td_rank_by_position(const td_neighbour_args *args, int32_t own, int32_t begin, int32_t end)
{
    int32_t rank = 0;
    for (int32_t at = begin; at < end; at += TD_ELEMENTS) {
        td_mask before = td_first_elements(own - at);
        for (int axis = 2; axis >= 0; axis--) {
            const td_vf other = td_load_padded(args->position[axis] + at, end - at),
                        value = td_splat(args->position[axis][own]);
            before = td_less(other, value) | (td_less_equal(other, value) & before);
        }
        rank += td_count_bits(td_mask_bits(before & td_first_elements(end - at)));
    }
    return rank;
}

/* Moves a bill to `event`, and pays it first if it was another's. Returns whether that event is within its
 * limits; `within` is the answer from before, for when the event is the same. */
TD_INLINE bool td_bill_event(const td_neighbour_args *args, td_bill *bill, int32_t event, bool within)
{
    if (bill->spent == &args->budget.spent[event])
        return within;
    if (bill->spent)
        td_pay(bill);
    *bill = td_open_bill(&args->budget, event);
    return td_pay(bill);
}

/* Copies each point to its place. Within a grid cell, places go by the hits' positions, so the order of the
 * rows does not matter. An item is TD_POINTS_PER_ITEM entries of `grouped`. */
TD_INLINE void td_sort_grid_cell(const td_neighbour_args *args, int64_t item, void *unused)
{
    (void)unused;
    const int32_t first = (int32_t)item * TD_POINTS_PER_ITEM, dimensions = args->settings.dimensions;
    td_bill bill = {args->budget.limit, NULL, {0, 0}};
    bool within = false;
    for (int32_t at = first; at < first + TD_POINTS_PER_ITEM && at < args->node_count; at++) {
        const int32_t node = args->grouped[at], cell = args->cell[node];
        const int32_t begin = args->first_place[cell], end = args->first_place[cell + 1];
        within = td_bill_event(args, &bill, cell / args->cell_count, within) &&
                 td_charge(&bill, (uint64_t)(end - begin));
        if (!within)
            continue;
        const int32_t place = begin + td_rank_by_position(args, at, begin, end);
        if (!td_is_leader())
            continue;
        args->node[place] = node;
        for (int i = 0; i < dimensions; i++)
            args->columns[i * args->column_stride + place] = td_point_to_find(args, node)[i];
        memcpy(&args->columns[dimensions * args->column_stride + place], &args->row[node], sizeof(int32_t));
    }
    td_pay(&bill);
}

#endif
