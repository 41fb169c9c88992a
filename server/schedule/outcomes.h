/* The part of the schedule that deals with batches that end or hang, and with devices that fail. */
#ifndef TD_SERVER_SCHEDULE_OUTCOMES_H
#define TD_SERVER_SCHEDULE_OUTCOMES_H

#include "server/schedule/state.h"
#include "src/core/instance.h"

/* Takes back a batch that its lane has run. Each job ends, or becomes a rerun if the device failed or had too
 * little memory for it. A fault in `report` also takes the device out of service. */
void td_schedule_finish(td_schedule *schedule, td_batch *batch, const td_run_report *report, int64_t now_us);
/* Takes a device out of service for `fault`. If it has `hung`, its batches will never come back, so their
 * jobs become suspects and reruns now. Losing the last device closes the schedule. */
void td_schedule_lose(td_schedule *schedule, td_executor *executor, const td_error *fault, bool hung,
                      int64_t now_us);
/* Loses each GPU whose batch has outlasted the timeout. Call it when `next_hang_check_us` has come. */
void td_schedule_find_hangs(td_schedule *schedule, int64_t now_us);
/* Abandons every running batch of a closed schedule, and ends its jobs with the reason for closing. */
void td_schedule_give_up(td_schedule *schedule, int64_t now_us);

#endif
