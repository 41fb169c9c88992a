/* Chooses which seeds to follow in a round. An item is a seed, by rank.
 *
 * Most tracks have several seeds, and following one of them is enough. So a round follows only the waiting
 * seeds that rank first on all three of their hits, and the last round follows all that are left. Which seeds
 * are skipped then depends on their ranks, and never on timing. */
#ifndef TD_KERNELS_FOLLOWING_ROUNDS_H
#define TD_KERNELS_FOLLOWING_ROUNDS_H

#include "kernels/following/args.h"
#include "kernels/vector.h"

/* Drops a waiting seed if trusted tracks have two of its hits, since its track has then been found. Otherwise
 * the seed bids its rank for each of its hits. */
TD_INLINE void td_bid_for_seed_hits(const td_follow_args *args, int64_t rank)
{
    td_followed *seed = &args->seeds[rank];
    const int32_t *hits = seed->seed_hits;
    if (seed->state == TD_SEED_WAITING &&
        args->is_taken[hits[0]] + args->is_taken[hits[1]] + args->is_taken[hits[2]] >= 2)
        seed->state = TD_SEED_DROPPED;
    for (int i = 0; seed->state == TD_SEED_WAITING && i < 3; i++)
        td_atomic_min(&args->bids[hits[i]], (int32_t)rank);
}

/* Maps any tau to one of TD_TAU_CLASSES classes, in order. A NaN goes to the first. */
TD_INLINE int32_t td_tau_class(float tau)
{
    const float middle_tau = 3; /* half of the classes are for a smaller |tau|; it affects only the speed */
    const float place = (0.5F + 0.5F * tau / (middle_tau + fabsf(tau))) * (float)TD_TAU_CLASSES;
    return place > 0 && place < (float)TD_TAU_CLASSES ? (int32_t)place : 0;
}

/* Activates a waiting seed that won all of its bids. Seeds that are not active go in one more class, after
 * the rest. */
TD_INLINE void td_activate_seed(const td_follow_args *args, int64_t rank)
{
    td_followed *seed = &args->seeds[rank];
    bool is_best = true;
    for (int i = 0; i < 3; i++)
        is_best = is_best && args->bids[seed->seed_hits[i]] == rank;
    if (seed->state == TD_SEED_WAITING && (is_best || args->is_last_round))
        seed->state = TD_SEED_ACTIVE;
    args->classes[rank] = seed->state == TD_SEED_ACTIVE ? td_tau_class(seed->tau) : TD_TAU_CLASSES;
}

#endif
