/* A search is a seeder with the follower of its seeds. ftf_tracks makes one, and all_tracks one in each pass.
 */
#ifndef TD_SRC_FOLLOWING_SEARCH_H
#define TD_SRC_FOLLOWING_SEARCH_H

#include "src/following/follower.h"

typedef struct {
    td_seeder seeder;
    td_follower follower;
} td_search;

/* Fills in a zeroed search for a loaded fitter's detector and particle. Either section may be NULL. Call
 * td_search_release afterwards, even on failure. */
td_code td_search_load(td_search *search, const td_fitter *fitter, json_t *seeding, json_t *following,
                       td_error *error);
void td_search_release(td_search *search);

/* Checks an event of hits and its region of interest, and sets its `rows`. */
td_code td_search_check(const td_search *search, int max_hits, int roi_slot, td_event *event);

/* A search's tables on one device. */
typedef struct {
    void *seeder, *layers;
} td_placed_search;

/* Fills in a zeroed `placed`. Call td_search_evict afterwards, even on failure. */
td_code td_search_place(const td_search *search, td_device *device, td_placed_search *placed,
                        td_error *error);
void td_search_evict(td_device *device, td_placed_search placed);

/* Runs td_seeder_run and then td_follower_run. */
td_code td_search_run(const td_search *search, td_placed_search placed, const td_fit_geometry *geometry,
                      td_lane *lane, td_event *const *events, const td_hit_batch *hits, int roi_slot,
                      td_candidates *candidates);

#endif
