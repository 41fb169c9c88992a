/* The schedule is the daemon's policy: which jobs may wait, which run next and where, and what becomes of
 * those that fail. docs/reference/scheduling.md gives its rules.
 *
 * It has no threads, takes no lock and reads no clock, so tests can replay any history. The caller reports
 * what has happened through admission.h and outcomes.h, calls td_schedule_advance, and then acts on the
 * schedule's `started` and `ended`. In the daemon, that caller is queue.c. */
#ifndef TD_SERVER_SCHEDULE_SCHEDULE_H
#define TD_SERVER_SCHEDULE_SCHEDULE_H

#include "server/schedule/admission.h"
#include "server/schedule/outcomes.h"

/* Makes an empty schedule. The devices must outlive it. Call td_schedule_release even after a failure. */
td_code td_schedule_init(td_schedule *schedule, const td_schedule_settings *settings,
                         const td_devices *devices, td_error *error);
void td_schedule_release(td_schedule *schedule);

/* Notices hung GPUs, ends jobs whose deadline has passed, and starts what can start. Call it after every
 * change to the schedule. Returns the time at which to call it again if nothing changes first, or
 * TD_NEVER. */
int64_t td_schedule_advance(td_schedule *schedule, int64_t now_us);

#endif
