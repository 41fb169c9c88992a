/* Ambiguity resolution, for the kinds whose candidates have weights. */
#ifndef TD_SRC_TRACKS_CONTEST_H
#define TD_SRC_TRACKS_CONTEST_H

#include "src/device/device.h"

/* Rows of a table of td_setting. */
// clang-format off
#define TD_CONTEST_SETTINGS(cuts) \
    {"min_weight", TD_SETTING_FLOAT, &(cuts)->min_weight, -1e9, 1e9}, \
    {"trusted_weight", TD_SETTING_FLOAT, &(cuts)->trusted_weight, -1e9, 1e9}, \
    {"vertex_weight", TD_SETTING_FLOAT, &(cuts)->vertex_weight, 0, 100}, \
    {"vertex_reach", TD_SETTING_FLOAT, (cuts)->vertex_reach, 0, 1e3, .count = 2}, \
    {"max_shared", TD_SETTING_FLOAT, &(cuts)->max_shared, 0, 1}
// clang-format on

/* Takes the arguments up to `hits`, and sets the rest, in the lane's scratch. `kept_tracks` then counts the
 * winners before each place, and `kept_hits` has each winner's own hits. It does not wait. */
void td_contest_run(td_lane *lane, td_contest_args *args);
/* Its last step, for rivals that have been opened again with other hits. Each pass decides at least the
 * heaviest of those that compete; any still open at the end lose. */
void td_contest_settle(td_lane *lane, td_contest_args *args, int passes);

#endif
