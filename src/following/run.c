/* Runs track following on a batch: indexes its hits, ranks its seeds, follows them in rounds, and picks among
 * the tracks. */
#include <inttypes.h>

#include "src/device/sort.h"
#include "src/following/follower.h"
#include "src/graphs/hit_features.h"
#include "src/tracks/contest.h"

enum { GPU_WORKERS = 1024 };            /* the most warps that follow at once, each with a workspace */
enum { COMBINATIONS_FOR_A_TRIAL = 13 }; /* of the seeder's, which take as long as trying a hit here */
enum { NO_MARK = 0x7F };                /* in every byte of an int32_t, it is above any seed's rank */

static void index_hits(td_lane *lane, td_follow_args *args)
{
    const int32_t count = args->batch.hit_count,
                  bins = args->batch.event_count * args->layer_count * TD_FOLLOW_PHI_BINS;
    args->phi = td_hit_polar(lane, &args->batch, TD_FROM_ORIGIN).phi;
    int32_t **by_hit[] = {&args->bins, &args->rows, &args->places, &args->bids};
    for (size_t i = 0; i < TD_COUNT(by_hit); i++)
        TD_SCRATCH(lane, *by_hit[i], count);
    td_hit_index *hits = &args->hits;
    float **columns[] = {&hits->x, &hits->y, &hits->z, &hits->var_r, &hits->var_z, &args->hit_layers};
    for (size_t i = 0; i < TD_COUNT(columns); i++)
        TD_SCRATCH(lane, *columns[i], count + TD_MAX_ELEMENTS);
    TD_SCRATCH(lane, hits->bin_offsets, bins + 1);
    hits->phi_bins = TD_FOLLOW_PHI_BINS;
    td_launch(lane, TD_KERNEL_bin_any_hit, args, count);
    lane->device->ops->group(lane, args->bins, count, bins, hits->bin_offsets, args->rows);
    td_launch(lane, TD_KERNEL_place_hit, args, count + TD_MAX_ELEMENTS);
}

static void rank_seeds(td_lane *lane, td_follow_args *args)
{
    const int64_t count = args->seed_count;
    for (size_t i = 0; i < TD_COUNT(args->sort_keys); i++)
        TD_SCRATCH(lane, args->sort_keys[i], count);
    TD_SCRATCH(lane, args->seeds, count);
    TD_SCRATCH(lane, args->branches, count * args->cuts.max_branches);
    TD_SCRATCH(lane, args->track_places, count * TD_MAX_TRACK_HITS);
    td_launch(lane, TD_KERNEL_key_seed, args, count);
    const td_sort_key keys[] = {
        {args->sort_keys[0]}, {args->sort_keys[1]}, {args->sort_keys[2], args->batch.event_count}};
    const int32_t *first_seed = NULL;
    args->found_order = td_sort_rows(lane, keys, TD_COUNT(keys), args->seed_count, &first_seed);
    td_launch(lane, TD_KERNEL_start_seed, args, count);
}

/* Each round follows the seeds that rank first on all of their hits, and drops those whose track has been
 * found. The last round follows all that are left. */
static void follow_in_rounds(td_lane *lane, td_follow_args *args)
{
    const td_device *device = lane->device;
    const int32_t count = args->seed_count;
    const int32_t workers = device->is_cpu ? TD_MIN(TD_CEIL_DIV(count, TD_MAX_ELEMENTS), device->lanes)
                                           : TD_MIN(count, GPU_WORKERS);
    args->sharers = device->is_cpu ? 1 : workers;
    TD_SCRATCH(lane, args->classes, count);
    TD_SCRATCH(lane, args->class_offsets, TD_TAU_CLASSES + 2);
    TD_SCRATCH(lane, args->order, count);
    TD_FILLED(lane, args->next_place, 0, args->cuts.rounds);
    TD_SCRATCH(lane, args->workspaces, workers * TD_FOLLOW_WORKSPACE(args));
    TD_FILLED(lane, args->is_taken, 0, args->batch.hit_count);
    for (int round = 1; !lane->error.code && round <= args->cuts.rounds; round++) {
        args->is_last_round = round == args->cuts.rounds;
        device->ops->fill(lane, args->bids, NO_MARK, sizeof *args->bids * args->batch.hit_count);
        td_launch(lane, TD_KERNEL_bid_for_seed_hits, args, count);
        td_launch(lane, TD_KERNEL_activate_seed, args, count);
        device->ops->group(lane, args->classes, count, TD_TAU_CLASSES + 1, args->class_offsets, args->order);
        td_launch(lane, TD_KERNEL_follow_seeds, args, workers);
        args->next_place++;
    }
}

static void resolve_ambiguities(td_lane *lane, td_follow_args *args, bool drops_shared_hits)
{
    const int32_t count = args->seed_count;
    args->contest =
        (td_contest_args){args->cuts.contest, args->batch.event_count,   args->batch.hit_count, count,
                          TD_MAX_TRACK_HITS,  .hits = args->track_places};
    TD_SCRATCH(lane, args->contest.rivals, count);
    td_launch(lane, TD_KERNEL_enter_followed, args, count);
    td_contest_run(lane, &args->contest);
    if (drops_shared_hits)
        td_launch(lane, TD_KERNEL_drop_shared_hits, args, count);
    lane->device->ops->scan(lane, args->contest.kept_hits, count + 1);
    TD_SCRATCH(lane, args->output_offsets, count + 1);
    TD_SCRATCH(lane, args->output_histories, count);
    TD_SCRATCH(lane, args->output_rows, (int64_t)count * TD_MAX_TRACK_HITS);
    td_launch(lane, TD_KERNEL_write_followed, args, count + 1);
    td_launch(lane, TD_KERNEL_tally_followed, args, args->batch.event_count + 1);
}

/* Kernels know only max_work, so an event with a lower allowance starts with the difference already spent. */
static uint64_t work_withheld(const td_follower *follower, const td_event *event)
{
    return follower->cuts.max_work -
           td_event_afford(event, follower->cuts.max_work, COMBINATIONS_FOR_A_TRIAL);
}

td_code td_follower_run(const td_follower *follower, td_placed_follower placed, td_lane *lane,
                        td_event *const *events, const td_hit_batch *hits, const td_found_seeds *seeds,
                        td_candidates *candidates)
{
    const int32_t count = hits->event_count, seed_count = seeds->tallies[count].first_seed;
    /* Kernels gather with 32-bit indices. */
    if (seed_count > INT32_MAX / TD_MAX_TRACK_HITS ||
        count > INT32_MAX / (follower->layer_count * TD_FOLLOW_PHI_BINS) - 1)
        return td_fail(&lane->error, TD_RESOURCE_EXHAUSTED, "%d seeds among %d hits are too many to follow",
                       seed_count, hits->hit_count);
    td_follow_args args = {follower->cuts,
                           *placed.geometry,
                           placed.layers,
                           follower->layer_count,
                           *hits,
                           .seed_count = seed_count,
                           .found_hits = seeds->hits,
                           .found_quality = seeds->quality,
                           .triplet_quality = seeds->triplet_quality};
    td_follow_tally *tallies = NULL;
    int32_t *first_track = NULL, hit_count = 0;
    TD_HOST_SCRATCH(lane, first_track, count + 1);
    TD_HOST_SCRATCH(lane, tallies, count + 1);
    TD_TRY(lane->error.code);
    for (int32_t i = 0; i <= count; i++)
        tallies[i] = (td_follow_tally){i < count ? work_withheld(follower, events[i]) : 0};
    args.tallies = TD_SEND(lane, tallies, count + 1);
    index_hits(lane, &args);
    rank_seeds(lane, &args);
    follow_in_rounds(lane, &args);
    resolve_ambiguities(lane, &args, follower->drops_shared_hits);

    TD_TRY(lane->error.code);
    lane->device->ops->download(lane, tallies, args.tallies, sizeof *tallies * (count + 1));
    lane->device->ops->download(lane, &hit_count, args.contest.kept_hits + seed_count, sizeof hit_count);
    TD_TRY(lane->device->ops->wait(lane));
    first_track[count] = tallies[count].first_track;
    for (int32_t i = 0; i < count; i++) {
        td_event_spend(events[i], tallies[i].work - work_withheld(follower, events[i]),
                       COMBINATIONS_FOR_A_TRIAL);
        first_track[i] = tallies[i].first_track;
        if (tallies[i].work > follower->cuts.max_work && !events[i]->error.code)
            td_error_set(&events[i]->error, TD_RESOURCE_EXHAUSTED,
                         "the event's hits are so crowded that following its seeds needs more than the "
                         "model's max_work of %" PRIu64 " trials",
                         follower->cuts.max_work);
    }
    *candidates =
        (td_candidates){args.output_offsets, args.output_rows, hit_count, first_track, args.output_histories};
    return TD_OK;
}
