/* A sequence of passes. Each seeds and follows among the hits that earlier tracks have left, so a hit is on
 * one track at most. docs/reference/all-tracks.md describes it. */
#ifndef TD_SRC_PASSES_PASSES_H
#define TD_SRC_PASSES_PASSES_H

#include "src/following/search.h"

enum { TD_MAX_PASSES = 32 };

#define TD_USUAL_PASS_WORK 3e9 /* the default max_work: about half a second of a CPU thread */

typedef struct {
    td_search *searches;
    int count;
    uint64_t max_work; /* of an event in all passes together, in the seeder's combinations */
} td_passes;

/* Fills in zeroed passes from a model's list "passes". Its sections `seeding` and `following`, which may be
 * NULL, override those of every pass. Call td_passes_release afterwards, even on failure. */
td_code td_passes_load(td_passes *passes, const td_fitter *fitter, json_t *list, json_t *seeding,
                       json_t *following, td_error *error);
void td_passes_release(td_passes *passes);

/* Finds a batch's candidates, in order of event and then of pass. `placed` has an entry for each pass. An
 * event that needs too much work gets its own error. Returns a failure of the whole batch. */
td_code td_passes_run(const td_passes *passes, const td_placed_search *placed,
                      const td_fit_geometry *geometry, td_lane *lane, td_event *const *events,
                      const td_hit_batch *hits, int roi_slot, td_candidates *candidates);

#endif
