/* The part of the schedule that forms batches: whose turn it is, which device takes the batch, and how many
 * jobs go in it. */
#ifndef TD_SERVER_SCHEDULE_BATCHES_H
#define TD_SERVER_SCHEDULE_BATCHES_H

#include "server/schedule/state.h"

/* Starts batches from the waitlists until no more should start. It starts none on `kept_idle`, which may be
 * NULL. A job whose turn comes too late for its deadline may be ended instead. */
void td_schedule_start_batches(td_schedule *schedule, const td_executor *kept_idle, int64_t now_us);

#endif
