/* Runs the passes on a batch. Their tracks stay on the device, and each reuses the scratch of the one before.
 */
#include <inttypes.h>
#include <string.h>

#include "src/passes/passes.h"

static void take_lists(td_lane *lane, td_hit_lists *lists, int32_t tracks, int32_t hits)
{
    TD_FILLED(lane, lists->offsets, 0, tracks + 1);
    TD_SCRATCH(lane, lists->rows, hits);
    TD_SCRATCH(lane, lists->histories, tracks);
}

/* Queues the copying of the hits that no track has, and returns them as a batch. */
static td_hit_batch gather_leftovers(td_lane *lane, td_pass_args *args)
{
    const int32_t rows = args->batch.hit_count, events = args->batch.event_count,
                  count = rows - args->found_hits;
    td_leftovers *left = &args->left;
    float **floats[] = {&left->x, &left->y, &left->z, &left->cluster_width, &left->var_r, &left->var_z};
    for (size_t i = 0; i < TD_COUNT(floats); i++)
        TD_SCRATCH(lane, *floats[i], count);
    TD_SCRATCH(lane, left->volume_id, count);
    TD_SCRATCH(lane, left->layer_id, count);
    TD_SCRATCH(lane, left->rows, rows);
    TD_SCRATCH(lane, left->events, events + 1);
    TD_SCRATCH(lane, args->places, rows + 1);
    td_launch(lane, TD_KERNEL_flag_leftover, args, rows + 1);
    lane->device->ops->scan(lane, args->places, rows + 1);
    td_launch(lane, TD_KERNEL_list_leftover, args, rows);
    td_launch(lane, TD_KERNEL_copy_leftover, args, TD_MAX(count, events + 1));
    return (td_hit_batch){
        left->events,        events,      count,       left->x,         left->y,       left->z,
        left->cluster_width, left->var_r, left->var_z, left->volume_id, left->layer_id};
}

/* Adds a pass's tracks to those found. `first_tracks` counts those before each event, and then all of them.
 */
static void collect(td_lane *lane, td_pass_args *args, const td_candidates *tracks, int32_t *first_tracks)
{
    const int32_t count = tracks->event_offsets[args->batch.event_count];
    args->offsets = tracks->offsets;
    args->rows = tracks->hits;
    args->histories = tracks->histories;
    td_launch(lane, TD_KERNEL_collect_track, args, count);
    args->found_tracks += count;
    args->found_hits += tracks->hit_count;
    for (int32_t i = 0; i <= args->batch.event_count; i++)
        first_tracks[i] += tracks->event_offsets[i];
}

static void sort_by_event(td_lane *lane, td_pass_args *args)
{
    const int32_t count = args->found_tracks, events = args->batch.event_count;
    int32_t *order = NULL, *unused = NULL;
    args->order = TD_SCRATCH(lane, order, count);
    TD_SCRATCH(lane, unused, events + 1);
    take_lists(lane, &args->sorted, count, args->found_hits);
    lane->device->ops->group(lane, args->found_events, count, events, unused, order);
    td_launch(lane, TD_KERNEL_measure_collected, args, count);
    lane->device->ops->scan(lane, args->sorted.offsets, count + 1);
    td_launch(lane, TD_KERNEL_sort_collected, args, count);
}

/* A refused event stays in the batch, but has no work left to spend. One that was refused by a limit of the
 * pass's own keeps that message. */
static void stop_refused(const td_passes *passes, td_event *event, bool *is_stopped)
{
    if (!event->error.code || *is_stopped)
        return;
    if (event->work_allowance == TD_SPENT_ALLOWANCE)
        td_error_set(&event->error, TD_RESOURCE_EXHAUSTED,
                     "the event's hits are so crowded that its passes need more than the model's max_work "
                     "of %" PRIu64 " combinations",
                     passes->max_work);
    event->work_allowance = TD_SPENT_ALLOWANCE;
    *is_stopped = true;
}

td_code td_passes_run(const td_passes *passes, const td_placed_search *placed,
                      const td_fit_geometry *geometry, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_candidates *candidates)
{
    const td_device_ops *ops = lane->device->ops;
    const int32_t most_tracks = hits->hit_count / 2;
    td_pass_args args = {*hits};
    int32_t *first_tracks = NULL;
    bool *is_stopped = NULL;
    TD_FILLED(lane, args.is_taken, 0, hits->hit_count);
    TD_SCRATCH(lane, args.found_events, most_tracks);
    take_lists(lane, &args.found, most_tracks, hits->hit_count);
    if (!TD_HOST_SCRATCH(lane, first_tracks, hits->event_count + 1) ||
        !TD_HOST_SCRATCH(lane, is_stopped, hits->event_count))
        return lane->error.code;
    memset(first_tracks, 0, sizeof *first_tracks * ((size_t)hits->event_count + 1));
    for (int32_t i = 0; i < hits->event_count; i++) {
        events[i]->work_allowance = passes->max_work;
        is_stopped[i] = false;
    }

    ops->hold(lane);
    for (; args.pass < passes->count; args.pass++) {
        const td_hit_batch left = gather_leftovers(lane, &args);
        td_candidates tracks;
        TD_TRY(td_search_run(&passes->searches[args.pass], placed[args.pass], geometry, lane, events, &left,
                             roi_slot, &tracks));
        collect(lane, &args, &tracks, first_tracks);
        for (int32_t i = 0; i < hits->event_count; i++)
            stop_refused(passes, events[i], &is_stopped[i]);
        ops->recycle(lane);
    }
    sort_by_event(lane, &args);
    *candidates = (td_candidates){args.sorted.offsets, args.sorted.rows, args.found_hits, first_tracks,
                                  args.sorted.histories};
    return lane->error.code;
}
