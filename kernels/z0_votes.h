/* Measures how many tracks start near a given z0.
 *
 * A real track starts at a collision, where others start too, but a fake starts anywhere along the beam. That
 * is most of what tells them apart when a track crosses only three layers. So each trusted track votes for
 * its z0, measured from the beam spot, in a histogram of TD_Z0_BINS bins for each event. */
#ifndef TD_KERNELS_Z0_VOTES_H
#define TD_KERNELS_Z0_VOTES_H

#include "kernels/hits.h"
#include "kernels/maths.h"

/* The histogram spans 256 mm on each side of the beam spot. */
#define TD_Z0_BINS_PER_MM 8.0F

/* The bin of z0 among the whole batch's bins. An event's two end bins take all that lies beyond them. */
TD_INLINE int32_t td_z0_bin(int32_t event, float z0)
{
    const float place = z0 * TD_Z0_BINS_PER_MM + 0.5F * TD_Z0_BINS;
    return event * TD_Z0_BINS + (place > 0 ? (place < TD_Z0_BINS - 1 ? (int32_t)place : TD_Z0_BINS - 1) : 0);
}

/* The natural logarithm to within 0.06, which is enough for a weight. A float's bits, less those of 1, are
 * nearly its base-2 logarithm in units of 2^-23. */
TD_INLINE float td_rough_log(float value)
{
    return TD_LN2 * ((float)(td_index_at(&value, 0) - 0x3F800000) * 0x1p-23F);
}

/* The log of the density of votes within `reach` mm of z0, over the event's mean density. A track that
 * `has_voted` does not count its own vote. `votes` holds the histogram's exclusive prefix sums. */
TD_INLINE float td_z0_log_odds(const int32_t *votes, int32_t event, float z0, float reach, bool has_voted)
{
    const float even_votes = 50; /* imaginary ones, spread evenly, so that a sparse event favours no z0 */
    const int32_t start = event * TD_Z0_BINS, first = td_z0_bin(event, z0 - reach),
                  end = td_z0_bin(event, z0 + reach) + 1;
    const float near = (float)(votes[end] - votes[first] - has_voted),
                all = (float)(votes[start + TD_Z0_BINS] - votes[start] - has_voted);
    return td_rough_log((near * (float)TD_Z0_BINS / (float)(end - first) + even_votes) / (all + even_votes));
}

#endif
