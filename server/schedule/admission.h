/* The part of the schedule that decides which jobs may wait, and for how long. */
#ifndef TD_SERVER_SCHEDULE_ADMISSION_H
#define TD_SERVER_SCHEDULE_ADMISSION_H

#include "server/schedule/state.h"

/* Decides whether a request of `bytes` is worth reading, knowing only `job->sender`. Fails with
 * TD_UNAVAILABLE if the queue is full and has just refused that sender, as td_schedule_admit would likely do
 * so again. */
td_code td_schedule_screen(td_schedule *schedule, const td_job *job, size_t bytes, int64_t now_us,
                           td_error *error);
/* Adds a job to its waitlist, or refuses it in `job->event.error`. If the queue is full, this may make room
 * by ending jobs of the client that holds the most. A job that is refused does not appear in `ended`. */
td_code td_schedule_admit(td_schedule *schedule, td_job *job, int64_t now_us);
/* Ends a waiting job with TD_CANCELLED. A running job finishes its batch, but is never run again. */
void td_schedule_cancel(td_schedule *schedule, td_job *job);
/* Ends the waiting jobs whose deadline has passed, or all of them if the schedule is closed. */
void td_schedule_end_unwanted(td_schedule *schedule, int64_t now_us);

#endif
