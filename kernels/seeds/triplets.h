/* Joins the inner and outer doublets of one middle hit. */
#ifndef TD_KERNELS_SEEDS_TRIPLETS_H
#define TD_KERNELS_SEEDS_TRIPLETS_H

#include "kernels/seeds/doublets.h"

/* Sets the zero of the likelihood: a good triplet in a pixel barrel has a quality near 0. */
#define TD_TYPICAL_PATCHES_PER_MM 2e4F

/* Columns of the triplets that share one inner doublet. */
enum {
    TD_TRIPLET_OUTER, /* an index, as bits */
    TD_TRIPLET_Q_OVER_PT,
    TD_TRIPLET_Q_OVER_PT_VARIANCE,
    TD_TRIPLET_D0,
    TD_TRIPLET_QUALITY,
    TD_TRIPLET_BREAKING_CHI2,
};

/* Whether TD_LANES doublets, from `at`, could each make a triplet with doublet `one` of the other direction.
 */
TD_INLINE td_mask td_ranges_overlap(const td_list *many, int32_t at, const td_list *other, int32_t one)
{
    return td_less_equal(td_load(td_column(many, TD_DOUBLET_TAU_LOW) + at),
                         td_splat(td_column(other, TD_DOUBLET_TAU_HIGH)[one])) &
           td_less_equal(td_splat(td_column(other, TD_DOUBLET_TAU_LOW)[one]),
                         td_load(td_column(many, TD_DOUBLET_TAU_HIGH) + at)) &
           td_less_equal(td_load(td_column(many, TD_DOUBLET_SINE_LOW) + at),
                         td_splat(td_column(other, TD_DOUBLET_SINE_HIGH)[one])) &
           td_less_equal(td_splat(td_column(other, TD_DOUBLET_SINE_LOW)[one]),
                         td_load(td_column(many, TD_DOUBLET_SINE_HIGH) + at));
}

/* Lists, as bits, the inner doublets that could make a triplet. Most cannot, and this loop has no branch. */
TD_INLINE int32_t td_find_promising(const td_list *inner, const td_list *outer, float *promising)
{
    int32_t count = 0;
    for (int32_t at = 0; at < inner->count; at += TD_LANES) {
        td_mask any = td_first_lanes(0);
        for (int32_t one = 0; one < outer->count; one++)
            any = any | td_ranges_overlap(inner, at, outer, one);
        const uint32_t bits = td_mask_bits(any);
        td_compress(promising + count, td_from_bits(td_lane_index() + at), bits);
        count += td_count_bits(bits);
    }
    return count;
}

/* Appends the triplets that inner doublet `one` makes with the `candidates` among TD_LANES outer doublets. */
TD_INLINE void td_fit_triplets(const td_seed_args *args, const td_middle *m, const td_list *inner,
                               int32_t one, const td_list *outer, int32_t at, td_mask candidates,
                               td_list *triplets)
{
    const td_triplet_cuts *cuts = &args->cuts.triplet;
    const float tau_in = td_column(inner, TD_DOUBLET_TAU)[one],
                inverse_in = td_column(inner, TD_DOUBLET_INVERSE_S)[one];
    const float u_in = td_column(inner, TD_DOUBLET_U)[one], v_in = td_column(inner, TD_DOUBLET_V)[one];
    const td_vf tau_out = td_load(td_column(outer, TD_DOUBLET_TAU) + at),
                inverse_out = td_load(td_column(outer, TD_DOUBLET_INVERSE_S) + at);
    const td_vf u_out = td_load(td_column(outer, TD_DOUBLET_U) + at),
                v_out = td_load(td_column(outer, TD_DOUBLET_V) + at);

    /* A circle through the middle hit is the line v = slope u + intercept. */
    const td_vf slope = (v_out - v_in) / (u_out - u_in), intercept = v_in - slope * u_in;
    const td_vf q_over_pt = intercept * (-2.0F / m->layer->bending) / td_sqrt(1.0F + slope * slope);
    const td_vf d0 = m->r * (intercept * m->r - slope);

    /* The curvature is twice the turn at the middle hit over the length. Where hits are close in x-y, as at
     * large eta, it is poorly known, and the cuts leave a margin for that. */
    const float max_q_over_pt = 1.0F / cuts->min_pt;
    const td_vf both = inverse_in + inverse_out,
                per_turn = (2.0F / m->layer->bending) * inverse_in * inverse_out / both;
    const td_vf turn_variance = cuts->phi_error * cuts->phi_error *
                                (inverse_in * inverse_in + inverse_out * inverse_out + both * both);
    const td_vf scattering = td_scattering(cuts, m, td_splat(tau_in));
    const td_vf worst_error =
        per_turn * td_sqrt(turn_variance + scattering * (max_q_over_pt * max_q_over_pt));
    const td_vf s_in = td_splat(1.0F / inverse_in), s_out = 1.0F / inverse_out,
                radii = td_abs(m->r - s_in) * (m->r + s_out);
    const td_vf d0_per_q_over_pt = 0.5F * m->layer->bending * radii;
    const td_vf softest = td_min(td_abs(q_over_pt) + (cuts->margin_sigmas > 0 ? worst_error : td_splat(0)),
                                 td_splat(max_q_over_pt));
    const td_vf own_scattering = scattering * softest * softest;

    const td_vf dtau = tau_out - tau_in;
    const td_vf dtau_variance = td_column(inner, TD_DOUBLET_TAU_VARIANCE)[one] +
                                td_load(td_column(outer, TD_DOUBLET_TAU_VARIANCE) + at) +
                                2.0F * (m->var_z + tau_in * tau_out * m->var_r) * inverse_in * inverse_out +
                                own_scattering * (1.0F + tau_in * tau_in);
    const td_mask passes =
        candidates & td_less(u_in * u_out + v_in * v_out, td_splat(0)) &
        td_less_equal(td_abs(dtau), td_splat(cuts->max_dtau)) &
        td_less_equal(dtau * dtau, cuts->breaking_sigmas * cuts->breaking_sigmas * dtau_variance) &
        td_less_equal(td_abs(q_over_pt), max_q_over_pt + cuts->margin_sigmas * worst_error) &
        td_less_equal(td_abs(d0), cuts->max_d0 + cuts->margin_sigmas * worst_error * d0_per_q_over_pt);

    const uint32_t bits = td_mask_bits(passes);
    if (!bits)
        return;

    const td_vf variance = per_turn * per_turn * (turn_variance + own_scattering),
                breaking_chi2 = dtau * dtau / dtau_variance;
    td_vf quality = d0 * d0;
    if (args->cuts.quality.ranking == TD_RANK_BY_LIKELIHOOD) {
        /* Minus the log of the odds that it is a prompt track, not three unrelated hits. Chance triplets grow
         * with the patch of the detector that the errors allow, whose hits are as dense as 1 / r^2. */
        const td_quality_cuts *ranking = &args->cuts.quality;
        const td_vf spans = s_in * s_out / radii,
                    patch = spans * spans * (s_in + s_out) * TD_TYPICAL_PATCHES_PER_MM;
        const td_vf patch2 =
            patch * patch * (turn_variance + own_scattering) * dtau_variance / (1.0F + tau_in * tau_in);
        const td_vf d0_as_q_over_pt = d0 / d0_per_q_over_pt, prompt_q_over_pt = q_over_pt + d0_as_q_over_pt;
        quality =
            0.5F * (breaking_chi2 + td_log(td_max(patch2, td_splat(1e-30F)))) +
            td_min(0.5F * d0_as_q_over_pt * d0_as_q_over_pt / variance, td_splat(ranking->max_d0_penalty)) +
            ranking->pt_penalty * td_min(td_abs(prompt_q_over_pt), td_splat(2 * max_q_over_pt));
    }
    td_compress(td_column(triplets, TD_TRIPLET_BREAKING_CHI2) + triplets->count, breaking_chi2, bits);
    td_compress(td_column(triplets, TD_TRIPLET_OUTER) + triplets->count,
                td_load_first(td_column(outer, TD_DOUBLET_HIT) + at, outer->count - at), bits);
    td_compress(td_column(triplets, TD_TRIPLET_Q_OVER_PT) + triplets->count, q_over_pt, bits);
    td_compress(td_column(triplets, TD_TRIPLET_Q_OVER_PT_VARIANCE) + triplets->count, variance, bits);
    td_compress(td_column(triplets, TD_TRIPLET_D0) + triplets->count, d0, bits);
    td_compress(td_column(triplets, TD_TRIPLET_QUALITY) + triplets->count, quality, bits);
    triplets->count += td_count_bits(bits);
}

#endif
