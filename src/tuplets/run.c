/* Runs the pixel track finder on a batch. Doublets and their links go into two pools that the whole batch
 * shares. */
#include <inttypes.h>
#include <math.h>

#include "src/tracks/contest.h"
#include "src/tuplets/finder.h"

/* First guesses at the pools' sizes, for each hit. A batch that needs more is searched again. One event's
 * guess is capped, since an overcrowded event would fill all of it before being refused. */
enum { USUAL_DOUBLETS = 64, USUAL_LINKS = 8, MAX_GUESSED_DOUBLETS = 6000000 };
enum { MAX_IN_A_POOL = INT32_MAX / 2 }; /* leaves room to spare in 32-bit indices */
/* A sector is the slice in phi of a layer that one CPU thread or GPU warp works on, and has about this many
 * hits. It takes room from the pool in blocks, of BLOCK_PER_HIT doublets for each of its hits. */
enum { CPU_SECTOR_HITS = 256, GPU_SECTOR_HITS = 16, BLOCK_PER_HIT = 8 };

td_code td_tuplet_finder_place(const td_tuplet_finder *finder, td_device *device,
                               td_placed_tuplet_finder *placed, td_error *error)
{
    const size_t layers = (size_t)finder->pairs.layer_count;
    TD_TRY(td_seeder_place(&finder->seeder, device, &placed->seeder, error));
    TD_TRY(
        device->ops->keep(device, finder->layers, layers * sizeof *finder->layers, &placed->layers, error));
    return device->ops->keep(device, finder->pairs.cuts, layers * layers * sizeof *finder->pairs.cuts,
                             &placed->pairs, error);
}

void td_tuplet_finder_evict(td_device *device, td_placed_tuplet_finder *placed)
{
    if (placed->seeder)
        td_seeder_evict(device, placed->seeder);
    device->ops->discard(device, placed->layers);
    device->ops->discard(device, placed->pairs);
}

/* The most work that an event may take. It grows with the hits, so that a small event cannot hold a device
 * for as long as the largest may. */
static uint64_t work_limit(const td_tuplet_finder *finder, const td_event *event)
{
    /* A smaller event counts as this large, so that a lone dense jet passes. */
    const int64_t least_hits = 10000;
    return (uint64_t)fmin(finder->max_work,
                          finder->max_work_per_hit * (double)TD_MAX(td_hit_count(event), least_hits));
}

static void cut_into_sectors(const td_device *device, td_tuplet_args *args)
{
    const td_seed_args *seeding = &args->seeding;
    const int32_t wanted = device->is_cpu ? CPU_SECTOR_HITS : GPU_SECTOR_HITS;
    const int32_t in_layer = seeding->batch.hit_count / (seeding->batch.event_count * seeding->layer_count);
    args->sectors = 1;
    while (args->sectors < seeding->cuts.phi_bins && 2 * args->sectors * wanted <= in_layer)
        args->sectors *= 2;
    args->doublet_block = BLOCK_PER_HIT * (in_layer / args->sectors);
}

static void describe_hits(td_lane *lane, td_tuplet_args *args)
{
    const int32_t hits = args->seeding.batch.hit_count;
    TD_SCRATCH(lane, args->points, hits);
    TD_SCRATCH(lane, args->hits, hits);
    TD_SCRATCH(lane, args->crowding, hits);
    TD_SCRATCH(lane, args->paths, (int64_t)hits * args->max_layers);
    td_launch(lane, TD_KERNEL_describe_hit, args, hits);
}

static bool is_over(const td_tuplet_tally *tally)
{
    return tally->work > tally->max_work;
}

static int32_t count_over(const td_tuplet_tally *tallies, int32_t events)
{
    int32_t count = 0;
    for (int32_t i = 0; i < events; i++)
        count += is_over(&tallies[i]);
    return count;
}

static int64_t sector_count(const td_tuplet_args *args)
{
    return (int64_t)args->seeding.batch.event_count * args->seeding.layer_count * args->sectors;
}

/* Zeroes the tallies for a new search. An event that is already over its limit keeps its work, so that the
 * kernels skip it. */
static void restart_tallies(td_lane *lane, td_tuplet_args *args, td_tuplet_tally *tallies)
{
    const int32_t events = args->seeding.batch.event_count;
    for (int32_t i = 0; i < events; i++)
        tallies[i] = (td_tuplet_tally){is_over(&tallies[i]) ? tallies[i].work : 0, tallies[i].max_work};
    args->tallies = TD_SEND(lane, tallies, events);
}

static td_code fetch_tallies(td_lane *lane, const td_tuplet_args *args, td_tuplet_tally *tallies)
{
    const size_t bytes = (size_t)args->seeding.batch.event_count * sizeof *tallies;
    lane->device->ops->download(lane, tallies, args->tallies, bytes);
    return lane->device->ops->wait(lane);
}

/* Finds the doublets and links, counts each hit's n-tuplets, and waits. `*used` is what was asked of the
 * pools. If that is more than they hold, the search must be made again. */
static td_code search(td_lane *lane, td_tuplet_args *args, td_tuplet_tally *tallies, td_pool_use *used)
{
    const int32_t hits = args->seeding.batch.hit_count;
    restart_tallies(lane, args, tallies);
    TD_FILLED(lane, args->used, 0, 1);
    TD_FILLED(lane, args->lists, 0, hits);
    TD_FILLED(lane, args->first_link, TD_NO_LINK, hits);
    TD_FILLED(lane, args->tuplet_offsets, 0, hits + 1);
    td_launch(lane, TD_KERNEL_find_doublets, args, sector_count(args));
    td_launch(lane, TD_KERNEL_link_doublets, args, sector_count(args));
    td_launch(lane, TD_KERNEL_mark_shortcuts, args, hits);
    td_launch(lane, TD_KERNEL_mark_continued, args, hits);
    td_launch(lane, TD_KERNEL_count_tuplets, args, hits);
    td_launch(lane, TD_KERNEL_tally_tuplets, args, hits);
    lane->device->ops->download(lane, used, args->used, sizeof *used);
    return fetch_tallies(lane, args, tallies);
}

/* Adds to `*count` the doublets of the events that are within their limits, without storing any. */
static td_code count_doublets(td_lane *lane, td_tuplet_args args, td_tuplet_tally *tallies, uint64_t *count)
{
    args.only_counts = true;
    args.seeding.doublet_capacity = 0;
    restart_tallies(lane, &args, tallies);
    td_launch(lane, TD_KERNEL_find_doublets, &args, sector_count(&args));
    TD_TRY(fetch_tallies(lane, &args, tallies));
    for (int32_t i = 0; i < args.seeding.batch.event_count; i++)
        *count += is_over(&tallies[i]) ? 0 : tallies[i].doublets;
    return TD_OK;
}

/* Makes each pool at least as large as `wanted`. Its contents are not kept. */
static td_code grow_pools(td_lane *lane, td_tuplet_args *args, td_pool_use wanted)
{
    if (wanted.doublets > MAX_IN_A_POOL || wanted.links > MAX_IN_A_POOL)
        return td_fail(&lane->error, TD_RESOURCE_EXHAUSTED, "%d hits make too many doublets to hold",
                       args->seeding.batch.hit_count);
    if (!args->doublets || wanted.doublets > (uint64_t)args->doublet_room) {
        args->doublet_room = (int32_t)wanted.doublets;
        TD_SCRATCH(lane, args->doublets, (int64_t)TD_PAIRED_FIELDS * (args->doublet_room + TD_MAX_ELEMENTS));
    }
    if (!args->links || wanted.links > (uint64_t)args->link_room) {
        args->link_room = (int32_t)wanted.links;
        TD_SCRATCH(lane, args->links, args->link_room);
    }
    return lane->error.code;
}

/* Searches with ever larger pools until they hold everything. This ends, because an event that needs too much
 * is refused by its limit on work. */
static td_code search_until_it_fits(td_lane *lane, td_tuplet_args *args, td_tuplet_tally *tallies,
                                    uint64_t guessed_doublets)
{
    const int64_t hits = args->seeding.batch.hit_count;
    const int32_t events = args->seeding.batch.event_count;
    const uint64_t last_blocks = /* each sector's last block is partly empty */
        (uint64_t)(TD_MIN(sector_count(args), hits) * (args->doublet_block + TD_MAX_ELEMENTS));
    td_pool_use wanted = {guessed_doublets + last_blocks, (uint64_t)(USUAL_LINKS * hits)};
    bool has_counted = false;
    for (int32_t refused = 0; refused < events; refused = count_over(tallies, events)) {
        td_pool_use used = {0};
        TD_TRY(grow_pools(lane, args, wanted));
        TD_TRY(search(lane, args, tallies, &used));
        const bool doublets_fit = used.doublets <= (uint64_t)args->doublet_room;
        if (doublets_fit && used.links <= (uint64_t)args->link_room)
            break;
        if (count_over(tallies, events) > refused) /* the others may fit without those */
            continue;
        if (doublets_fit) {
            wanted.links = used.links;
        } else if (has_counted) {
            wanted.doublets = 2 * used.doublets;
        } else {
            uint64_t count = 0;
            TD_TRY(count_doublets(lane, *args, tallies, &count));
            wanted.doublets = count + count / 2 + last_blocks; /* blocks are not filled to their ends */
            has_counted = true;
        }
    }
    return TD_OK;
}

static void fit_and_select(td_lane *lane, td_tuplet_args *args, int32_t count)
{
    const int32_t hits = args->seeding.batch.hit_count;
    lane->device->ops->scan(lane, args->tuplet_offsets, hits + 1);
    TD_SCRATCH(lane, args->tuplet_hits, (int64_t)count * args->max_layers);
    TD_SCRATCH(lane, args->lengths, count);
    TD_SCRATCH(lane, args->results, (int64_t)count * TD_TUPLET_FIELDS);
    args->contest = (td_contest_args){args->cuts.contest, args->seeding.batch.event_count, hits, count,
                                      args->max_layers,   .hits = args->tuplet_hits};
    TD_SCRATCH(lane, args->contest.rivals, count);
    td_launch(lane, TD_KERNEL_write_tuplets, args, hits);
    td_launch(lane, TD_KERNEL_fit_tuplets, args, TD_CEIL_DIV(count, TD_MAX_ELEMENTS));
    td_launch(lane, TD_KERNEL_judge_tuplet, args, count);
    td_contest_run(lane, &args->contest);
}

/* Two winners may be one particle, seen by overlapping modules of the same layers. So each winner takes in
 * the hits that are aligned with its own, and the contest is decided again. */
static void merge_overlaps(td_lane *lane, td_tuplet_args *args)
{
    enum { PASSES = 3 }; /* few rivals are left, so fewer than in a whole contest */
    td_contest_args *contest = &args->contest;
    contest->stride = args->max_layers * TD_HITS_PER_LAYER;
    contest->hits = TD_SCRATCH(lane, args->merged, (int64_t)contest->count * contest->stride);
    td_launch(lane, TD_KERNEL_merge_overlaps, args, contest->count);
    td_contest_settle(lane, contest, PASSES);
}

static void write_tracks(td_lane *lane, td_tuplet_args *args)
{
    const int32_t count = args->contest.count, bounds = args->contest.event_count + 1;
    /* Unless tracks may share all of their hits, each has one that no heavier track has. */
    const int64_t tracks = args->cuts.contest.max_shared < 1 ? TD_MIN(count, args->contest.hit_count) : count;
    TD_SCRATCH(lane, args->output.tallies, bounds);
    TD_SCRATCH(lane, args->output.offsets, tracks + bounds);
    TD_SCRATCH(lane, args->output.hits, tracks * args->contest.stride);
    TD_SCRATCH(lane, args->output.params, tracks * TD_PARAMETERS);
    TD_SCRATCH(lane, args->output.cov, tracks * TD_COVARIANCES);
    TD_SCRATCH(lane, args->output.chi2, tracks);
    lane->device->ops->scan(lane, args->contest.kept_hits, count + 1);
    td_launch(lane, TD_KERNEL_tally_pixel_tracks, args, bounds);
    td_launch(lane, TD_KERNEL_write_pixel_track, args, count);
}

td_code td_tuplet_finder_run(const td_tuplet_finder *finder, const td_placed_tuplet_finder *placed,
                             const td_fit_geometry *geometry, td_lane *lane, td_event *const *events,
                             const td_hit_batch *hits, td_fitted_tracks *tracks)
{
    td_tuplet_args args = {finder->cuts, .geometry = *geometry, placed->layers, placed->pairs,
                           .max_layers = finder->pairs.longest_path};
    td_tuplet_tally *tallies = NULL;
    TD_HOST_SCRATCH(lane, tallies, hits->event_count);
    TD_TRY(td_seeder_bin(&finder->seeder, placed->seeder, lane, events, hits, TD_NO_ROI, &args.seeding));
    args.seeding.doublet_capacity = INT32_MAX; /* the pool has room for a whole window */
    uint64_t guessed_doublets = 0;
    for (int32_t i = 0; i < hits->event_count; i++) {
        tallies[i] = (td_tuplet_tally){.max_work = work_limit(finder, events[i])};
        guessed_doublets += (uint64_t)TD_MIN(USUAL_DOUBLETS * td_hit_count(events[i]), MAX_GUESSED_DOUBLETS);
    }
    cut_into_sectors(lane->device, &args);
    describe_hits(lane, &args);
    TD_TRY(search_until_it_fits(lane, &args, tallies, guessed_doublets));

    uint64_t count = 0;
    for (int32_t i = 0; i < hits->event_count; i++) {
        count += tallies[i].tuplets;
        if (is_over(&tallies[i]))
            td_error_set(
                &events[i]->error, TD_RESOURCE_EXHAUSTED,
                "the event's hits are so crowded that linking them needs more than the model's max_work "
                "and max_work_per_hit allow it: %" PRIu64 " combinations, and %d for one hit",
                tallies[i].max_work, TD_MOST_HIT_WORK);
    }
    if (count > (uint64_t)(INT32_MAX / (args.max_layers * TD_HITS_PER_LAYER)))
        return td_fail(&lane->error, TD_RESOURCE_EXHAUSTED, "%" PRIu64 " n-tuplets are too many to fit",
                       count);
    fit_and_select(lane, &args, (int32_t)count);
    merge_overlaps(lane, &args);
    write_tracks(lane, &args);
    *tracks = args.output;
    return lane->error.code;
}
