/* Chooses which seeds to follow. An item is a seed, by rank.
 *
 * A round follows the waiting seeds that are the best on all of their hits, and the last round all that are
 * left. So which seeds are skipped depends on their ranks, and never on timing. */
#ifndef TD_KERNELS_FOLLOWING_ROUNDS_H
#define TD_KERNELS_FOLLOWING_ROUNDS_H

#include "kernels/following/args.h"
#include "kernels/vector.h"

TD_INLINE void td_bid_for_seed_hits(const td_follow_args *args, int64_t rank)
{
    td_followed *seed = &args->seeds[rank];
    const int32_t *hits = seed->seed_hits;
    if (seed->stage == TD_SEED_WAITING &&
        args->is_taken[hits[0]] + args->is_taken[hits[1]] + args->is_taken[hits[2]] >= 2)
        seed->stage = TD_SEED_DROPPED;
    for (int i = 0; seed->stage == TD_SEED_WAITING && i < 3; i++)
        td_atomic_min(&args->bids[hits[i]], (int32_t)rank);
}

TD_INLINE int32_t td_tau_class(float tau)
{
    const float place = (0.5F + 0.5F * tau / (3 + fabsf(tau))) * (float)TD_TAU_CLASSES;
    return place > 0 && place < (float)TD_TAU_CLASSES ? (int32_t)place : 0;
}

TD_INLINE void td_activate_seed(const td_follow_args *args, int64_t rank)
{
    td_followed *seed = &args->seeds[rank];
    bool is_best = true;
    for (int i = 0; i < 3; i++)
        is_best = is_best && args->bids[seed->seed_hits[i]] == rank;
    if (seed->stage == TD_SEED_WAITING && (is_best || args->is_last_round))
        seed->stage = TD_SEED_ACTIVE;
    args->classes[rank] = seed->stage == TD_SEED_ACTIVE ? td_tau_class(seed->tau) : TD_TAU_CLASSES;
}

#endif
