/* Cuts on the fitted n-tuplets, enters them in the contest for hits (kernels/tracks/contest_args.h), and
 * writes the winners. */
#ifndef TD_KERNELS_TUPLETS_SELECTION_H
#define TD_KERNELS_TUPLETS_SELECTION_H

#include "kernels/fit/field.h"
#include "kernels/tuplets/doublets.h"

TD_INLINE float td_tuplet_result(const td_tuplet_args *args, int64_t tuplet, int field)
{
    return args->results[(int64_t)field * args->contest.count + tuplet];
}

/* Makes an n-tuplet a rival. It rejects one with too large a chi2, as a likely fake, and one outside the
 * wanted range of pT or d0. Hits that define no helix give a NaN or an infinity, and are rejected too. */
TD_INLINE void td_judge_tuplet(const td_tuplet_args *args, int64_t tuplet)
{
    const td_tuplet_cuts *cuts = &args->cuts;
    td_rival *rival = &args->contest.rivals[tuplet];
    const int32_t layers = args->lengths[tuplet];
    const float tau = td_tuplet_result(args, tuplet, TD_FIT_TAU),
                chi2 = td_tuplet_result(args, tuplet, TD_FIT_CHI2),
                d0 = fabsf(td_tuplet_result(args, tuplet, TD_D0)),
                q = td_tuplet_result(args, tuplet, TD_Q_OVER_P),
                variance = td_tuplet_result(args, tuplet, TD_FIT_COVARIANCE + TD_VARIANCE_AT(TD_Q_OVER_P));
    float sum = 0;
    for (int field = 0; field < TD_TUPLET_FIELDS; field++)
        sum += td_tuplet_result(args, tuplet, field);
    const bool passes =
        fabsf(sum) < INFINITY && chi2 <= cuts->max_chi2_per_dof * (float)(2 * layers - TD_PARAMETERS) &&
        td_sure_inverse_pt(&args->geometry, q, variance, tau) * cuts->min_pt <= 1 && d0 <= cuts->max_d0;
    rival->state = passes ? TD_RIVAL_OPEN : TD_RIVAL_OUT;
    rival->hit_count = layers;
    /* The low bits of the results break ties, since they do not depend on the order of the rows. */
    rival->tie = passes ? td_index_at(&sum, 0) & (TD_TIE_LIMIT - 1) : 0;
    rival->weight = !passes ? -INFINITY
                    : cuts->ranking == TD_RANK_TUPLETS_BY_CHI2
                        ? (float)layers + 1 / (1 + (layers == 3 ? d0 : chi2))
                        : td_tuplet_result(args, tuplet, TD_TUPLET_WEIGHT);
    rival->tau = tau;
    rival->z0 = td_tuplet_result(args, tuplet, TD_Z0) - args->seeding.batch.events[rival->event].beam[2];
}

/* Records where an event's tracks start in the output. One more item records the end of the last event's. */
TD_INLINE void td_tally_pixel_tracks(const td_tuplet_args *args, int64_t event)
{
    const int32_t first = args->contest.first_place[event];
    const td_fit_tally tally = {args->contest.kept_tracks[first], args->contest.kept_hits[first]};
    args->output.tallies[event] = tally;
    args->output.offsets[tally.first_track + event] = 0;
}

/* Writes the track at a place in the contest's order, if it won. */
TD_INLINE void td_write_pixel_track(const td_tuplet_args *args, int64_t place)
{
    const td_contest_args *contest = &args->contest;
    const int64_t track = contest->kept_tracks[place];
    if (track == contest->kept_tracks[place + 1])
        return;
    const int32_t tuplet = contest->by_weight[place], event = contest->rivals[tuplet].event;
    const int32_t first = contest->kept_hits[place], end = contest->kept_hits[place + 1];
    args->output.offsets[track + event + 1] = end - args->output.tallies[event].first_hit;
    for (int32_t at = first; at < end; at++)
        args->output.hits[at] = args->hits[contest->hits[(int64_t)tuplet * contest->stride + at - first]].row;
    for (int i = 0; i < TD_PARAMETERS; i++)
        args->output.params[track * TD_PARAMETERS + i] = td_tuplet_result(args, tuplet, i);
    for (int i = 0; i < TD_COVARIANCES; i++)
        args->output.cov[track * TD_COVARIANCES + i] = td_tuplet_result(args, tuplet, TD_FIT_COVARIANCE + i);
    args->output.chi2[track] = td_tuplet_result(args, tuplet, TD_FIT_CHI2);
}

#endif
