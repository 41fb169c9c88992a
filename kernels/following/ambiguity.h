/* Drops tracks that share too many hits with heavier ones, and writes the rest. An item is a place in
 * `by_weight`.
 *
 * A track is accepted once it would pass even if every heavier track that is still open were accepted too.
 * That gives what going through them one by one would, but in a few passes. */
#ifndef TD_KERNELS_FOLLOWING_AMBIGUITY_H
#define TD_KERNELS_FOLLOWING_AMBIGUITY_H

#include "kernels/following/index.h"

TD_INLINE void td_key_track(const td_follow_args *args, int64_t rank)
{
    args->sort_keys[1][rank] = td_sortable(-args->seeds[rank].weight);
    args->sort_keys[2][rank] = (uint32_t)args->seeds[rank].event;
}

/* A hit is shared if its mark is below the track's own place. */
TD_INLINE bool td_shares_too_much(const td_follow_args *args, int64_t place, const int32_t *marks)
{
    const int32_t rank = args->by_weight[place], count = args->seeds[rank].hit_count;
    int shared = 0;
    for (int i = 0; i < count; i++)
        shared += marks[args->track_places[(int64_t)rank * TD_MAX_TRACK_HITS + i]] < place;
    return (float)shared > args->cuts.max_shared * (float)count;
}

TD_INLINE void td_mark_track_hits(const td_follow_args *args, int64_t place, int32_t *marks)
{
    const int32_t rank = args->by_weight[place];
    for (int i = 0; i < args->seeds[rank].hit_count; i++)
        td_atomic_min(&marks[args->track_places[(int64_t)rank * TD_MAX_TRACK_HITS + i]], (int32_t)place);
}

/* Here `is_taken` holds the place of the heaviest accepted track. */
TD_INLINE void td_bid_for_track_hits(const td_follow_args *args, int64_t place)
{
    td_followed *seed = &args->seeds[args->by_weight[place]];
    if (seed->stage == TD_SEED_TRACK && td_shares_too_much(args, place, args->is_taken))
        seed->stage = TD_SEED_DROPPED;
    if (seed->stage >= TD_SEED_TRACK)
        td_mark_track_hits(args, place, args->bids);
}

TD_INLINE void td_accept_track(const td_follow_args *args, int64_t place)
{
    td_followed *seed = &args->seeds[args->by_weight[place]];
    if (seed->stage != TD_SEED_TRACK || td_shares_too_much(args, place, args->bids))
        return;
    seed->stage = TD_SEED_ACCEPTED;
    td_mark_track_hits(args, place, args->is_taken);
    args->kept_tracks[place] = 1;
    args->kept_hits[place] = seed->hit_count;
}

/* An item may also be the end of the last track. */
TD_INLINE void td_write_followed(const td_follow_args *args, int64_t place)
{
    const int32_t number = args->kept_tracks[place], first = args->kept_hits[place];
    if (place < args->seed_count && number == args->kept_tracks[place + 1])
        return;
    args->output_offsets[number] = first;
    if (place == args->seed_count)
        return;
    const int32_t rank = args->by_weight[place];
    args->output_holes[number] = args->seeds[rank].holes;
    for (int i = 0; i < args->seeds[rank].hit_count; i++)
        args->output_rows[first + i] = args->rows[args->track_places[(int64_t)rank * TD_MAX_TRACK_HITS + i]];
}

/* An item is an event, or the end of the last one. */
TD_INLINE void td_tally_followed(const td_follow_args *args, int64_t event)
{
    args->tallies[event].first_track = args->kept_tracks[args->first_seed[event]];
}

#endif
