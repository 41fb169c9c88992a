/* Fits a helix to each pair of doublets, applies the exact cuts, and gives a quality to the triplets that
 * pass.
 *
 * The fit uses a conformal map about the middle hit: a partner at a step (along, across) goes to (u, v) =
 * (along, across) / s^2. A circle through the middle hit is then a straight line. Each element of a vector
 * has one pair. */
#ifndef TD_KERNELS_SEEDS_TRIPLETS_H
#define TD_KERNELS_SEEDS_TRIPLETS_H

#include "kernels/seeds/pairs.h"

/* The columns of a list of triplets, after those of a pair. */
enum {
    TD_TRIPLET_DEPTH = TD_ROLES, /* of the outer hit's layer */
    TD_TRIPLET_Q_OVER_PT,
    TD_TRIPLET_Q_OVER_PT_VARIANCE,
    TD_TRIPLET_D0,
    TD_TRIPLET_BREAKING_CHI2,
    TD_TRIPLET_QUALITY,
};

/* A vector of middle hits, all of one layer. `cosine` and `sine` are of their phi. */
typedef struct {
    const td_seed_layer *layer;
    td_vf r, z, cosine, sine, var_r, var_z;
} td_pivots;

/* A vector of doublets, each from the middle hit in the same element. */
typedef struct {
    td_vf depth, tau, tau_variance, inverse_s; /* depth is that of the partner's layer */
    td_vf u, v; /* conformal coordinates about the middle hit, u along its radius */
    td_mask passes;
} td_doublets;

typedef struct {
    td_vf q_over_pt, d0, dtau; /* dtau is the breaking angle: the change in tau at the middle hit */
    td_vf q_over_pt_variance, turn_variance, dtau_variance;
    /* The doublets' lengths in x-y; roughly the inner hit's r times the outer hit's. */
    td_vf s_in, s_out, radii;
    td_vf d0_per_q_over_pt; /* how an error in the curvature moves d0 */
    td_mask passes;
} td_triplet_fits;

TD_INLINE td_pivots td_load_pivots(const td_sorted_hits *hits, const td_seed_layer *layer,
                                   const float *indices)
{
    td_vf point[4], detail[4];
    td_gather_quads(hits->points, indices, point);
    td_gather_quads(hits->details, indices, detail);
    const td_vf r = detail[TD_DETAIL_R];
    const td_pivots m = {layer,
                         r,
                         point[TD_POINT_Z],
                         point[TD_POINT_X] / r,
                         point[TD_POINT_Y] / r,
                         detail[TD_DETAIL_VAR_R],
                         detail[TD_DETAIL_VAR_Z]};
    return m;
}

/* The doublet cuts that td_collect_doublets leaves out, or applies loosely. (`radial`, `across`) is the
 * partner's position along the middle hit's radius and at right angles to it. It rejects a partner that:
 *
 * - lies the wrong way in r, or over a right angle away in phi, as only on a track that curls back;
 * - is closer than min_length, where the hits' errors leave the direction unknown;
 * - makes with the middle hit and the beam line a circle too tight for min_pt, even after the allowance for
 *   d0. */
TD_INLINE td_mask td_passes_doublet_cuts(const td_doublet_cuts *cuts, const td_pivots *m,
                                         td_direction direction, td_vf r, td_vf radial, td_vf across,
                                         td_vf dz)
{
    const td_vf dr = direction == TD_OUTWARD ? r - m->r : m->r - r, zero = td_splat(0);
    const td_vf s2 = (radial - m->r) * (radial - m->r) + across * across;
    const td_vf bend = td_select(td_less(td_abs(dz), cuts->forward_tau * dr),
                                 td_splat(0.5F * m->layer->bending / cuts->min_pt[0]),
                                 td_splat(0.5F * m->layer->bending / cuts->min_pt[1]));
    const td_vf max_sine = bend * r + td_d0_allowance(cuts, m->layer, direction, dr) * (1.0F / m->r);
    return td_less(zero, td_min(dr, radial)) &
           td_less_equal(td_splat(cuts->min_length * cuts->min_length), s2 + dz * dz) &
           td_less_equal(across * across, s2 * (max_sine * max_sine));
}

TD_INLINE td_doublets td_load_doublets(const td_seed_args *args, const td_pivots *m, td_direction direction,
                                       const float *indices)
{
    td_vf point[4], detail[4];
    td_gather_quads(args->hits.points, indices, point);
    td_gather_quads(args->hits.details, indices, detail);
    const td_vf dz = (direction == TD_OUTWARD ? 1.0F : -1.0F) * (point[TD_POINT_Z] - m->z);
    const td_vf radial = point[TD_POINT_X] * m->cosine + point[TD_POINT_Y] * m->sine, along = radial - m->r,
                across = point[TD_POINT_Y] * m->cosine - point[TD_POINT_X] * m->sine;
    const td_vf inverse_s = 1.0F / td_sqrt(along * along + across * across),
                inverse_s2 = inverse_s * inverse_s;
    const td_vf tau = dz * inverse_s;
    const td_vf var_r = detail[TD_DETAIL_VAR_R] + m->var_r, var_z = detail[TD_DETAIL_VAR_Z] + m->var_z;
    const td_doublets doublets = {
        detail[TD_DETAIL_DEPTH],
        tau,
        (var_z + tau * tau * var_r) * inverse_s2,
        inverse_s,
        along * inverse_s2,
        across * inverse_s2,
        td_passes_doublet_cuts(&args->cuts.doublet, m, direction, detail[TD_DETAIL_R], radial, across, dz)};
    return doublets;
}

/* Fits a vector of triplets. It rejects one that:
 *
 * - turns back at the middle hit, so that its hits are not in order along a track;
 * - changes its tau by more than max_dtau, or by more than breaking_sigmas of what errors and scattering
 *   explain, since a helix is straight in s-z;
 * - has too low a pT, or too large a |d0|, by more than margin_sigmas of their errors. */
TD_INLINE td_triplet_fits td_fit(const td_triplet_cuts *cuts, const td_pivots *m, const td_doublets *in,
                                 const td_doublets *out)
{
    td_triplet_fits fit;
    /* A circle through the middle hit is the line v = slope u + intercept. */
    const td_vf slope = (out->v - in->v) / (out->u - in->u), intercept = in->v - slope * in->u;
    fit.q_over_pt = intercept * (-2.0F / m->layer->bending) / td_sqrt(1.0F + slope * slope);
    fit.d0 = m->r * (intercept * m->r - slope);
    fit.dtau = out->tau - in->tau;
    fit.s_in = 1.0F / in->inverse_s;
    fit.s_out = 1.0F / out->inverse_s;
    fit.radii = td_abs(m->r - fit.s_in) * (m->r + fit.s_out);
    fit.d0_per_q_over_pt = 0.5F * m->layer->bending * fit.radii;

    /* The curvature is twice the turn at the middle hit over the length. Where hits are close in x-y, as at
     * large eta, it is poorly known, and the cuts leave a margin for that. */
    const float max_q_over_pt = 1.0F / cuts->min_pt;
    const td_vf per_turn = (2.0F / m->layer->bending) / (fit.s_in + fit.s_out),
                both = in->inverse_s + out->inverse_s;
    const td_vf measured = m->layer->phi_error * m->layer->phi_error *
                           (in->inverse_s * in->inverse_s + out->inverse_s * out->inverse_s + both * both);
    const td_vf at_one_gev = td_scattering(m->layer, in->tau, td_sqrt(1.0F + in->tau * in->tau));
    const td_vf worst_error = per_turn * td_sqrt(measured + at_one_gev * (max_q_over_pt * max_q_over_pt));
    /* The 1 / pT at which to reckon the scattering. It is on the high side, but never beyond the cut's. */
    const td_vf softest =
        td_min(td_abs(fit.q_over_pt) + (cuts->margin_sigmas > 0 ? worst_error : td_splat(0)) +
                   m->layer->weakness * max_q_over_pt,
               td_splat(max_q_over_pt));
    const td_vf scattering = at_one_gev * softest * softest;
    fit.turn_variance = measured + scattering;
    fit.q_over_pt_variance = per_turn * per_turn * fit.turn_variance;
    fit.dtau_variance = in->tau_variance + out->tau_variance +
                        2.0F * (m->var_z + in->tau * out->tau * m->var_r) * in->inverse_s * out->inverse_s +
                        scattering * (1.0F + in->tau * in->tau);

    fit.passes = td_less(in->u * out->u + in->v * out->v, td_splat(0)) &
                 td_less_equal(td_abs(fit.dtau), td_splat(cuts->max_dtau)) &
                 td_less_equal(fit.dtau * fit.dtau,
                               cuts->breaking_sigmas * cuts->breaking_sigmas * fit.dtau_variance) &
                 td_less_equal(td_abs(fit.q_over_pt), max_q_over_pt + cuts->margin_sigmas * worst_error) &
                 td_less_equal(td_abs(fit.d0),
                               cuts->max_d0 + cuts->margin_sigmas * worst_error * fit.d0_per_q_over_pt);
    return fit;
}

/* Minus the log of the odds that a triplet is a prompt track, and not three unrelated hits. The caller adds
 * the breaking angle's part. The three terms are:
 *
 * - The patch of detector in which a chance hit would fit as well. It is weighted by the density of hits,
 *   which falls as 1 / r^2, and by the square of the `occupancy` around the middle hit.
 * - Half the chi2 of d0, up to a limit that lets displaced tracks survive.
 * - A penalty on 1 / pT, with pT as if d0 were zero, since chance triplets are mostly soft. */
TD_INLINE td_vf td_unlikelihood(const td_seed_cuts *cuts, const td_triplet_fits *fit, td_vf tau,
                                td_vf occupancy)
{
    const float per_typical_patch = 2e4F; /* 1/mm; puts a perfect triplet in a pixel barrel near 0 */
    const td_vf spans = fit->s_in * fit->s_out / fit->radii,
                patch =
                    spans * spans * (fit->s_in + fit->s_out) * per_typical_patch * (occupancy * occupancy);
    const td_vf patch2 = patch * patch * fit->turn_variance * fit->dtau_variance / (1.0F + tau * tau);
    const td_vf excess = fit->d0 / fit->d0_per_q_over_pt, prompt_q_over_pt = fit->q_over_pt + excess;
    const float tiny = 1e-30F; /* keeps td_log's argument normal */
    return 0.5F * td_log(td_max(patch2, td_splat(tiny))) +
           td_min(0.5F * excess * excess / fit->q_over_pt_variance, td_splat(cuts->quality.max_d0_penalty)) +
           cuts->quality.pt_penalty * td_min(td_abs(prompt_q_over_pt), td_splat(2 / cuts->triplet.min_pt));
}

/* Rejects a doublet that is longer in space than the limit for its eta. This cut needs a logarithm, so it
 * waits until few doublets are left. */
TD_INLINE td_mask td_is_short_enough(const td_doublet_cuts *cuts, td_vf s, td_vf tau)
{
    const td_vf limit = td_max_doublet_length(cuts, tau);
    return td_less_equal(s * s * (1.0F + tau * tau), limit * limit);
}

/* A list of triplets has a vector of rows before its first and after its last, for ranking.h to read. Their
 * hits are -1. This writes the one from `at`. */
TD_INLINE void td_write_margin(const td_list *triplets, int32_t at)
{
    TD_UNROLL
    for (int field = 0; field < TD_TRIPLET_FIELDS; field++)
        td_store(td_column(triplets, field) + at, field < TD_ROLES ? td_splat_index(-1) : td_splat(1));
}

/* A vector of pairs on its way through the fit. */
typedef struct {
    td_pivots m;
    td_doublets in, out;
    td_triplet_fits fit;
    td_vf breaking_chi2, quality;
} td_fitted_pairs;

TD_INLINE void td_load_pairs(const td_seed_args *args, const td_bundle *bundle, const td_list *pairs,
                             int32_t at, td_fitted_pairs *p)
{
    p->m = td_load_pivots(&args->hits, bundle->layer, td_column(pairs, TD_MIDDLE_ROLE) + at);
    p->in = td_load_doublets(args, &p->m, TD_INWARD, td_column(pairs, TD_INNER_ROLE) + at);
    p->out = td_load_doublets(args, &p->m, TD_OUTWARD, td_column(pairs, TD_OUTER_ROLE) + at);
}

TD_INLINE void td_weigh_pairs(const td_seed_args *args, const td_bundle *bundle, const td_list *pairs,
                              int32_t at, td_fitted_pairs *p)
{
    const td_seed_cuts *cuts = &args->cuts;
    const td_vf occupancy =
        bundle->columns->is_sparse
            ? td_gather(args->hits.occupancy, td_to_bits(td_load(td_column(pairs, TD_MIDDLE_ROLE) + at)))
            : td_splat(1);
    p->breaking_chi2 = p->fit.dtau * p->fit.dtau / p->fit.dtau_variance;
    p->quality = cuts->quality.ranking == TD_RANK_BY_D0
                     ? p->fit.d0 * p->fit.d0
                     : 0.5F * p->breaking_chi2 + td_unlikelihood(cuts, &p->fit, p->in.tau, occupancy);
}

/* Writes the pairs that pass every cut to `triplets`, from row `count`. Returns how many they are. */
TD_INLINE int td_keep_pairs(const td_seed_cuts *cuts, const td_list *pairs, int32_t at,
                            const td_fitted_pairs *p, const td_list *triplets, int32_t count)
{
    const uint32_t bits = td_mask_bits(p->in.passes & p->out.passes & p->fit.passes &
                                       td_less_equal(p->quality, td_splat(cuts->chain.max_triplet_quality))) &
                          td_first_bits(pairs->count - at);
    TD_UNROLL
    for (int role = 0; role < TD_ROLES; role++)
        td_compress(td_column(triplets, role) + count, td_load(td_column(pairs, role) + at), bits);
    td_compress(td_column(triplets, TD_TRIPLET_DEPTH) + count, p->out.depth, bits);
    td_compress(td_column(triplets, TD_TRIPLET_Q_OVER_PT) + count, p->fit.q_over_pt, bits);
    td_compress(td_column(triplets, TD_TRIPLET_Q_OVER_PT_VARIANCE) + count, p->fit.q_over_pt_variance, bits);
    td_compress(td_column(triplets, TD_TRIPLET_D0) + count, p->fit.d0, bits);
    td_compress(td_column(triplets, TD_TRIPLET_BREAKING_CHI2) + count, p->breaking_chi2, bits);
    td_compress(td_column(triplets, TD_TRIPLET_QUALITY) + count, p->quality, bits);
    return td_count_bits(bits);
}

/* Fits all of `pairs`, and replaces `triplets` with those that pass every cut. The pairs' columns must have
 * been padded with td_pad_indices. */
TD_INLINE void td_fit_pairs(const td_seed_args *args, const td_bundle *bundle, const td_list *pairs,
                            td_list *triplets)
{
    const td_seed_cuts *cuts = &args->cuts;
    int32_t count = 0;
    for (int32_t first = 0; first < pairs->count; first += TD_ABREAST * TD_ELEMENTS) {
        td_fitted_pairs p[TD_ABREAST];
        TD_EACH_ABREAST (i, pairs->count - first)
            td_load_pairs(args, bundle, pairs, first + i * TD_ELEMENTS, &p[i]);
        TD_EACH_ABREAST (i, pairs->count - first)
            p[i].fit = td_fit(&cuts->triplet, &p[i].m, &p[i].in, &p[i].out);
        TD_EACH_ABREAST (i, pairs->count - first)
            p[i].fit.passes = p[i].fit.passes &
                              td_is_short_enough(&cuts->doublet, p[i].fit.s_in, p[i].in.tau) &
                              td_is_short_enough(&cuts->doublet, p[i].fit.s_out, p[i].out.tau);
        TD_EACH_ABREAST (i, pairs->count - first)
            td_weigh_pairs(args, bundle, pairs, first + i * TD_ELEMENTS, &p[i]);
        TD_EACH_ABREAST (i, pairs->count - first)
            count += td_keep_pairs(cuts, pairs, first + i * TD_ELEMENTS, &p[i], triplets, count);
    }
    triplets->count = count;
    td_sync_elements();
    td_write_margin(triplets, count);
}

#endif
