/* The outputs that a model adds to its track columns with "details". docs/reference/fitting.md describes
 * them. */
#ifndef TD_SRC_FIT_DETAILS_H
#define TD_SRC_FIT_DETAILS_H

#include "kernels/fit/args.h"
#include "src/core/event.h"
#include "src/device/device.h"

/* Those from TD_TRACK_SHARED_HITS on have a row for each track. Only followed tracks have those from
 * TD_TRACK_HOLES on. */
enum {
    TD_HIT_RESIDUAL,
    TD_HIT_RESIDUAL_COV,
    TD_TRACK_SHARED_HITS,
    TD_TRACK_HOLES,
    TD_TRACK_WEIGHT,
    TD_TRACK_SEED,
    TD_DETAIL_OUTPUTS
};

extern const td_tensor_spec td_detail_outputs[TD_DETAIL_OUTPUTS];

/* Queues the writing of the details of the accepted tracks, once those have been numbered. */
void td_details_write(td_lane *lane, td_fit_args *args, int32_t hit_count);

/* Appends the first `count` of td_detail_outputs to an event, whose tracks start at `tally[0]` and end at
 * `tally[1]`. */
void td_details_fetch(td_lane *lane, const td_track_details *details, const td_fit_tally *tally, int count,
                      td_event *event);

#endif
