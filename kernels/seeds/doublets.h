/* Collects the doublets of a bundle's middle hits, in one direction, from the hits in their windows.
 *
 * This loop sees every hit in every window, so its cuts are quick and loose. It keeps every partner that
 * passes the doublet cuts, and a few more that td_passes_doublet_cuts rejects later. */
#ifndef TD_KERNELS_SEEDS_DOUBLETS_H
#define TD_KERNELS_SEEDS_DOUBLETS_H

#include "kernels/seeds/bundle.h"

/* One middle hit. The fields are as in td_bundle_columns. */
typedef struct {
    int32_t hit;
    float r, z, tau[2], max_length;
    bool has_cluster_cut;
    float cluster_tau[2];
} td_middle;

/* Adds to `list` the partners among sorted hits `begin` to `end` - 1, which are all in the window's layer.
 * `phi` is the middle hit's, in bins, moved by a whole turn if those hits are across phi = pi. It rejects a
 * hit that:
 *
 * - is too far away in r or z, and so fails the limits on length;
 * - has a slope dz / dr outside the middle hit's range, and so points outside the region's z0 or eta;
 * - has a slope that the middle hit's cluster rules out;
 * - is further off in phi than the least pT and the allowance for d0 can explain.
 *
 * Each cut is a difference that must not be negative. Joining their sign bits is quicker than comparing.
 * `is_plain` promises that there is no cluster, and room for every hit, so the usual loop tests neither. */
TD_INLINE void td_collect_doublets(const td_seed_args *args, const td_middle *m, int element, float phi,
                                   td_direction direction, const td_window *window, int32_t begin,
                                   int32_t end, bool is_plain, td_list *list)
{
    const td_sorted_hits *hits = &args->hits;
    const float bend = window->bend[element], allowance = window->allowance[element],
                max_dr = window->max_dr[element];
    const float rounding = TD_PHI_ROUNDING * td_bins_per_radian(args);
    const bool has_cluster_cut = !is_plain && m->has_cluster_cut && args->layers[window->layer].is_barrel;
    td_vi first = td_to_bits(td_splat_index(begin));
    for (int64_t at = begin; at < end; at += TD_ELEMENTS, first += TD_ELEMENTS) {
        const td_vf r = td_load(hits->r + at), z = td_load(hits->z + at);
        const td_vf dr = direction == TD_OUTWARD ? r - m->r : m->r - r,
                    dz = direction == TD_OUTWARD ? z - m->z : m->z - z;
        const td_vf unexplained = td_abs(td_load(hits->phi + at) - phi) - rounding - bend * dr;
        td_vi fails = td_to_bits(max_dr - dr) | td_to_bits(m->max_length - td_abs(dz)) |
                      td_to_bits(dz - m->tau[0] * dr) | td_to_bits(m->tau[1] * dr - dz);
        if (has_cluster_cut)
            fails |= td_to_bits(td_abs(dz) - m->cluster_tau[0] * dr) |
                     td_to_bits(m->cluster_tau[1] * dr - td_abs(dz));
        const uint32_t bits =
            ~td_sign_bits(fails | td_to_bits(allowance * dr - unexplained * r)) & td_first_bits(end - at);
        /* A full list is only counted. On a GPU, the elements would otherwise race to write past its end. */
        const bool has_room = is_plain || list->count < args->doublet_capacity;
        td_compress_indices(list->columns + (has_room ? list->count : args->doublet_capacity),
                            td_from_bits(first), has_room ? bits : 0);
        list->count += td_count_bits(bits);
    }
}

/* Collects one middle hit's doublets from all of its windows. Returns the work done. */
TD_INLINE int64_t td_search_windows(const td_seed_args *args, const td_middle *m, int element,
                                    td_direction direction, const td_window *windows, int window_count,
                                    int32_t first_group, td_list *list)
{
    const int32_t bins = args->cuts.phi_bins; /* a power of two */
    int64_t work = 0;
    for (const td_window *window = windows; window < windows + window_count; window++) {
        if (!((window->elements >> element) & 1))
            continue;
        const int32_t *offsets = args->bin_offsets + (int64_t)(first_group + window->layer) * bins;
        const int32_t first = (int32_t)window->first_bin[element], last = (int32_t)window->last_bin[element];
        /* A window across the seam at phi = pi is two ranges, a turn apart. */
        for (int32_t turn = first & -bins; turn <= last; turn += bins) {
            const int32_t begin = offsets[first > turn ? first - turn : 0],
                          end = offsets[last - turn < bins ? last - turn + 1 : bins];
            const float phi = args->hits.phi[m->hit] + (float)(bins - turn);
            if (!m->has_cluster_cut && list->count + end - begin <= args->doublet_capacity)
                td_collect_doublets(args, m, element, phi, direction, window, begin, end, true, list);
            else
                td_collect_doublets(args, m, element, phi, direction, window, begin, end, false, list);
            work += TD_HIT_WORK * (int64_t)(end - begin);
        }
    }
    return work;
}

/* Refills the bundle's list of doublets in one direction. It takes middle hits out of `*elements` until the
 * list has enough, and adds to `*work`. Returns a bit for each of those hits that has a doublet. */
TD_APART uint32_t td_collect_for_bundle(const td_seed_args *args, td_bundle *bundle, td_direction direction,
                                        uint32_t *elements, uint64_t *work)
{
    td_list *all = &bundle->doublets[direction];
    uint32_t found = 0;
    for (all->count = 0; *elements && all->count < args->enough_doublets;) {
        const int element = td_take_element(elements);
        td_list own = {all->columns + all->count, 0, 0};
        const td_bundle_columns *columns = bundle->columns;
        const td_middle m = {bundle->first_hit + element,
                             columns->r[element],
                             columns->z[element],
                             {columns->tau[0][element], columns->tau[1][element]},
                             columns->max_length[element],
                             columns->has_cluster_cut,
                             {columns->cluster_tau[0][element], columns->cluster_tau[1][element]}};
        *work += (uint64_t)td_search_windows(args, &m, element, direction, columns->windows[direction],
                                             columns->window_counts[direction],
                                             bundle->event * args->layer_count, &own);
        if (td_is_leader()) {
            bundle->columns->starts[direction][element] = all->count;
            bundle->columns->counts[direction][element] = own.count;
        }
        found |= (uint32_t)(own.count > 0) << element;
        own.count = own.count < args->doublet_capacity ? own.count : args->doublet_capacity;
        td_pad_indices(&own, TD_DOUBLET_HIT);
        float *owners = td_column(all, TD_DOUBLET_OWNER) + all->count / TD_ELEMENTS;
        for (int32_t vector = 0; vector * TD_ELEMENTS <= own.count; vector += TD_ELEMENTS)
            td_store(owners + vector, td_splat_index(element));
        td_sync_elements(); /* the next middle hit's stores overlap the ends of these */
        all->count += (own.count + TD_ELEMENTS - 1) & -TD_ELEMENTS;
    }
    return found;
}

#endif
