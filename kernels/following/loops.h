/* Finds the layers that a soft track meets on its way back towards the beam, once it has curled round. They
 * are on no road. Each element of a vector has one track. */
#ifndef TD_KERNELS_FOLLOWING_LOOPS_H
#define TD_KERNELS_FOLLOWING_LOOPS_H

#include "kernels/following/road.h"

/* Replaces `crossing` where a track in `may_return` first meets a layer while heading inward. `hit_layer` is
 * that of its last hit, and `tried` the distance of the last crossing since then. */
TD_INLINE void td_find_return(const td_follow_args *args, const td_track_state *track, td_vf hit_layer,
                              td_vf tried, td_mask may_return, td_crossing *crossing)
{
    const float longest = 5;  /* the most for u times curvature, which is a turn of 2.4 radians */
    const float nearest = 20; /* mm: a track that re-enters its own layer sooner has never left it */
    const td_course course = td_course_of(&args->geometry, track);
    const td_vf k = course.k, zero = td_splat(0);
    may_return = may_return & td_less(td_splat(2), td_abs(k) * args->cuts.loop_radius);
    if (!td_mask_bits(may_return))
        return;
    for (int32_t layer = 0; layer < args->layer_count; layer++) {
        const td_fit_surface *surface = &args->geometry.surfaces[layer];
        const td_vf u = surface->is_barrel ? td_barrel_return(&course, surface->position)
                                           : td_disc_distance(&course, track, surface->position);
        const td_vf own_least =
            surface->is_barrel ? td_select(td_is_set(course.radial), td_splat(nearest), td_splat(INFINITY))
                               : td_splat(INFINITY);
        td_mask meets = may_return & td_less(tried, u) & td_less(u, crossing->distance) &
                        td_less(td_abs(k * u), td_splat(longest)) &
                        td_less(td_select(td_same(hit_layer, td_splat((float)layer)), own_least, zero), u);
        if (!td_mask_bits(meets))
            continue;
        const td_points point = td_point_ahead(track, k, u);
        const td_vf cos = 1.0F - 0.25F * k * k * u * u,
                    sin = k * u; /* of the turn, times a positive factor */
        const td_vf radial =
            point.x * (track->cos * cos - track->sin * sin) + point.y * (track->sin * cos + track->cos * sin);
        meets =
            meets & td_less(radial, zero) &
            td_between(td_splat(surface->ends[0]), surface->is_barrel ? point.z : td_radius(point.x, point.y),
                       td_splat(surface->ends[1]));
        crossing->layer = td_select(meets, td_splat((float)layer), crossing->layer);
        crossing->distance = td_select(meets, u, crossing->distance);
        crossing->way = td_select(meets, td_splat(-1), crossing->way);
        crossing->point.x = td_select(meets, point.x, crossing->point.x);
        crossing->point.y = td_select(meets, point.y, crossing->point.y);
        crossing->point.z = td_select(meets, point.z, crossing->point.z);
    }
}

#endif
