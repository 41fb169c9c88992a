/* Builds a graph from a module map.
 *
 * For each pair of modules, it finds the doublets that pass the pair's cuts: once to count them, and once to
 * store them. Those cuts are the loosest of any triplet that has the pair, so they reject nothing that a
 * triplet could accept. Each triplet of modules then joins the doublets of its two pairs, and marks as edges
 * those that pass its own cuts.
 *
 * An item is a group, which is one module of one event, unless a kernel says otherwise. */
#ifndef TD_KERNELS_GRAPHS_MODULE_MAP_H
#define TD_KERNELS_GRAPHS_MODULE_MAP_H

#include "kernels/graphs/budget.h"
#include "kernels/graphs/module_map_cuts.h"

/* A group's hits, and the pairs that start at its module. */
typedef struct {
    int32_t event, first_pair, last_pair;
    int32_t first_hit, hit_count;
    const int32_t *first_hits; /* where each of the event's modules starts */
    int32_t *first_run;        /* the event's part of td_module_map_args.first_run */
} td_map_group;

/* Charges work, and adds it to the group's `own`. One warp does all of a group's work, so a group that takes
 * too much puts its event over the limit. Returns false once the event is over. */
TD_INLINE bool td_charge_group(td_bill *bill, uint64_t *own, uint64_t work)
{
    *own += work;
    const bool is_crowded = *own > TD_FREE_MODULE_WORK && *own > bill->limit.work / TD_MODULE_WORK_SHARE;
    return td_charge(bill, is_crowded ? work + bill->limit.work : work);
}

TD_INLINE td_map_group td_map_group_at(const td_module_map_args *args, int64_t group)
{
    const td_module_map *map = &args->map;
    const int32_t event = (int32_t)group / map->module_count, module = (int32_t)group % map->module_count;
    const td_map_group found = {event,
                                map->first_pair[module],
                                map->first_pair[module + 1],
                                args->first_hit[group],
                                args->first_hit[group + 1] - args->first_hit[group],
                                args->first_hit + (group - module),
                                args->first_run + (int64_t)event * map->pair_count};
    return found;
}

/* Copies a hit's position to its place in the order of groups. Items beyond the last hit write the
 * padding. */
TD_INLINE void td_gather_map_hit(const td_module_map_args *args, int64_t at)
{
    const int32_t row = at < args->hits.hit_count ? args->row[at] : -1;
    args->coordinates[TD_MAP_X][at] = row < 0 ? 0 : args->hits.x[row];
    args->coordinates[TD_MAP_Y][at] = row < 0 ? 0 : args->hits.y[row];
    args->coordinates[TD_MAP_Z][at] = row < 0 ? 0 : args->hits.z[row];
}

/* Adds r, phi and eta. An item is TD_MAX_ELEMENTS places. */
TD_INLINE void td_complete_map_hits(const td_module_map_args *args, int64_t item, void *unused)
{
    (void)unused;
    for (int64_t at = item * TD_MAX_ELEMENTS; at < (item + 1) * TD_MAX_ELEMENTS; at += TD_ELEMENTS) {
        td_vf hit[TD_MAP_COORDINATES];
        for (int i = TD_MAP_X; i <= TD_MAP_Z; i++)
            hit[i] = td_load(args->coordinates[i] + at);
        td_map_complete_hit(hit);
        for (int i = TD_MAP_R; i <= TD_MAP_ETA; i++)
            td_store(args->coordinates[i] + at, hit[i]);
    }
}

/* Counts the doublets from `hit` to the hits `begin` up to `end` that pass `cuts`. With `store`, it also
 * writes them from `place` on. */
TD_INLINE int32_t td_map_scan(const td_module_map_args *args, const td_map_range *cuts, int32_t hit,
                              int32_t begin, int32_t end, bool store, int32_t place)
{
    td_vf a[TD_MAP_COORDINATES], b[TD_MAP_COORDINATES], values[TD_MAP_VALUES];
    TD_UNROLL for (int i = 0; i < TD_MAP_COORDINATES; i++) a[i] = td_splat(args->coordinates[i][hit]);
    int32_t count = 0;
    for (int32_t at = begin; at < end; at += TD_ELEMENTS) {
        TD_UNROLL for (int i = 0; i < TD_MAP_COORDINATES; i++) b[i] = td_load(args->coordinates[i] + at);
        td_map_doublet(a, b, values);
        const td_vi others = td_element_index() + at;
        const uint32_t bits =
            td_mask_bits(td_map_doublet_passes(cuts, values) & td_first_elements(end - at)) &
            ~td_mask_bits(td_equal(others, hit));
        if (store) {
            TD_UNROLL for (int i = 0; i < TD_MAP_VALUES; i++)
                td_compress(args->values[i] + place + count, values[i], bits);
            td_compress(args->ends[0] + place + count, td_splat_index(hit), bits);
            td_compress(args->ends[1] + place + count, td_from_bits(others), bits);
        }
        count += td_count_bits(bits);
    }
    return count;
}

/* Counts the room that a group's doublets and runs need. */
TD_INLINE void td_count_map_doublets(const td_module_map_args *args, int64_t item, void *unused)
{
    (void)unused;
    const td_map_group group = td_map_group_at(args, item);
    td_bill bill = td_open_bill(&args->budget, group.event);
    if (group.hit_count == 0 || !td_pay(&bill))
        return;
    td_map_cursor need = {0, 0};
    uint64_t own = 0;
    for (int32_t index = group.first_pair; index < group.last_pair; index++) {
        const td_map_pair pair = args->map.pairs[index];
        const int32_t begin = group.first_hits[pair.to], end = group.first_hits[pair.to + 1];
        if (!td_charge_group(&bill, &own, (uint64_t)group.hit_count * (uint64_t)(end - begin + TD_RUN_WORK)))
            return;
        uint64_t count = 0;
        for (int32_t i = 0; begin < end && i < group.hit_count; i++)
            count += (uint64_t)td_map_scan(args, pair.cuts, group.first_hit + i, begin, end, false, 0);
        if (td_is_leader())
            group.first_run[index] = count > 0 ? 0 : TD_MAP_NO_DOUBLETS;
        bill.unpaid.pairs += count;
        need.doublets += count;
        need.runs += count > 0 ? (uint64_t)group.hit_count + 1 : 0;
    }
    td_pay(&bill);
    need.doublets += need.doublets > 0 ? TD_MAX_ELEMENTS : 0; /* td_compress may write past the last */
    if (td_is_leader()) {
        args->needs[item] = need;
        td_atomic_add64(&args->cursors[group.event].doublets, need.doublets);
        td_atomic_add64(&args->cursors[group.event].runs, need.runs);
    }
}

/* Reserves that room, and stores the group's doublets and runs in it. */
TD_INLINE void td_store_map_doublets(const td_module_map_args *args, int64_t item, void *unused)
{
    (void)unused;
    const td_map_group group = td_map_group_at(args, item);
    td_bill bill = td_open_bill(&args->budget, group.event);
    if (group.hit_count == 0 || !td_pay(&bill))
        return;
    int32_t place = td_reserve(&args->cursors[group.event].doublets, args->needs[item].doublets);
    int32_t run = td_reserve(&args->cursors[group.event].runs, args->needs[item].runs);
    for (int32_t index = group.first_pair; index < group.last_pair; index++) {
        if (td_from_leader(td_is_leader() && group.first_run[index] == TD_MAP_NO_DOUBLETS))
            continue;
        const td_map_pair pair = args->map.pairs[index];
        const int32_t begin = group.first_hits[pair.to], end = group.first_hits[pair.to + 1];
        for (int32_t i = 0; i < group.hit_count; i++) {
            if (td_is_leader())
                args->runs[run + i] = place;
            place += td_map_scan(args, pair.cuts, group.first_hit + i, begin, end, true, place);
        }
        if (td_is_leader()) {
            args->runs[run + group.hit_count] = place;
            group.first_run[index] = run;
        }
        run += group.hit_count + 1;
    }
}

TD_INLINE td_mask td_stored_doublets_pass(const td_module_map_args *args, const td_map_range *cuts,
                                          int32_t at, int32_t end)
{
    td_vf values[TD_MAP_VALUES];
    TD_UNROLL for (int i = 0; i < TD_MAP_DOUBLET_CUTS; i++) values[i] =
        td_load_padded(args->values[i] + at, end - at);
    return td_map_doublet_passes(cuts, values) & td_first_elements(end - at);
}

/* Tries one inner doublet with the outer ones from `at` up to `end`, and marks both of each pair that passes
 * the triplet's cuts. */
TD_INLINE void td_map_extend(const td_module_map_args *args, const td_map_range *cuts, int32_t inner,
                             int32_t at, int32_t end)
{
    const float *dz_dr = args->values[TD_MAP_DZ_DR], *dy_dx = args->values[TD_MAP_DY_DX];
    do { /* most runs are empty or short, and a test for the empty ones would be mispredicted */
        uint32_t bits = td_mask_bits(
            td_stored_doublets_pass(args, cuts + TD_MAP_OUTER, at, end) &
            td_map_passes(cuts[TD_MAP_DIFF_DZ_DR],
                          td_diff_dz_dr(td_splat(dz_dr[inner]), td_load_padded(dz_dr + at, end - at))) &
            td_map_passes(cuts[TD_MAP_DIFF_DY_DX],
                          td_diff_dy_dx(td_splat(dy_dx[inner]), td_load_padded(dy_dx + at, end - at))));
        if (bits && td_is_leader()) {
            td_atomic_exchange(&args->is_edge[inner], 1);
            while (bits)
                td_atomic_exchange(&args->is_edge[at + td_take_element(&bits)], 1);
        }
        at += TD_ELEMENTS;
    } while (at < end);
}

/* Applies one triplet of modules to the inner doublets from `at` up to `end`. `runs` are the outer pair's,
 * and `first_middle` is the middle module's first hit. Returns false once the event is over its limit. */
TD_INLINE bool td_map_join(const td_module_map_args *args, const td_map_triplet *triplet, int32_t at,
                           int32_t end, const int32_t *runs, int32_t first_middle, td_bill *bill,
                           uint64_t *own)
{
    enum { WORK_PER_OUTER = 4 }; /* each outer doublet may have to be marked, with an atomic */
    for (; at < end; at += TD_ELEMENTS) {
        uint64_t work = 0;
        for (uint32_t bits = td_mask_bits(td_stored_doublets_pass(args, triplet->cuts, at, end)); bits;) {
            const int32_t inner = at + td_take_element(&bits);
            const int32_t *run = &runs[td_index_at(args->ends[1], inner) - first_middle];
            work += (uint64_t)(run[1] - run[0]) * WORK_PER_OUTER + TD_RUN_WORK;
            td_map_extend(args, triplet->cuts, inner, run[0], run[1]);
        }
        if (!td_charge_group(bill, own, work))
            return false;
    }
    return true;
}

/* Applies every triplet that starts at a group's module. */
TD_INLINE void td_join_map_doublets(const td_module_map_args *args, int64_t item, void *unused)
{
    (void)unused;
    const td_map_group group = td_map_group_at(args, item);
    td_bill bill = td_open_bill(&args->budget, group.event);
    if (group.hit_count == 0 || !td_pay(&bill))
        return;
    uint64_t own = 0;
    for (int32_t index = group.first_pair; index < group.last_pair; index++) {
        if (group.first_run[index] == TD_MAP_NO_DOUBLETS)
            continue;
        const td_map_pair *pair = &args->map.pairs[index];
        const int32_t *runs = args->runs + group.first_run[index], begin = runs[0],
                      end = runs[group.hit_count];
        const int32_t first_triplet = pair->first_triplet, last_triplet = pair[1].first_triplet;
        if (!td_charge_group(&bill, &own,
                             (uint64_t)(last_triplet - first_triplet) *
                                 (uint64_t)(end - begin + TD_RUN_WORK)))
            return;
        for (int32_t t = first_triplet; t < last_triplet; t++) {
            const int32_t first_run = group.first_run[args->map.triplets[t].outer_pair];
            if (first_run != TD_MAP_NO_DOUBLETS &&
                !td_map_join(args, &args->map.triplets[t], begin, end, args->runs + first_run,
                             group.first_hits[pair->to], &bill, &own))
                return;
        }
    }
    td_pay(&bill);
}

/* Writes a doublet as an edge between rows, if it was marked. An item is a doublet, and `is_edge` has been
 * scanned. */
TD_INLINE void td_write_map_edge(const td_module_map_args *args, int64_t doublet)
{
    const int32_t edge = args->is_edge[doublet];
    for (int end = 0; args->is_edge[doublet + 1] > edge && end < 2; end++)
        args->edge_ends[end][edge] = args->row[td_index_at(args->ends[end], doublet)];
}

#endif
