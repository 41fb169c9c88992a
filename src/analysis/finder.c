#include "src/analysis/finder.h"

#include <string.h>

#include "src/device/cpu.h"
#include "src/seeds/settings.h"

td_code td_workbench_open(td_workbench *bench, td_error *error)
{
    TD_TRY(td_cpu_open(NULL, 0, &bench->device, error));
    return td_lane_open(bench->device, &bench->lane, error);
}

void td_workbench_close(td_workbench *bench)
{
    td_lane_close(bench->lane);
    if (bench->device)
        bench->device->ops->close(bench->device);
}

td_code td_finder_open(td_finder *finder, const td_workbench *bench, const td_detector *detector,
                       json_t *settings, td_error *error)
{
    json_t *following = json_object_get(settings, "following");
    finder->lane = bench->lane;
    TD_TRY(td_seeder_load(&finder->seeder, detector, json_object_get(settings, "seeding"), error));
    TD_TRY(td_seeder_place(&finder->seeder, bench->device, &finder->placed_seeder, error));
    if (!following)
        return TD_OK;
    TD_TRY(td_follower_load(&finder->follower, &finder->seeder, following, error));
    TD_TRY(td_fitter_load(&finder->fitter, detector, json_object_get(settings, "fit"), error));
    finder->fitter.detail_count = TD_DETAIL_OUTPUTS;
    return td_fitter_place(&finder->fitter, bench->device, &finder->placed_fitter, error);
}

void td_finder_close(td_finder *finder)
{
    if (finder->placed_fitter)
        td_fitter_evict(finder->lane->device, finder->placed_fitter);
    if (finder->placed_seeder)
        td_seeder_evict(finder->lane->device, finder->placed_seeder);
    td_seeder_release(&finder->seeder);
}

/* A CPU reads the host's memory, so the follower's layers need no copy, and neither do the seeds. */
static td_code run_stages(const td_finder *finder, td_findings *found)
{
    td_lane *lane = finder->lane;
    td_event *batch[] = {&found->event};
    td_hit_batch hits;
    td_found_seeds seeds;
    td_candidates candidates;
    TD_TRY(td_hits_send(lane, batch, 1, &hits));
    TD_TRY(td_seeder_run(&finder->seeder, finder->placed_seeder, lane, batch, &hits, TD_NO_ROI, &seeds));
    found->seeds = seeds.hits;
    found->seed_count = seeds.tallies[1].first_seed;
    if (!finder->placed_fitter || found->event.error.code)
        return TD_OK;
    const td_placed_follower placed = {finder->follower.layers, td_fitter_geometry(finder->placed_fitter)};
    TD_TRY(td_follower_run(&finder->follower, placed, lane, batch, &hits, &seeds, &candidates));
    return td_fitter_run(finder->placed_fitter, lane, &hits, &candidates, batch);
}

td_code td_finder_run(const td_finder *finder, const td_hit_columns *hits, const float beam[3],
                      td_findings *found, td_error *error)
{
    static const char *const wanted[] = {"track_offsets", "track_hits", "track_params", "track_cov",
                                         "track_weight"};
    *found = (td_findings){.event = {found->inputs, TD_HIT_TENSORS, wanted, TD_COUNT(wanted)}};
    td_hit_tensors(hits, found->inputs);
    memcpy(found->event.beam.spot, beam, sizeof found->event.beam.spot);
    if (td_event_bind(&found->event, td_hit_inputs, TD_HIT_INPUTS) != TD_OK)
        return (*error = found->event.error).code;
    finder->lane->device->ops->reset(finder->lane);
    const uint64_t ample = (uint64_t)1 << 62; /* an allowance that only counts the work */
    found->event.work_allowance = ample;
    const td_code code = run_stages(finder, found);
    /* What a refused event had spent when its threads stopped is a matter of chance. */
    found->work = (double)(found->event.error.code ? td_seeder_work_limit(&finder->seeder, &found->event)
                                                   : ample - found->event.work_allowance);
    return code == TD_OK ? TD_OK : (*error = finder->lane->error).code;
}
