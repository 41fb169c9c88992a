/* Clusters tracks in z0. Each track gets a density from its neighbours, and is linked to the nearest denser
 * one. The connected components of those links are the clusters.
 *
 * This follows Bocci et al., "Heterogeneous reconstruction of tracks and primary vertices with the CMS pixel
 * tracker". */
#ifndef TD_KERNELS_VERTICES_DENSITY_H
#define TD_KERNELS_VERTICES_DENSITY_H

#include "kernels/vertices/tracks.h"

/* Copies a track to its sorted place, and links it to itself. */
TD_INLINE void td_place_track(const td_vertex_args *args, int64_t place)
{
    const int64_t row = args->rows[place];
    args->z[place] = args->params[row * TD_PARAMETERS + TD_Z0];
    args->spreads[place] = args->track_spreads[row];
    args->selves[place] = args->links[place] = (int32_t)place;
}

TD_INLINE int32_t td_event_at_place(const td_vertex_args *args, int32_t place)
{
    return args->track_events[args->rows[place]];
}

/* The end of the next vector of places from `place`, which stays within one event and within the item. It is
 * `place` itself if the item has no more. */
TD_INLINE int32_t td_chunk_stop(const td_vertex_args *args, int64_t item, int32_t place)
{
    const int32_t end = (int32_t)(item + 1) * TD_VERTEX_CHUNK;
    if (place >= end || place >= args->first_place[args->event_count])
        return place;
    const int32_t event_end = args->first_place[td_event_at_place(args, place) + 1];
    const int32_t stop = event_end < end ? event_end : end;
    return stop < place + TD_ELEMENTS ? stop : place + TD_ELEMENTS;
}

/* The densities at places `begin` to `stop` - 1, one in each element. Each element adds up its own neighbours
 * in order, so the vector's width does not change the sum. A track whose spread is over max_z_error is too
 * vague to mark a vertex: it has no density, and adds to none. */
TD_INLINE td_vf td_sum_densities(const td_vertex_args *args, int32_t begin, int32_t stop)
{
    const td_vertex_cuts *cuts = &args->cuts;
    const float max_spread = cuts->max_z_error * cuts->max_z_error, reach = cuts->max_dz;
    const int32_t *bounds = args->first_place + td_event_at_place(args, begin);
    const td_vf z = td_load_first(args->z + begin, stop - begin);
    const td_vf spread = td_load_first(args->spreads + begin, stop - begin);
    const td_mask is_sharp = td_first_elements(stop - begin) & td_less_equal(spread, td_splat(max_spread));
    td_vf density = td_splat(0);
    int32_t other = begin;
    while (other > bounds[0] && args->z[begin] - args->z[other - 1] <= reach)
        other--;
    for (; other < bounds[1] && args->z[other] - args->z[stop - 1] <= reach; other++) {
        if (args->spreads[other] > max_spread)
            continue;
        const td_vf dz = z - args->z[other], variance = spread + args->spreads[other];
        const td_mask is_near = is_sharp & td_less_equal(td_abs(dz), td_splat(reach)) &
                                td_less(dz * dz, variance * cuts->max_chi2);
        /* The kernel is closeness^4, which is near a Gaussian but falls to zero at the cut. */
        const td_vf inverse = 1.0F / variance, closeness = 1.0F - dz * dz * inverse * (1 / cuts->max_chi2);
        const td_vf squared = closeness * closeness;
        density = density + td_select(is_near, squared * squared * td_sqrt(inverse), td_splat(0));
    }
    return density;
}

TD_INLINE void td_find_densities(const td_vertex_args *args, int64_t item, void *unused)
{
    (void)unused;
    for (int32_t place = (int32_t)item * TD_VERTEX_CHUNK, stop = 0;
         (stop = td_chunk_stop(args, item, place)) > place; place = stop)
        td_store_first(args->densities + place, td_sum_densities(args, place, stop), stop - place);
}

/* Links a track to the nearest denser one that is compatible with it. Of equal densities, the lower place
 * counts as denser. A partner's spread counts for no more than the track's own, or a vague track could join
 * two distinct vertices. */
TD_INLINE void td_link_track(const td_vertex_args *args, int64_t item)
{
    const int32_t place = (int32_t)item, event = td_event_at_place(args, place);
    if (event == args->event_count || !(args->densities[place] > 0))
        return;
    const float spread = args->spreads[place], density = args->densities[place];
    const float widest = sqrtf(2 * spread * args->cuts.max_chi2);
    float reach = widest < args->cuts.max_dz ? widest : args->cuts.max_dz;
    for (int32_t step = -1; step <= 1; step += 2) {
        const int32_t end = step < 0 ? args->first_place[event] - 1 : args->first_place[event + 1];
        for (int32_t other = place + step; other != end; other += step) {
            const float dz = fabsf(args->z[other] - args->z[place]), theirs = args->spreads[other];
            if (dz > reach)
                break;
            const bool is_denser =
                step < 0 ? args->densities[other] >= density : args->densities[other] > density;
            if (is_denser &&
                dz * dz <= args->cuts.max_chi2 * (spread + (theirs < spread ? theirs : spread))) {
                args->links[place] = other;
                reach = dz;
                break;
            }
        }
    }
}

#endif
