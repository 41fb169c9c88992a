/* Chooses which seeds and branches to follow, and keeps each seed's best track. An item is a seed, by rank.
 *
 * A round follows the waiting seeds that are the best on all of their hits, and the last round all that are
 * left. So which seeds are skipped depends on their ranks, and never on timing. */
#ifndef TD_KERNELS_FOLLOWING_ROUNDS_H
#define TD_KERNELS_FOLLOWING_ROUNDS_H

#include "kernels/following/args.h"
#include "kernels/lanes.h"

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

TD_INLINE float td_branch_field(const td_follow_args *args, int64_t place, int field)
{
    return args->results[(int64_t)field * args->seed_count + place];
}

TD_INLINE int32_t td_branch_hit(const td_follow_args *args, int64_t place, int step)
{
    return td_index_at(args->results, (int64_t)(TD_BRANCH_HITS + step) * args->seed_count + place);
}

/* Queues a branch for each layer that had more compatible hits than the track took, beyond where this one
 * forked.
 */
TD_INLINE void td_queue_branches(const td_follow_args *args, int64_t place, int32_t rank, int steps)
{
    td_followed *seed = &args->seeds[rank];
    const int32_t parent_ban = seed->branch.bans[0];
    bool is_beyond = parent_ban < 0;
    for (int step = 0;
         seed->branch.bans[1] < 0 && step < steps && seed->branch_count < args->cuts.max_branches; step++) {
        const int32_t hit = td_branch_hit(args, place, step);
        if (hit < 0)
            continue;
        is_beyond = is_beyond || args->hits[hit].layer == args->hits[parent_ban].layer;
        int taken = 1;
        while (step + taken < steps && td_branch_hit(args, place, step + taken) >= 0 &&
               args->hits[td_branch_hit(args, place, step + taken)].layer == args->hits[hit].layer)
            taken++;
        const td_branch branch = {{hit, parent_ban}};
        if (is_beyond && td_branch_field(args, place, TD_BRANCH_RIVALS + step) > (float)taken)
            args->branches[(int64_t)rank * args->cuts.max_branches + seed->branch_count++] = branch;
    }
}

/* Overlap hits were taken best first, but the fit wants them from the inside out. */
TD_INLINE void td_keep_branch(const td_follow_args *args, int64_t place, int32_t rank, int steps)
{
    int32_t *kept = args->track_places + (int64_t)rank * TD_MAX_TRACK_HITS, count = 0;
    for (int step = 0; step < steps && count < TD_MAX_TRACK_HITS; step++) {
        const int32_t hit = td_branch_hit(args, place, step);
        if (hit < 0)
            continue;
        const td_fit_hit *own = &args->hits[hit];
        int at = count++;
        for (; at > 0; at--) {
            const td_fit_hit *before = &args->hits[kept[at - 1]];
            const float step_out = own->is_barrel > 0 ? own->x * own->x + own->y * own->y -
                                                            (before->x * before->x + before->y * before->y)
                                                      : (own->z - before->z) * args->seeds[rank].tau;
            if (before->layer != own->layer || step_out >= 0)
                break;
            kept[at] = kept[at - 1];
        }
        kept[at] = hit;
    }
    args->seeds[rank].hit_count = count;
}

/* An item is a place in `order`. */
TD_INLINE void td_judge_branch(const td_follow_args *args, int64_t place)
{
    if (place >= args->class_offsets[TD_TAU_CLASSES])
        return;
    const int32_t rank = args->order[place];
    td_followed *seed = &args->seeds[rank];
    if (args->tallies[seed->event].work > args->cuts.max_work) { /* it may not have been followed */
        seed->stage = TD_SEED_DROPPED;
        args->classes[rank] = TD_TAU_CLASSES;
        return;
    }
    const int steps = (int)td_branch_field(args, place, TD_BRANCH_STEPS),
              holes = (int)td_branch_field(args, place, TD_BRANCH_HOLES);
    const float weight = td_branch_field(args, place, TD_BRANCH_WEIGHT);
    if (weight > seed->weight && holes <= args->cuts.max_holes) {
        seed->weight = weight;
        seed->holes = holes;
        td_keep_branch(args, place, rank, steps);
    }
    td_queue_branches(args, place, rank, steps);
    if (++seed->branches_run < seed->branch_count) {
        seed->branch = args->branches[(int64_t)rank * args->cuts.max_branches + seed->branches_run];
        return;
    }
    args->classes[rank] = TD_TAU_CLASSES;
    seed->stage = seed->hit_count > 0 ? TD_SEED_TRACK : TD_SEED_DROPPED;
    for (int i = 0; seed->weight >= args->cuts.contest.trusted_weight && i < seed->hit_count; i++)
        td_atomic_exchange(&args->is_taken[args->track_places[(int64_t)rank * TD_MAX_TRACK_HITS + i]], 1);
}

#endif
