/* Runs the fit's kernels on a batch's candidates. */
#include "src/fit/fitter.h"

#include <stdlib.h>

#include "src/fit/geometry.h"

enum { CPU_ELEMENTS = 16 }; /* the floats in a CPU's widest vector: a worker fits that many tracks at once */
enum { GPU_WORKERS = 512 }; /* the most warps that fit at once, each with a workspace */
/* A CPU gets one worker for this many candidates, since fewer are not worth waking a thread for. */
enum { CPU_WORKER_TRACKS = 128 };

struct td_placed_fitter {
    td_fitter fitter;
    td_placed_geometry detector;
};

td_code td_fitter_place(const td_fitter *fitter, td_device *device, td_placed_fitter **placed,
                        td_error *error)
{
    *placed = calloc(1, sizeof **placed);
    if (!*placed)
        return td_fail_memory(error);
    (*placed)->fitter = *fitter;
    return td_fit_geometry_place(fitter->detector, fitter->particle, device, &(*placed)->detector, error);
}

void td_fitter_evict(td_device *device, td_placed_fitter *placed)
{
    if (placed)
        td_fit_geometry_evict(device, &placed->detector);
    free(placed);
}

const td_fit_geometry *td_fitter_geometry(const td_placed_fitter *placed)
{
    return &placed->detector.geometry;
}

/* Queues the fit. Each round fits the candidates that are still undecided, and may drop the worst hit of
 * each, which sends it on to the next round. */
static void fit_in_rounds(td_lane *lane, td_fit_args *args, int32_t hit_count)
{
    const td_device *device = lane->device;
    const int32_t count = args->count, lengths = args->cuts.max_hits + 1,
                  rounds = args->cuts.max_dropped_hits + 1;
    args->elements = device->is_cpu ? CPU_ELEMENTS : TD_MAX_ELEMENTS;
    const int32_t workers = TD_MIN(TD_CEIL_DIV(count, device->is_cpu ? CPU_WORKER_TRACKS : args->elements),
                                   device->is_cpu ? device->lanes : GPU_WORKERS);
    TD_SCRATCH(lane, args->tracks, count);
    TD_SCRATCH(lane, args->hits, hit_count);
    TD_SCRATCH(lane, args->lengths, count);
    TD_SCRATCH(lane, args->by_length, lengths + 1);
    TD_SCRATCH(lane, args->order, (int64_t)rounds * count);
    TD_SCRATCH(lane, args->workspaces, workers * TD_FIT_WORKSPACE(args));
    TD_SCRATCH(lane, args->fresh, (int64_t)count * TD_FIT_FIELDS);
    TD_SCRATCH(lane, args->results, (int64_t)count * TD_FIT_FIELDS);
    TD_FILLED(lane, args->next_chunk, 0, rounds);
    TD_FILLED(lane, args->refits, 0, rounds * lengths);
    TD_FILLED(lane, args->kept_tracks, 0, count + 1);
    TD_FILLED(lane, args->kept_hits, 0, count + 1);

    td_launch(lane, TD_KERNEL_begin_track, args, count);
    device->ops->group(lane, args->lengths, count, lengths, args->by_length, args->order);
    for (args->round = 0; args->round < rounds; args->round++)
        td_launch(lane, args->geometry.radiates ? TD_KERNEL_fit_electrons : TD_KERNEL_fit_candidates, args,
                  workers);
}

/* Queues the copying of the accepted tracks into columns without gaps. */
static void compact(td_lane *lane, td_fit_args *args, int32_t hit_count)
{
    const int64_t count = args->count, bounds = args->batch.event_count + 1;
    TD_SCRATCH(lane, args->output.tallies, bounds);
    TD_SCRATCH(lane, args->output.offsets, count + bounds);
    TD_SCRATCH(lane, args->output.hits, hit_count);
    TD_SCRATCH(lane, args->output.params, count * TD_PARAMETERS);
    TD_SCRATCH(lane, args->output.cov, count * TD_COVARIANCES);
    TD_SCRATCH(lane, args->output.chi2, count);
    lane->device->ops->scan(lane, args->kept_tracks, args->count + 1);
    lane->device->ops->scan(lane, args->kept_hits, args->count + 1);
    td_launch(lane, TD_KERNEL_write_track, args, TD_MAX(count, bounds));
}

td_code td_fitter_run(const td_placed_fitter *placed, td_lane *lane, const td_hit_batch *batch,
                      const td_candidates *candidates, td_event *const *events)
{
    const size_t count = (size_t)batch->event_count;
    /* Kernels gather the hits' fields with 32-bit indices. */
    if (candidates->hit_count > INT32_MAX / (int32_t)(sizeof(td_fit_hit) / sizeof(float)))
        return td_fail(&lane->error, TD_RESOURCE_EXHAUSTED, "%d hits on track candidates are too many to fit",
                       candidates->hit_count);
    td_fit_args args = {placed->fitter.cuts,
                        placed->detector.geometry,
                        *batch,
                        candidates->offsets,
                        candidates->hits,
                        TD_SEND(lane, candidates->event_offsets, count + 1),
                        candidates->event_offsets[batch->event_count],
                        candidates->histories,
                        placed->fitter.origin == TD_GIVEN_CANDIDATES};
    if (placed->fitter.origin == TD_GIVEN_CANDIDATES)
        TD_SCRATCH(lane, args.output.sources, args.count);
    if (placed->fitter.origin == TD_CANDIDATES_OF_PASSES)
        TD_SCRATCH(lane, args.output.passes, args.count);
    const bool gives_details = td_any_wants(events, count, td_detail_outputs, placed->fitter.detail_count);
    if (gives_details && td_any_wants(events, count, td_detail_outputs, TD_TRACK_SHARED_HITS))
        TD_SCRATCH(lane, args.residuals, (int64_t)candidates->hit_count * TD_RESIDUAL_FIELDS);
    fit_in_rounds(lane, &args, candidates->hit_count);
    compact(lane, &args, candidates->hit_count);
    if (gives_details)
        td_details_write(lane, &args, candidates->hit_count);
    return td_fitter_deliver(&placed->fitter, lane, &args.output, events, count);
}
