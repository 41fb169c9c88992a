#ifndef TD_SRC_TRACKS_COMPARE_H
#define TD_SRC_TRACKS_COMPARE_H

#include "src/core/event.h"

/* Whether two sets of track columns have the same tracks, to the last bit of their fits, but for `share` of
 * them and one more. */
bool td_tracks_agree(const td_event *a, const td_event *b, double share);

#endif
