/* The first step of seeding. It sorts the hits by event, layer and phi bin, so that those near any direction
 * lie side by side.
 *
 * td_find_phi and td_find_bin give each row its bin, the host groups the rows by bin, and td_sort_hit copies
 * the hits into that order. A "group" is one layer of one event: event * layer_count + layer. */
#ifndef TD_KERNELS_SEEDS_BINNING_H
#define TD_KERNELS_SEEDS_BINNING_H

#include "kernels/hit_lookup.h"
#include "kernels/maths.h"
#include "kernels/seeds/args.h"

/* The parts of td_sorted_hits' `points` and `details`. */
enum { TD_POINT_X, TD_POINT_Y, TD_POINT_Z, TD_POINT_VARIANCE };
enum { TD_DETAIL_R, TD_DETAIL_VAR_R, TD_DETAIL_VAR_Z, TD_DETAIL_DEPTH };

/* The number of sorted hits, which leaves out those that td_find_bin passes over. */
TD_INLINE int32_t td_sorted_count(const td_seed_args *args)
{
    return args->bin_offsets[(int64_t)args->batch.event_count * args->layer_count * args->cuts.phi_bins];
}

/* The first sorted hit of a group. */
TD_INLINE int32_t td_group_start(const td_seed_args *args, int64_t group)
{
    return args->bin_offsets[group * args->cuts.phi_bins];
}

/* An order for breaking ties. It goes by position, so the order of a request's rows decides only between hits
 * at the same point. */
TD_INLINE bool td_hit_precedes(const td_sorted_hits *hits, int32_t a, int32_t b)
{
    if (hits->z[a] != hits->z[b])
        return hits->z[a] < hits->z[b];
    if (hits->x[a] != hits->x[b])
        return hits->x[a] < hits->x[b];
    return hits->y[a] != hits->y[b] ? hits->y[a] < hits->y[b] : a < b;
}

/* Finds each hit's phi about its event's beam line, in bins from 0 to phi_bins. An item is TD_MAX_ELEMENTS
 * rows, which may span events. */
TD_INLINE void td_find_phi(const td_seed_args *args, int64_t item, void *unused)
{
    (void)unused;
    const int32_t begin = (int32_t)item * TD_MAX_ELEMENTS;
    const int32_t end =
        begin + TD_MAX_ELEMENTS < args->batch.hit_count ? begin + TD_MAX_ELEMENTS : args->batch.hit_count;
    for (int32_t row = begin; row < end;) {
        const td_hit_event *event = &args->batch.events[td_event_of_row(&args->batch, row)];
        const int32_t stop = event[1].first_hit < end ? event[1].first_hit : end;
        for (; row < stop; row += TD_ELEMENTS) {
            const td_vf x = td_load_first(args->batch.x + row, stop - row) - event->beam[0];
            const td_vf y = td_load_first(args->batch.y + row, stop - row) - event->beam[1];
            td_store_first(args->phi + row,
                           (td_atan2(y, x) + TD_PI) * ((float)args->cuts.phi_bins / (2 * TD_PI)), stop - row);
        }
        row = stop;
    }
}

/* Finds a row's bin. It passes over hits on layers that the seeder does not use, and long clusters on discs:
 * a track from the beam meets a disc nearly head on, and leaves a short one. */
TD_INLINE void td_find_bin(const td_seed_args *args, int64_t row)
{
    const int32_t event_index = td_event_of_row(&args->batch, row), bins = args->cuts.phi_bins;
    const td_hit_event *event = &args->batch.events[event_index];
    const int32_t layer =
        args->layer_index[args->batch.volume_id[row] * args->layer_id_limit + args->batch.layer_id[row]];
    const bool passed_over =
        layer < 0 || (event->first_width != TD_NO_COLUMN && !args->layers[layer].is_barrel &&
                      args->batch.cluster_width[event->first_width + row - event->first_hit] >
                          args->cuts.doublet.max_disc_cluster_width);
    const int32_t bin = (int32_t)args->phi[row];
    args->bin[row] = passed_over
                         ? args->batch.event_count * args->layer_count * bins
                         : (event_index * args->layer_count + layer) * bins + (bin < bins ? bin : bins - 1);
}

/* How busy a layer is around a bin, from 0 to 1. It counts the hits in the bin's sector of phi and the two
 * beside it. */
TD_INLINE float td_occupancy(const td_seed_args *args, int32_t bin)
{
    const float busy = 32; /* empirical: the fewest hits that a busy event has in three sectors */
    const int32_t bins = args->cuts.phi_bins, width = bins / TD_PHI_SECTORS, own = bin & (bins - width);
    const int32_t *offsets = args->bin_offsets + (bin & -bins);
    const int32_t first = (own - width) & (bins - 1), last = (own + width) & (bins - 1);
    const int32_t hits =
        offsets[last + width] - offsets[first] + (last < first ? offsets[bins] - offsets[0] : 0);
    return (float)hits < busy ? (float)hits / busy : 1;
}

/* Fills in sorted hit `at` from its row. Items beyond the last hit write the padding. */
TD_INLINE void td_sort_hit(const td_seed_args *args, int64_t at)
{
    const td_sorted_hits *hits = &args->hits;
    if (at >= td_sorted_count(args) + TD_MAX_ELEMENTS)
        return;
    if (at >= td_sorted_count(args)) { /* vectors run past the last hit */
        const td_quad nothing = {{0}};
        hits->x[at] = hits->y[at] = hits->z[at] = hits->r[at] = hits->phi[at] = 0;
        hits->points[at] = hits->details[at] = nothing;
        if (hits->var_r)
            hits->var_r[at] = hits->var_z[at] = 0;
        if (hits->occupancy)
            hits->occupancy[at] = 0;
        return;
    }
    const int32_t row = hits->row[at], event_index = td_event_of_row(&args->batch, row);
    const int32_t layer =
        args->layer_index[args->batch.volume_id[row] * args->layer_id_limit + args->batch.layer_id[row]];
    const td_hit_event *event = &args->batch.events[event_index];
    const int32_t own_row = row - event->first_hit;
    const float x = args->batch.x[row] - event->beam[0], y = args->batch.y[row] - event->beam[1];
    const float z = args->batch.z[row], r = sqrtf(x * x + y * y);
    const float var_r =
        td_variance(args->batch.var_r, event->first_var_r, own_row, args->layers[layer].var_r);
    const float var_z =
        td_variance(args->batch.var_z, event->first_var_z, own_row, args->layers[layer].var_z);
    const td_quad point = {{x, y, z, var_r > var_z ? var_r : var_z}},
                  detail = {{r, var_r, var_z, args->layers[layer].depth}};
    hits->x[at] = x;
    hits->y[at] = y;
    hits->z[at] = z;
    hits->r[at] = r;
    hits->phi[at] = args->phi[row];
    hits->points[at] = point;
    hits->details[at] = detail;
    hits->layer[at] = layer;
    if (hits->occupancy)
        hits->occupancy[at] = args->layers[layer].middle_r[1] > 0 ? td_occupancy(args, args->bin[row]) : 1;
    if (hits->var_r) {
        hits->var_r[at] = var_r;
        hits->var_z[at] = var_z;
    }
}

typedef struct {
    float elements[TD_ELEMENTS];
} td_element_scratch;

/* The least of a vector's values. */
TD_INLINE float td_least_element(td_vf values, td_element_scratch *scratch)
{
    td_sync_elements();
    td_store(scratch->elements, values);
    td_sync_elements();
    float result = INFINITY;
    for (int element = 0; element < TD_ELEMENTS; element++)
        result = scratch->elements[element] < result ? scratch->elements[element] : result;
    return result;
}

/* Finds the extent in r and z of a group's hits. That is tighter than the layer's own, and is measured from
 * the event's beam line. */
TD_INLINE void td_measure_layer(const td_seed_args *args, int64_t group, td_element_scratch *scratch)
{
    const int32_t begin = td_group_start(args, group), end = td_group_start(args, group + 1);
    td_vf low_r = td_splat(INFINITY), high_r = -low_r, low_z = low_r, high_z = high_r;
    for (int32_t at = begin; at < end; at += TD_ELEMENTS) {
        const td_mask is_own = td_first_elements(end - at);
        const td_vf r = td_load(args->hits.r + at), z = td_load(args->hits.z + at);
        low_r = td_select(is_own, td_min(low_r, r), low_r);
        high_r = td_select(is_own, td_max(high_r, r), high_r);
        low_z = td_select(is_own, td_min(low_z, z), low_z);
        high_z = td_select(is_own, td_max(high_z, z), high_z);
    }
    const td_layer_box box = {{td_least_element(low_r, scratch), -td_least_element(-high_r, scratch)},
                              {td_least_element(low_z, scratch), -td_least_element(-high_z, scratch)}};
    if (td_is_leader())
        args->boxes[group] = box;
}

#endif
