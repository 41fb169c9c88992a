/* Puts the hits of a candidate that came in no order into the order in which its particle met them. */
#ifndef TD_KERNELS_FIT_ORDERING_H
#define TD_KERNELS_FIT_ORDERING_H

#include "kernels/fit/args.h"
#include "kernels/vector.h"

TD_INLINE float td_radius_of_hit(const td_fit_hit *hit)
{
    return sqrtf(hit->x * hit->x + hit->y * hit->y);
}

/* How far a hit lies along a direction in r and z. With `by_depth`, only the coordinate through its layer
 * counts, since a strip may put the other far out. */
TD_INLINE float td_hit_progress(const td_fit_hit *hit, float dr, float dz, bool by_depth)
{
    const bool is_barrel = hit->is_barrel > 0;
    return (by_depth && !is_barrel ? 0 : dr * td_radius_of_hit(hit)) +
           (by_depth && is_barrel ? 0 : dz * hit->z);
}

/* Sorts the hits along the line in r and z from the innermost to the outermost, and then each layer's by
 * depth. */
TD_INLINE void td_order_hits(td_fit_hit *hits, int count)
{
    int inner = 0, outer = 0;
    for (int i = 1; i < count; i++) {
        inner = td_radius_of_hit(&hits[i]) < td_radius_of_hit(&hits[inner]) ? i : inner;
        outer = td_radius_of_hit(&hits[i]) > td_radius_of_hit(&hits[outer]) ? i : outer;
    }
    const float dr = td_radius_of_hit(&hits[outer]) - td_radius_of_hit(&hits[inner]),
                dz = hits[outer].z - hits[inner].z;
    for (int by_depth = 0; by_depth < 2; by_depth++)
        for (int i = 1; i < count; i++) {
            const td_fit_hit hit = hits[i];
            const float progress = td_hit_progress(&hit, dr, dz, by_depth);
            int at = i;
            for (; at > 0 && (!by_depth || hits[at - 1].layer == hit.layer) &&
                   progress < td_hit_progress(&hits[at - 1], dr, dz, by_depth);
                 at--)
                hits[at] = hits[at - 1];
            hits[at] = hit;
        }
}

#endif
