/* The partners of one middle hit in one direction. */
#ifndef TD_KERNELS_SEEDS_DOUBLETS_H
#define TD_KERNELS_SEEDS_DOUBLETS_H

#include "kernels/seeds/windows.h"

typedef struct {
    int32_t hit;
    const td_seed_layer *layer;
    float r, z, cosine, sine, var_r, var_z;
    float tau[2], max_length;
    bool has_cluster_cut;
    float cluster_tau[2]; /* the range of |tau| that its cluster's length allows */
} td_middle;

/* Columns in a workspace. td_collect_doublets fills the first seven with raw values, which
 * td_describe_doublets then replaces. */
enum { TD_RAW_ALONG = 2, TD_RAW_ACROSS, TD_RAW_DZ, TD_RAW_VAR_R, TD_RAW_VAR_Z };
enum {
    TD_DOUBLET_HIT,   /* an index, as bits */
    TD_DOUBLET_DEPTH, /* of the hit's layer */
    TD_DOUBLET_TAU,
    TD_DOUBLET_TAU_VARIANCE,
    TD_DOUBLET_U, /* conformal coordinates about the middle hit, u along its radius */
    TD_DOUBLET_V,
    TD_DOUBLET_INVERSE_S,
    /* Ranges of tau and of the sine of the angle to the radius, as td_pack_ends. Two doublets can make a
     * triplet only if both of their ranges overlap. */
    TD_DOUBLET_LOW,
    TD_DOUBLET_HIGH,
};

/* Two small integers in one, each below a guard bit. In high - low, with the guards set in `high`, a guard
 * survives only if its part of `high` is no less: one subtraction compares both. */
enum {
    TD_RANGE_STEPS = 1 << 14,
    TD_RANGE_SHIFT = 15,
    TD_RANGE_GUARDS = TD_RANGE_STEPS | TD_RANGE_STEPS << TD_RANGE_SHIFT
};

typedef struct {
    float *columns;
    int32_t stride;
    int32_t count; /* past the capacity, it goes on counting */
} td_list;

TD_INLINE float *td_column(const td_list *list, int field)
{
    return list->columns + (int64_t)field * list->stride;
}

/* Tests the sorted hits `begin` to `end` - 1, all of one layer. */
TD_INLINE void td_collect_doublets(const td_seed_args *args, const td_middle *m, td_direction direction,
                                   const td_seed_layer *layer, int32_t begin, int32_t end, td_list *list)
{
    const td_doublet_cuts *cuts = &args->cuts.doublet;
    const td_sorted_hits *hits = &args->hits;
    const float sign = direction == TD_OUTWARD ? 1.0F : -1.0F;
    const td_vf zero = td_splat(0),
                max_dr = td_splat(layer->is_barrel ? cuts->max_barrel_dr[direction] : INFINITY);
    const td_vf central = td_splat(0.5F * m->layer->bending / cuts->min_pt[0]);
    const td_vf forward = td_splat(0.5F * m->layer->bending / cuts->min_pt[1]);
    const float inverse_r = 1.0F / m->r;
    for (int32_t at = begin; at < end; at += TD_LANES) {
        const td_vf x = td_load(hits->x + at), y = td_load(hits->y + at), r = td_load(hits->r + at);
        const td_vf dr = sign * (r - m->r), dz = sign * (td_load(hits->z + at) - m->z);
        const td_vf radial = x * m->cosine + y * m->sine, along = radial - m->r,
                    across = y * m->cosine - x * m->sine;
        const td_vf max_sine = td_select(td_less(td_abs(dz), cuts->forward_tau * dr), central, forward) * r +
                               td_d0_allowance(cuts, direction, dr) * inverse_r;
        const td_vf s2 = along * along + across * across;
        td_mask passes = td_first_lanes(end - at) &
                         td_between(td_splat(cuts->min_length * cuts->min_length), s2 + dz * dz,
                                    td_splat(m->max_length * m->max_length)) &
                         td_less(zero, dr) & td_less_equal(dr, max_dr) & td_less(zero, radial) &
                         td_between(m->tau[0] * dr, dz, m->tau[1] * dr) &
                         td_less_equal(across * across, s2 * (max_sine * max_sine));
        if (m->has_cluster_cut && layer->is_barrel)
            passes = passes & td_between(m->cluster_tau[0] * dr, td_abs(dz), m->cluster_tau[1] * dr);

        const uint32_t bits = td_mask_bits(passes);
        float *to =
            list->columns + (list->count < args->doublet_capacity ? list->count : args->doublet_capacity);
        const int64_t stride = list->stride;
        td_compress(to + TD_DOUBLET_HIT * stride, td_from_bits(td_lane_index() + at), bits);
        td_repeat(to + TD_DOUBLET_DEPTH * stride, layer->depth, bits);
        td_compress(to + TD_RAW_ALONG * stride, along, bits);
        td_compress(to + TD_RAW_ACROSS * stride, across, bits);
        td_compress(to + TD_RAW_DZ * stride, dz, bits);
        td_compress(to + TD_RAW_VAR_R * stride, td_load(hits->var_r + at), bits);
        td_compress(to + TD_RAW_VAR_Z * stride, td_load(hits->var_z + at), bits);
        list->count += td_count_bits(bits);
    }
}

/* Returns its work. */
TD_INLINE int64_t td_search_windows(const td_seed_args *args, const td_middle *m, int lane,
                                    td_direction direction, const td_window *windows, int window_count,
                                    int32_t first_group, td_list *list)
{
    const int32_t bins = args->cuts.phi_bins; /* a power of two */
    int64_t work = 0;
    list->count = 0;
    for (const td_window *window = windows; window < windows + window_count; window++) {
        if (!((window->lanes >> lane) & 1))
            continue;
        const int32_t *offsets = args->bin_offsets + (int64_t)(first_group + window->layer) * bins;
        const int32_t first = (int32_t)window->first_bin[lane] & (bins - 1),
                      last = (int32_t)window->last_bin[lane] & (bins - 1);
        /* A window across the seam at phi = pi is two ranges. */
        for (int part = first > last; part >= 0; part--) {
            const int32_t begin = offsets[first > last && !part ? 0 : first],
                          end = offsets[part ? bins : last + 1];
            td_collect_doublets(args, m, direction, &args->layers[window->layer], begin, end, list);
            work += TD_HIT_WORK * (int64_t)(end - begin);
        }
    }
    return work;
}

/* The variance of a 1 GeV track's turn in phi from scattering at the middle hit. That of its tau is
 * 1 + tau^2 times as large. */
TD_INLINE td_vf td_scattering(const td_triplet_cuts *cuts, const td_middle *m, td_vf tau)
{
    const td_vf head_on = td_splat(
        0.0136F * 0.0136F * cuts->material[m->layer->is_barrel ? 0 : 1]); /* Highland's constant, in GeV */
    if (!cuts->inclined_path)
        return head_on;
    const td_vf path = td_sqrt(1.0F + tau * tau);
    return head_on * (m->layer->is_barrel ? path : path / td_max(td_abs(tau), td_splat(0.25F)));
}

/* Never decreasing, so ranges that overlap still do. It stays off the ends, which mark lanes with no doublet.
 */
TD_INLINE td_vi td_range_step(td_vf value, float centre, float half_width)
{
    const td_vf step = (value - centre) * (0.5F * TD_RANGE_STEPS / half_width) + 0.5F * TD_RANGE_STEPS;
    return td_truncate(td_min(td_max(step, td_splat(1)), td_splat(TD_RANGE_STEPS - 2)));
}

TD_INLINE td_vf td_pack_ends(const td_middle *m, td_vf tau, td_vf sine, int32_t guards)
{
    const td_vi tau_step =
        td_range_step(tau, 0.5F * (m->tau[0] + m->tau[1]), 0.5F * (m->tau[1] - m->tau[0]) + 0.1F);
    return td_from_bits(tau_step << TD_RANGE_SHIFT | td_range_step(sine, 0, 1) | guards);
}

TD_INLINE void td_describe_doublets(const td_seed_args *args, const td_middle *m, td_direction direction,
                                    const td_list *list)
{
    const td_triplet_cuts *cuts = &args->cuts.triplet;
    const float sign = direction == TD_OUTWARD ? 1.0F : -1.0F;
    for (int32_t at = 0; at < list->count; at += TD_LANES) {
        const int left = list->count - at;
        const td_vf along = td_load_first(td_column(list, TD_RAW_ALONG) + at, left);
        const td_vf across = td_load_first(td_column(list, TD_RAW_ACROSS) + at, left);
        const td_vf dz = td_load_first(td_column(list, TD_RAW_DZ) + at, left);
        const td_vf var_r = td_load_first(td_column(list, TD_RAW_VAR_R) + at, left) + m->var_r;
        const td_vf var_z = td_load_first(td_column(list, TD_RAW_VAR_Z) + at, left) + m->var_z;
        const td_vf s2 = along * along + across * across, s = td_sqrt(s2), inverse_s = 1.0F / s,
                    inverse_s2 = inverse_s * inverse_s;
        const td_vf tau = dz * inverse_s, variance = (var_z + tau * tau * var_r) * inverse_s2;

        /* Each doublet's share of the widest that the breaking-angle and momentum cuts can be. The inner
         * doublet carries the scattering, as it does in those cuts. */
        const td_vf scattering = direction == TD_INWARD
                                     ? td_scattering(cuts, m, tau) * (1.0F / (cuts->min_pt * cuts->min_pt))
                                     : td_splat(0);
        const td_vf tau_reach = 1.001F * cuts->breaking_sigmas *
                                td_sqrt(variance + (m->var_z + tau * tau * m->var_r) * inverse_s2 +
                                        scattering * (1.0F + tau * tau));
        const td_vf turn = (0.5F * m->layer->bending / cuts->min_pt) * s +
                           cuts->margin_sigmas * (1.415F * cuts->phi_error * inverse_s + td_sqrt(scattering));
        const td_vf sine = sign * across * inverse_s, sine_reach = turn * (1.001F + 4.0F * turn * turn);

        td_store(td_column(list, TD_DOUBLET_TAU) + at, tau);
        td_store(td_column(list, TD_DOUBLET_TAU_VARIANCE) + at, variance);
        td_store(td_column(list, TD_DOUBLET_U) + at, along * inverse_s2);
        td_store(td_column(list, TD_DOUBLET_V) + at, across * inverse_s2);
        td_store(td_column(list, TD_DOUBLET_INVERSE_S) + at, inverse_s);
        td_store(td_column(list, TD_DOUBLET_LOW) + at,
                 td_pack_ends(m, tau - tau_reach, sine - sine_reach, 0));
        td_store(td_column(list, TD_DOUBLET_HIGH) + at,
                 td_select(td_first_lanes(left),
                           td_pack_ends(m, tau + tau_reach, sine + sine_reach, TD_RANGE_GUARDS),
                           td_from_bits((td_lane_index() & 0) | TD_RANGE_GUARDS)));
    }
}

#endif
