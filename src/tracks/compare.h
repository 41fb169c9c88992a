/* Compares the tracks that two devices found in one event, where a network's rounding lets a few differ. */
#ifndef TD_SRC_TRACKS_COMPARE_H
#define TD_SRC_TRACKS_COMPARE_H

#include "src/core/event.h"

/* Whether two events' track columns are nearly the same. A track matches only if its hits and its fit are the
 * same to the last bit. One track, plus `share` of them all, may lack a match. The order of the tracks does
 * not matter. */
bool td_tracks_agree(const td_event *a, const td_event *b, double share);

#endif
