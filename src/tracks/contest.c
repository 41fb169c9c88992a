#include "src/tracks/contest.h"

#include "src/device/sort.h"

/* A fixed number of passes needs no wait to see whether all is decided. Only a candidate at the end of a
 * longer chain of rivals is left undecided, and loses. */
enum { PASSES = 6 };
enum { NO_MARK = 0x7F }; /* in every byte of an int32_t, it is above any place */

/* Raises the weight of a candidate whose z0 is near those of trusted ones, since real tracks share vertices
 * and fakes do not. */
static void weigh_by_vertices(td_lane *lane, td_contest_args *args)
{
    const int32_t bins = args->event_count * TD_Z0_BINS + 1;
    TD_FILLED(lane, args->z0_votes, 0, bins);
    td_launch(lane, TD_KERNEL_vote_for_z0, args, args->count);
    lane->device->ops->scan(lane, args->z0_votes, bins);
    for (size_t i = 0; i < TD_COUNT(args->sort_keys); i++)
        TD_SCRATCH(lane, args->sort_keys[i], args->count);
    td_launch(lane, TD_KERNEL_weigh_z0, args, args->count);
}

static void sort_by_weight(td_lane *lane, td_contest_args *args)
{
    const td_sort_key keys[] = {
        {args->sort_keys[0], TD_TIE_LIMIT}, {args->sort_keys[1]}, {args->sort_keys[2], args->event_count}};
    args->by_weight = td_sort_rows(lane, keys, TD_COUNT(keys), args->count, &args->first_place);
}

void td_contest_settle(td_lane *lane, td_contest_args *args, int passes)
{
    TD_FILLED(lane, args->kept_tracks, 0, args->count + 1);
    TD_FILLED(lane, args->kept_hits, 0, args->count + 1);
    TD_FILLED(lane, args->owners, NO_MARK, args->hit_count);
    TD_SCRATCH(lane, args->bids, args->hit_count);
    for (int pass = 0; pass < passes; pass++) {
        lane->device->ops->fill(lane, args->bids, NO_MARK, sizeof *args->bids * (size_t)args->hit_count);
        td_launch(lane, TD_KERNEL_bid_for_track_hits, args, args->count);
        td_launch(lane, TD_KERNEL_accept_track, args, args->count);
    }
    lane->device->ops->scan(lane, args->kept_tracks, args->count + 1);
}

void td_contest_run(td_lane *lane, td_contest_args *args)
{
    weigh_by_vertices(lane, args);
    sort_by_weight(lane, args);
    td_contest_settle(lane, args, PASSES);
}
