/* A real track starts at a collision, where others start too; a fake starts anywhere along the beam. That is
 * most of what tells them apart when a track crosses only three layers. An item is a rival. */
#ifndef TD_KERNELS_TRACKS_VERTEX_PRIOR_H
#define TD_KERNELS_TRACKS_VERTEX_PRIOR_H

#include "kernels/maths.h"
#include "kernels/tracks/contest_args.h"

#define TD_Z0_BINS_PER_MM 8.0F

/* Bins are centred on the beam spot, and the end ones take all that lies beyond. */
TD_INLINE int32_t td_z0_bin(const td_rival *rival, float shift)
{
    const float place = (rival->z0 + shift) * TD_Z0_BINS_PER_MM + 0.5F * TD_Z0_BINS;
    return rival->event * TD_Z0_BINS +
           (place > 0 ? (place < TD_Z0_BINS - 1 ? (int32_t)place : TD_Z0_BINS - 1) : 0);
}

TD_INLINE bool td_has_vote(const td_contest_args *args, const td_rival *rival)
{
    return rival->stage == TD_RIVAL_OPEN && rival->weight >= args->cuts.trusted_weight;
}

TD_INLINE void td_vote_for_z0(const td_contest_args *args, int64_t item)
{
    if (td_has_vote(args, &args->rivals[item]))
        td_atomic_add(&args->z0_votes[td_z0_bin(&args->rivals[item], 0)], 1);
}

/* Within 0.06, which is plenty for a weight, and the same on every device. */
TD_INLINE float td_rough_log(float value)
{
    return TD_LN2 * ((float)(td_index_at(&value, 0) - 0x3F800000) * 0x1p-23F);
}

/* The votes have been scanned. */
TD_INLINE void td_weigh_z0(const td_contest_args *args, int64_t item)
{
    const float even_votes = 50; /* spread evenly, so that a sparse event favours no place */
    td_rival *rival = &args->rivals[item];
    if (rival->stage != TD_RIVAL_OPEN)
        return;
    const float reach = args->cuts.vertex_reach[0] + args->cuts.vertex_reach[1] * fabsf(rival->tau);
    const int32_t *votes = args->z0_votes, own = td_has_vote(args, rival), start = rival->event * TD_Z0_BINS;
    const int32_t first = td_z0_bin(rival, -reach), end = td_z0_bin(rival, reach) + 1;
    const float near = (float)(votes[end] - votes[first] - own),
                all = (float)(votes[start + TD_Z0_BINS] - votes[start] - own);
    const float odds = (near * (float)TD_Z0_BINS / (float)(end - first) + even_votes) / (all + even_votes);
    rival->weight += args->cuts.vertex_weight * td_rough_log(odds);
    if (!(rival->weight >= args->cuts.min_weight))
        rival->stage = TD_RIVAL_OUT;
}

#endif
