/* The truth that ACTS writes beside its space points. */
#ifndef TD_SRC_EVENTS_ACTS_TRUTH_H
#define TD_SRC_EVENTS_ACTS_TRUTH_H

#include "src/events/labelled.h"

/* Gives each of the event's space points the particle and the position of the nearest simulated hit on its
 * module. One with no such hit is noise. */
td_code td_match_acts_hits(const char *space_points_path, const char *simulated_path,
                           td_labelled_event *event, td_error *error);

#endif
