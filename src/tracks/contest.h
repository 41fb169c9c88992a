/* Ambiguity resolution: a contest among track candidates that share hits. Each has a weight, which is the log
 * of the odds that it is real. Going from the heaviest down, a candidate loses if too many of its hits belong
 * to winners. */
#ifndef TD_SRC_TRACKS_CONTEST_H
#define TD_SRC_TRACKS_CONTEST_H

#include "src/device/device.h"

/* The rows of a table of td_setting that read a td_contest_cuts. */
// clang-format off
#define TD_CONTEST_SETTINGS(cuts) \
    {"min_weight", TD_SETTING_FLOAT, &(cuts)->min_weight, -1e9, 1e9}, \
    {"trusted_weight", TD_SETTING_FLOAT, &(cuts)->trusted_weight, -1e9, 1e9}, \
    {"vertex_weight", TD_SETTING_FLOAT, &(cuts)->vertex_weight, 0, 100}, \
    {"vertex_reach", TD_SETTING_FLOAT, (cuts)->vertex_reach, 0, 1e3, .count = 2}, \
    {"max_shared", TD_SETTING_FLOAT, &(cuts)->max_shared, 0, 1}
// clang-format on

/* Queues a whole contest on the lane, without waiting. The caller sets the members of `args` up to `hits`,
 * and this sets the rest, in the lane's scratch. A "place" is a position in `by_weight`. Afterwards
 * `kept_tracks` has the number of winners before each place, and `kept_hits` has the number of hits of the
 * winner at each place, or 0. */
void td_contest_run(td_lane *lane, td_contest_args *args);

/* Queues only the last step of a contest, to decide it again after the candidates' hits have changed. Each of
 * the `passes` decides at least the heaviest of every group of rivals. Any that are undecided at the end
 * lose. */
void td_contest_settle(td_lane *lane, td_contest_args *args, int passes);

#endif
