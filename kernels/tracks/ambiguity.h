/* Ambiguity resolution: drops the tracks that share too many hits with heavier ones. An item is a place in
 * `by_weight`.
 *
 * Going through the tracks one by one, heaviest first, would be serial. Instead the host repeats
 * td_bid_for_track_hits and td_accept_track for a few passes. A track is accepted once it would pass even if
 * every heavier track that is still open were accepted too, so each decision is the serial one. A track that
 * is still open after the last pass is dropped. */
#ifndef TD_KERNELS_TRACKS_AMBIGUITY_H
#define TD_KERNELS_TRACKS_AMBIGUITY_H

#include "kernels/tracks/contest_args.h"
#include "kernels/vector.h"

/* Whether more than max_shared of a track's hits are marked by heavier tracks, which have lower places. The
 * marks are those of accepted tracks, and perhaps of the open ones' bids. */
TD_INLINE bool td_shares_too_much(const td_contest_args *args, int64_t place, bool counts_bids)
{
    const int32_t number = args->by_weight[place], count = args->rivals[number].hit_count;
    int shared = 0;
    for (int i = 0; i < count; i++) {
        const int32_t hit = args->hits[(int64_t)number * args->stride + i];
        shared += (td_atomic_load(&args->owners[hit]) < place) | (counts_bids && args->bids[hit] < place);
    }
    return (float)shared > args->cuts.max_shared * (float)count;
}

TD_INLINE void td_mark_track_hits(const td_contest_args *args, int64_t place, int32_t *marks)
{
    const int32_t number = args->by_weight[place];
    for (int i = 0; i < args->rivals[number].hit_count; i++)
        td_atomic_min(&marks[args->hits[(int64_t)number * args->stride + i]], (int32_t)place);
}

/* Drops an open track that shares too much with those accepted. Every other open one bids for its
 * hits. */
TD_INLINE void td_bid_for_track_hits(const td_contest_args *args, int64_t place)
{
    td_rival *rival = &args->rivals[args->by_weight[place]];
    if (rival->state == TD_RIVAL_OPEN && td_shares_too_much(args, place, false))
        rival->state = TD_RIVAL_OUT;
    if (rival->state == TD_RIVAL_OPEN)
        td_mark_track_hits(args, place, args->bids);
}

/* Accepts an open track that shares little enough with all the heavier owners and bidders. A track that is
 * accepted meanwhile has bid already, so the order of the items changes nothing. */
TD_INLINE void td_accept_track(const td_contest_args *args, int64_t place)
{
    td_rival *rival = &args->rivals[args->by_weight[place]];
    if (rival->state != TD_RIVAL_OPEN || td_shares_too_much(args, place, true))
        return;
    rival->state = TD_RIVAL_ACCEPTED;
    td_mark_track_hits(args, place, args->owners);
    args->kept_tracks[place] = 1;
    args->kept_hits[place] = rival->hit_count;
}

#endif
