/* Drops tracks that share too many hits with heavier ones. An item is a place in `by_weight`.
 *
 * A track is accepted once it would pass even if every heavier track that is still open were accepted too.
 * That gives what going through them one by one would, but in a few passes. */
#ifndef TD_KERNELS_TRACKS_AMBIGUITY_H
#define TD_KERNELS_TRACKS_AMBIGUITY_H

#include "kernels/tracks/contest_args.h"
#include "kernels/vector.h"

/* A hit is shared if its mark is below the track's own place. */
TD_INLINE bool td_shares_too_much(const td_contest_args *args, int64_t place, const int32_t *marks)
{
    const int32_t number = args->by_weight[place], count = args->rivals[number].hit_count;
    int shared = 0;
    for (int i = 0; i < count; i++)
        shared += marks[args->hits[(int64_t)number * args->stride + i]] < place;
    return (float)shared > args->cuts.max_shared * (float)count;
}

TD_INLINE void td_mark_track_hits(const td_contest_args *args, int64_t place, int32_t *marks)
{
    const int32_t number = args->by_weight[place];
    for (int i = 0; i < args->rivals[number].hit_count; i++)
        td_atomic_min(&marks[args->hits[(int64_t)number * args->stride + i]], (int32_t)place);
}

TD_INLINE void td_bid_for_track_hits(const td_contest_args *args, int64_t place)
{
    td_rival *rival = &args->rivals[args->by_weight[place]];
    if (rival->stage == TD_RIVAL_OPEN && td_shares_too_much(args, place, args->owners))
        rival->stage = TD_RIVAL_OUT;
    if (rival->stage >= TD_RIVAL_OPEN)
        td_mark_track_hits(args, place, args->bids);
}

TD_INLINE void td_accept_track(const td_contest_args *args, int64_t place)
{
    td_rival *rival = &args->rivals[args->by_weight[place]];
    if (rival->stage != TD_RIVAL_OPEN || td_shares_too_much(args, place, args->bids))
        return;
    rival->stage = TD_RIVAL_ACCEPTED;
    td_mark_track_hits(args, place, args->owners);
    args->kept_tracks[place] = 1;
    args->kept_hits[place] = rival->hit_count;
}

#endif
