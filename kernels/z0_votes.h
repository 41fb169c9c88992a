/* A real track starts at a collision, where others start too; a fake starts anywhere along the beam. That is
 * most of what tells them apart when a track crosses only three layers. So sure tracks vote for their z0,
 * measured from the beam spot, in TD_Z0_BINS bins for each event. */
#ifndef TD_KERNELS_Z0_VOTES_H
#define TD_KERNELS_Z0_VOTES_H

#include "kernels/hits.h"
#include "kernels/maths.h"

#define TD_Z0_BINS_PER_MM 8.0F

/* The end bins take all that lies beyond. */
TD_INLINE int32_t td_z0_bin(int32_t event, float z0)
{
    const float place = z0 * TD_Z0_BINS_PER_MM + 0.5F * TD_Z0_BINS;
    return event * TD_Z0_BINS + (place > 0 ? (place < TD_Z0_BINS - 1 ? (int32_t)place : TD_Z0_BINS - 1) : 0);
}

/* Within 0.06, which is plenty for a weight, and the same on every device. */
TD_INLINE float td_rough_log(float value)
{
    return TD_LN2 * ((float)(td_index_at(&value, 0) - 0x3F800000) * 0x1p-23F);
}

/* The log of the density of others' votes within `reach` of z0, over their mean density. `votes` have been
 * scanned. */
TD_INLINE float td_z0_log_odds(const int32_t *votes, int32_t event, float z0, float reach, bool has_voted)
{
    const float even_votes = 50; /* spread evenly, so that a sparse event favours no place */
    const int32_t start = event * TD_Z0_BINS, first = td_z0_bin(event, z0 - reach),
                  end = td_z0_bin(event, z0 + reach) + 1;
    const float near = (float)(votes[end] - votes[first] - has_voted),
                all = (float)(votes[start + TD_Z0_BINS] - votes[start] - has_voted);
    return td_rough_log((near * (float)TD_Z0_BINS / (float)(end - first) + even_votes) / (all + even_votes));
}

#endif
