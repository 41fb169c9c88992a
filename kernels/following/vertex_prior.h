/* A real track starts at a collision, where others start too; a fake starts anywhere along the beam. That is
 * most of what tells them apart when a track crosses only three layers. An item is a seed, by rank. */
#ifndef TD_KERNELS_FOLLOWING_VERTEX_PRIOR_H
#define TD_KERNELS_FOLLOWING_VERTEX_PRIOR_H

#include "kernels/following/args.h"
#include "kernels/maths.h"

#define TD_Z0_BINS_PER_MM 8.0F

/* Bins are centred on the beam spot, and the end ones take all that lies beyond. */
TD_INLINE int32_t td_z0_bin(const td_followed *seed, float shift)
{
    const float place = (seed->z0 + shift) * TD_Z0_BINS_PER_MM + 0.5F * TD_Z0_BINS;
    return seed->event * TD_Z0_BINS +
           (place > 0 ? (place < TD_Z0_BINS - 1 ? (int32_t)place : TD_Z0_BINS - 1) : 0);
}

TD_INLINE bool td_has_vote(const td_follow_args *args, const td_followed *seed)
{
    return seed->stage == TD_SEED_TRACK && seed->weight >= args->cuts.trusted_weight;
}

TD_INLINE void td_vote_for_z0(const td_follow_args *args, int64_t rank)
{
    if (td_has_vote(args, &args->seeds[rank]))
        td_atomic_add(&args->z0_votes[td_z0_bin(&args->seeds[rank], 0)], 1);
}

/* Within 0.06, which is plenty for a weight, and the same on every device. */
TD_INLINE float td_rough_log(float value)
{
    return TD_LN2 * ((float)(td_index_at(&value, 0) - 0x3F800000) * 0x1p-23F);
}

/* The votes have been scanned. */
TD_INLINE void td_weigh_z0(const td_follow_args *args, int64_t rank)
{
    const float even_votes = 50; /* spread evenly, so that a sparse event favours no place */
    td_followed *seed = &args->seeds[rank];
    if (seed->stage != TD_SEED_TRACK)
        return;
    const float reach = args->cuts.vertex_reach[0] + args->cuts.vertex_reach[1] * fabsf(seed->tau);
    const int32_t *votes = args->z0_votes, own = td_has_vote(args, seed), start = seed->event * TD_Z0_BINS;
    const int32_t first = td_z0_bin(seed, -reach), end = td_z0_bin(seed, reach) + 1;
    const float near = (float)(votes[end] - votes[first] - own),
                all = (float)(votes[start + TD_Z0_BINS] - votes[start] - own);
    const float odds = (near * (float)TD_Z0_BINS / (float)(end - first) + even_votes) / (all + even_votes);
    seed->weight += args->cuts.vertex_weight * td_rough_log(odds);
    if (!(seed->weight >= args->cuts.min_weight))
        seed->stage = TD_SEED_DROPPED;
}

#endif
