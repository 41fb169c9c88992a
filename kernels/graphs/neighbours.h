/* Joins each point of an embedding to its nearest neighbours within a radius. The search is exact. Of two
 * points at the same distance, the one at the earlier place counts as nearer. */
#ifndef TD_KERNELS_GRAPHS_NEIGHBOURS_H
#define TD_KERNELS_GRAPHS_NEIGHBOURS_H

#include "kernels/graphs/grid.h"

/* The search from one point. */
typedef struct {
    const float *point;
    int32_t row;
    float bound; /* a candidate's squared distance must be below this */
    int32_t count;
    td_candidate_scratch *candidates;
} td_query;

TD_INLINE int32_t td_count_nearer(const td_query *query, td_vf bound)
{
    int32_t count = 0;
    for (int32_t at = 0; at < query->count; at += TD_ELEMENTS)
        count += td_count_bits(td_mask_bits(td_less(td_load(query->candidates->distance + at), bound)));
    return count;
}

/* Drops all but the nearest `wanted` candidates, keeping their order, and lowers the query's bound to match.
 * There must be at least that many. */
TD_INLINE void td_keep_nearest(td_query *query, int32_t wanted)
{
    td_candidate_scratch *list = query->candidates;
    td_store(list->distance + query->count, td_splat(INFINITY));
    td_sync_elements();
    /* Finds, bit by bit, the greatest bound that has fewer than `wanted` below it. Positive floats sort as
     * their bits do. */
    td_vi bound = td_to_bits(td_splat(0));
    int32_t nearer = 0;
    for (int32_t bit = 1 << 30; bit; bit >>= 1) {
        const int32_t count = td_count_nearer(query, td_from_bits(bound | bit));
        bound |= count < wanted ? bit : 0;
        nearer = count < wanted ? count : nearer;
    }
    query->bound = td_own(td_from_bits(bound));

    int32_t kept = 0, ties = wanted - nearer;
    for (int32_t at = 0; at < query->count; at += TD_ELEMENTS) {
        const td_vf distance = td_load(list->distance + at), row = td_load(list->row + at);
        uint32_t bits = td_mask_bits(td_less(distance, td_from_bits(bound)));
        uint32_t tied = td_mask_bits(td_less_equal(distance, td_from_bits(bound))) & ~bits;
        for (; tied && ties > 0; ties--)
            bits |= 1U << td_take_element(&tied);
        td_sync_elements(); /* every element has read what is now written over */
        td_compress(list->distance + kept, distance, bits);
        td_compress(list->row + kept, row, bits);
        kept += td_count_bits(bits);
    }
    query->count = kept;
}

/* Adds the points at places `at` up to `end` that are within the query's bound, apart from its own hit. */
TD_INLINE void td_scan_places(const td_neighbour_args *args, td_query *query, int32_t at, int32_t end)
{
    const int32_t wanted = args->settings.neighbours, dimensions = args->settings.dimensions;
    enum { SPARE = 64 }; /* so that td_keep_nearest runs seldom, even if few neighbours are wanted */
    const int32_t room =
        2 * wanted + SPARE < TD_MAX_CANDIDATES ? 2 * wanted + SPARE : (int32_t)TD_MAX_CANDIDATES;
    for (; at < end; at += TD_ELEMENTS) {
        const float *column = args->columns + at;
        td_vf distance = td_splat(0);
        for (int i = 0; i < dimensions; i++, column += args->column_stride) {
            const td_vf step = td_load_padded(column, end - at) - query->point[i];
            distance += step * step;
        }
        const td_vf row = td_load_padded(column, end - at);
        const uint32_t bits =
            td_mask_bits(td_less(distance, td_splat(query->bound)) & td_first_elements(end - at)) &
            ~td_mask_bits(td_equal(td_to_bits(row), query->row));
        td_compress(query->candidates->distance + query->count, distance, bits);
        td_compress(query->candidates->row + query->count, row, bits);
        query->count += td_count_bits(bits);
        if (query->count >= room)
            td_keep_nearest(query, wanted);
    }
}

/* Searches the grid cells within the radius. The rest cannot hold a neighbour, since a distance is no less
 * than its part along any axis. Cells along the last axis lie side by side, and are searched as one. Returns
 * false once the event is over its limit. */
TD_INLINE bool td_scan_grid(const td_neighbour_args *args, const int32_t *first_place, td_query *query,
                            td_bill *bill)
{
    enum { DIMENSIONS_PER_WORK = 8 };
    const td_neighbour_settings *settings = &args->settings;
    const float relative_rounding = 1.0001F, absolute_rounding = 1e-6F;
    const float reach = settings->radius * relative_rounding + absolute_rounding;
    const uint64_t weight = (uint64_t)(settings->dimensions + DIMENSIONS_PER_WORK - 1) / DIMENSIONS_PER_WORK;
    int32_t low[TD_GRID_AXES], high[TD_GRID_AXES];
    TD_UNROLL for (int axis = 0; axis < TD_GRID_AXES; axis++)
    {
        low[axis] = td_grid_step(settings, axis, td_grid_coordinate(settings, query->point, axis) - reach);
        high[axis] = td_grid_step(settings, axis, td_grid_coordinate(settings, query->point, axis) + reach);
    }
    for (int32_t i = low[0]; i <= high[0]; i++) {
        for (int32_t j = low[1]; j <= high[1]; j++) {
            const int32_t begin = first_place[td_grid_cell(settings, i, j, low[2])];
            const int32_t end = first_place[td_grid_cell(settings, i, j, high[2]) + 1];
            if (!td_charge(bill, weight * (uint64_t)(end - begin + TD_RUN_WORK)))
                return false;
            td_scan_places(args, query, begin, end);
        }
    }
    return true;
}

/* Appends an edge to each candidate. If there is no room, the edges are only counted. */
TD_INLINE void td_write_neighbours(const td_neighbour_args *args, const td_query *query)
{
    const int32_t first = query->count > 0 ? td_reserve(args->edge_count, (uint64_t)query->count) : 0;
    if (first > args->edge_capacity - query->count)
        return;
    td_sync_elements();
    for (int32_t at = 0; at < query->count; at += TD_ELEMENTS) {
        td_store_first(args->ends[0] + first + at, td_splat_index(query->row), query->count - at);
        td_store_first(args->ends[1] + first + at, td_load(query->candidates->row + at), query->count - at);
    }
}

/* An item searches from TD_POINTS_PER_ITEM places. */
TD_INLINE void td_find_neighbours(const td_neighbour_args *args, int64_t item, td_candidate_scratch *scratch)
{
    const int32_t first = (int32_t)item * TD_POINTS_PER_ITEM;
    td_bill bill = {args->budget.limit, NULL, {0, 0}};
    bool within = false;
    for (int32_t place = first; place < first + TD_POINTS_PER_ITEM && place < args->node_count; place++) {
        const int32_t event = args->cell[args->grouped[place]] / args->cell_count;
        within = td_bill_event(args, &bill, event, within);
        if (!within)
            continue;
        const int64_t node = args->node[place];
        td_query query = {args->points + node * args->stride, args->row[node],
                          args->settings.radius * args->settings.radius, 0, scratch};
        td_sync_elements(); /* every element has finished with the last point's candidates */
        within = td_scan_grid(args, args->first_place + (int64_t)event * args->cell_count, &query, &bill);
        if (!within)
            continue;
        if (query.count > args->settings.neighbours)
            td_keep_nearest(&query, args->settings.neighbours);
        bill.unpaid.pairs += (uint64_t)query.count;
        td_write_neighbours(args, &query);
    }
    td_pay(&bill);
}

/* Orders two rows by distance from the origin, and then by x, y, z and row. So a pair that is found from both
 * ends gives the same edge twice. */
TD_INLINE bool td_is_further_out(const td_hit_batch *hits, int32_t a, int32_t b)
{
    const float xa = hits->x[a], ya = hits->y[a], za = hits->z[a];
    const float xb = hits->x[b], yb = hits->y[b], zb = hits->z[b];
    const float da = xa * xa + ya * ya + za * za, db = xb * xb + yb * yb + zb * zb;
    if (da != db)
        return da > db;
    return xa != xb ? xa > xb : ya != yb ? ya > yb : za != zb ? za > zb : a > b;
}

/* Turns an edge to point away from the origin. */
TD_INLINE void td_point_outward(const td_neighbour_args *args, int64_t edge)
{
    const int32_t from = td_index_at(args->ends[0], edge), to = td_index_at(args->ends[1], edge);
    const bool turn = td_is_further_out(&args->hits, from, to);
    const int32_t source = turn ? to : from, target = turn ? from : to;
    memcpy(&args->ends[0][edge], &source, sizeof source);
    memcpy(&args->ends[1][edge], &target, sizeof target);
}

#endif
