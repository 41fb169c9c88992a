/* An electron's bremsstrahlung, as a jump in its q/p at the start of each step.
 *
 * By Bethe and Heitler's law, c = radiation lengths / ln 2 gives a chance of about c de / e of losing a small
 * share e of the energy. So most steps lose next to nothing and a few lose a lot, which no one Gaussian
 * describes. The fit therefore measures each jump from the hits on both sides of it. A jump that they show is
 * left free. Any other is held to the spread of the losses that are too small to show. */
#ifndef TD_KERNELS_FIT_RADIATION_H
#define TD_KERNELS_FIT_RADIATION_H

#include "kernels/fit/kalman.h"

/* All are in 1/GeV. */
typedef struct {
    td_vf jump, spread; /* the reference's jump, and the standard deviation of the true one about that */
    td_vf q_over_p;     /* of the reference, after the jump */
} td_radiation;

/* Lets q/p jump where the filter is, by a standard deviation of `spread`. */
TD_INLINE void td_filter_radiate(td_filter *filter, td_vf spread)
{
    const td_vf zero = td_splat(0), deviation[TD_DEVIATIONS] = {zero, zero, zero, zero, spread};
    td_filter_blur(filter, deviation, TD_DQ);
}

/* The RMS of a jump of which nothing is known yet, to first order in the loss and in the `path`, which is in
 * radiation lengths. */
TD_INLINE td_vf td_blind_spread(td_vf q_over_p, td_vf path)
{
    const float variance_per_path = 0.415F; /* log2(4 / 3), by Bethe and Heitler's law */
    return td_abs(q_over_p) * td_sqrt(variance_per_path * path);
}

/* What the hits on the two sides of a jump say of it, beyond the reference's. */
typedef struct {
    td_vf excess, error;
} td_seen_jump;

/* Merging the filters leaves five residuals, which are linear in the jump. So they are found twice: as they
 * are, and for a unit jump alone. */
TD_INLINE td_seen_jump td_measure_jump(const td_filter *before, const td_filter *after)
{
    td_vf residuals[2][TD_DEVIATIONS];
    TD_UNROLL
    for (int is_unit = 0; is_unit < 2; is_unit++) {
        td_filter merged = *before, other = *after;
        TD_UNROLL
        for (int i = 0; is_unit && i < TD_DEVIATIONS; i++) {
            merged.rows[i][TD_KNOWN] = td_splat(0);
            other.rows[i][TD_KNOWN] = other.rows[i][TD_DQ];
        }
        TD_UNROLL
        for (int i = 0; i < TD_DEVIATIONS; i++) {
            td_filter_absorb(&merged, other.rows[i], i);
            residuals[is_unit][i] = other.rows[i][TD_KNOWN];
        }
    }
    td_vf weight = td_splat(1e-10F), moment = td_splat(0); /* the least weight keeps the error finite */
    TD_UNROLL
    for (int i = 0; i < TD_DEVIATIONS; i++) {
        weight += residuals[1][i] * residuals[1][i];
        moment += residuals[1][i] * residuals[0][i];
    }
    const td_seen_jump seen = {moment / weight, 1.0F / td_sqrt(weight)};
    return seen;
}

/* Revises a step's radiation by what is seen of its jump. `path` is its radiation lengths. */
TD_INLINE td_radiation td_revise_radiation(td_radiation old, td_seen_jump seen, td_vf path)
{
    /* A layer has about one chance in twenty of a loss that shows, so a jump is believed where its likelihood
     * is twenty times that of none. */
    const float sigmas = 2.45F;
    /* A loss above this share of the energy is a rare tail, even where no hits could show it. Widening every
     * track's errors for those would make the errors of most too large. */
    const float most_unseen = 0.3F;
    const td_vf zero = td_splat(0), sign = td_select(td_less(old.q_over_p, zero), td_splat(-1), td_splat(1));
    const td_vf jump = old.jump + seen.excess, c = td_min(path * (1 / TD_LN2), td_splat(1));
    const td_vf unseen = td_min(sigmas * seen.error, most_unseen * td_abs(old.q_over_p));
    const td_mask shows = td_less(zero, path) & td_less(sigmas * seen.error, sign * jump);
    const td_radiation revised = {td_select(shows, jump, zero),
                                  td_select(shows, sign * jump, td_sqrt(0.5F * c) * unseen), old.q_over_p};
    return revised;
}

/* Tells a filter that has come back to a jump that it is greater than the reference's by `excess`. */
TD_INLINE void td_filter_undo_jump(td_filter *filter, td_vf excess)
{
    TD_UNROLL
    for (int i = 0; i < TD_DEVIATIONS; i++)
        filter->rows[i][TD_KNOWN] -= filter->rows[i][TD_DQ] * excess;
}

#endif
