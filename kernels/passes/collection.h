/* Collects the tracks of each pass, and sorts them all by event. An item is a track. */
#ifndef TD_KERNELS_PASSES_COLLECTION_H
#define TD_KERNELS_PASSES_COLLECTION_H

#include "kernels/hit_lookup.h"
#include "kernels/passes/args.h"

/* Adds a track of the latest pass to those found, and takes its hits. */
TD_INLINE void td_collect_track(const td_pass_args *args, int64_t track)
{
    const int64_t number = args->found_tracks + track;
    for (int32_t at = args->offsets[track]; at < args->offsets[track + 1]; at++) {
        const int32_t row = args->left.rows[args->rows[at]];
        args->found.rows[args->found_hits + at] = row;
        args->is_taken[row] = 1;
    }
    td_track_history history = args->histories[track];
    for (int i = 0; i < TD_SEED_HITS; i++)
        history.seed[i] = args->left.rows[history.seed[i]];
    history.pass = args->pass;
    args->found.histories[number] = history;
    args->found.offsets[number + 1] = args->found_hits + args->offsets[track + 1];
    args->found_events[number] = td_event_of_row(&args->batch, history.seed[0]);
}

/* Writes the length of the track at a place in `order`, for a scan to turn into its offset. */
TD_INLINE void td_measure_collected(const td_pass_args *args, int64_t place)
{
    const int32_t *offsets = args->found.offsets + args->order[place];
    args->sorted.offsets[place] = offsets[1] - offsets[0];
}

TD_INLINE void td_sort_collected(const td_pass_args *args, int64_t place)
{
    const int32_t track = args->order[place];
    const int32_t *from = args->found.rows + args->found.offsets[track];
    for (int32_t at = args->sorted.offsets[place]; at < args->sorted.offsets[place + 1]; at++)
        args->sorted.rows[at] = *from++;
    args->sorted.histories[place] = args->found.histories[track];
}

#endif
