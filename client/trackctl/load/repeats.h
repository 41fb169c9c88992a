/* Checks that an event gets the same answer each time that a load test sends it. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_REPEATS_H
#define TD_CLIENT_TRACKCTL_LOAD_REPEATS_H

#include "client/trackctl/load/events.h"

/* Returns false if `reply` differs from an earlier answer to the event that it should match: one from the
 * same version of the model and, for a network, from the same server and device. It remembers a first
 * answer. */
bool repeat_agrees(const load_model *model, load_event *event, const trackd_reply *reply);

#endif
