#include "src/following/search.h"

#include "src/seeds/settings.h"

/* The seeder's settings in which a search's defaults differ from those of a seeds model. Those are ATLAS's,
 * whose ranking needs four pixel hits and gives no likelihood for the follower to start from. */
static const char default_seeding[] = {
#include "src/following/default_seeding.bytes"
};

td_code td_search_load(td_search *search, const td_fitter *fitter, json_t *seeding, json_t *following,
                       td_error *error)
{
    json_t *settings = json_loadb(default_seeding, sizeof default_seeding, 0, NULL);
    search->seeder.gives_batch_rows = true;
    search->seeder.seeks_electrons = fitter->particle == TD_ELECTRON;
    const td_code code = !settings || (seeding && json_object_update_recursive(settings, seeding) != 0)
                             ? td_fail_memory(error)
                             : td_seeder_load(&search->seeder, fitter->detector, settings, error);
    json_decref(settings);
    return code == TD_OK ? td_follower_load(&search->follower, &search->seeder, following, error)
                         : td_error_context(error, "seeding");
}

void td_search_release(td_search *search)
{
    td_seeder_release(&search->seeder);
}

td_code td_search_check(const td_search *search, int max_hits, int roi_slot, td_event *event)
{
    /* Even an empty event takes memory for its phi bins. This many count as one hit. */
    enum { BINS_PER_ROW = 8 };
    TD_TRY(td_hits_check(search->seeder.detector, max_hits, event));
    event->rows = td_hit_count(event) + search->follower.layer_count * TD_FOLLOW_PHI_BINS / BINS_PER_ROW;
    return td_roi_check(event->bound[roi_slot], &event->error);
}

td_code td_search_place(const td_search *search, td_device *device, td_placed_search *placed, td_error *error)
{
    TD_TRY(td_seeder_place(&search->seeder, device, &placed->seeder, error));
    return device->ops->keep(device, search->follower.layers,
                             sizeof(td_follow_layer) * (size_t)search->follower.layer_count, &placed->layers,
                             error);
}

void td_search_evict(td_device *device, td_placed_search placed)
{
    if (placed.seeder)
        td_seeder_evict(device, placed.seeder);
    device->ops->discard(device, placed.layers);
}

td_code td_search_run(const td_search *search, td_placed_search placed, const td_fit_geometry *geometry,
                      td_lane *lane, td_event *const *events, const td_hit_batch *hits, int roi_slot,
                      td_candidates *candidates)
{
    td_found_seeds seeds;
    TD_TRY(td_seeder_run(&search->seeder, placed.seeder, lane, events, hits, roi_slot, &seeds));
    return td_follower_run(&search->follower, (td_placed_follower){placed.layers, geometry}, lane, events,
                           hits, &seeds, candidates);
}
