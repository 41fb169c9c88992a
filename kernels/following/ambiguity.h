/* Enters the followed tracks in the contest for hits (kernels/tracks/ambiguity.h), and writes the winners as
 * candidates for the fit. */
#ifndef TD_KERNELS_FOLLOWING_AMBIGUITY_H
#define TD_KERNELS_FOLLOWING_AMBIGUITY_H

#include "kernels/following/index.h"

TD_INLINE void td_enter_followed(const td_follow_args *args, int64_t rank)
{
    const td_followed *seed = &args->seeds[rank];
    const td_rival rival = {seed->event,     seed->state == TD_SEED_TRACK ? TD_RIVAL_OPEN : TD_RIVAL_OUT,
                            seed->hit_count, 0,
                            seed->weight,    seed->tau,
                            seed->z0};
    args->contest.rivals[rank] = rival;
}

/* Leaves the track at a place in the contest's order only those hits that no heavier one has. */
TD_INLINE void td_drop_shared_hits(const td_follow_args *args, int64_t place)
{
    const int32_t rank = args->contest.by_weight[place];
    int32_t *hits = args->track_places + (int64_t)rank * TD_MAX_TRACK_HITS, count = 0;
    for (int i = 0; i < args->contest.kept_hits[place]; i++)
        if (args->contest.owners[hits[i]] == place)
            hits[count++] = hits[i];
    args->seeds[rank].hit_count = args->contest.kept_hits[place] = count;
}

/* Writes the track at a place in the contest's order, if it won. One more item writes the last offset. */
TD_INLINE void td_write_followed(const td_follow_args *args, int64_t place)
{
    const int32_t number = args->contest.kept_tracks[place], first = args->contest.kept_hits[place];
    if (place < args->seed_count && number == args->contest.kept_tracks[place + 1])
        return;
    args->output_offsets[number] = first;
    if (place == args->seed_count)
        return;
    const int32_t rank = args->contest.by_weight[place];
    const int32_t *seed = args->seeds[rank].seed_hits;
    const td_track_history history = {args->seeds[rank].holes,
                                      {args->rows[seed[0]], args->rows[seed[1]], args->rows[seed[2]]},
                                      args->contest.rivals[rank].weight,
                                      0};
    args->output_histories[number] = history;
    for (int i = 0; i < args->seeds[rank].hit_count; i++)
        args->output_rows[first + i] = args->rows[args->track_places[(int64_t)rank * TD_MAX_TRACK_HITS + i]];
}

/* Records where an event's tracks start. One more item records the end of the last event's. */
TD_INLINE void td_tally_followed(const td_follow_args *args, int64_t event)
{
    args->tallies[event].first_track = args->contest.kept_tracks[args->contest.first_place[event]];
}

#endif
