/* The part of the schedule that runs doubtful jobs. A rerun is a job that gets a device to itself, because a
 * device failed or ran out of memory under its event. If that run goes wrong too, nothing else is to
 * blame. */
#ifndef TD_SERVER_SCHEDULE_RERUNS_H
#define TD_SERVER_SCHEDULE_RERUNS_H

#include "server/schedule/state.h"

/* Adds a job that is neither waiting nor running to the reruns. If its client has gone, or no device is left
 * that could take it, this ends the job with an error instead. */
void td_schedule_rerun(td_schedule *schedule, td_job *job);
/* Moves a waiting job to the reruns if it must not share a batch on `executor`. Returns whether it did. */
bool td_schedule_set_aside(td_schedule *schedule, td_job *job, const td_executor *executor, int64_t now_us);
/* Starts the reruns whose device is idle. Returns the busy device that the next rerun waits for, which must
 * be given no new batch; or NULL. */
const td_executor *td_schedule_start_reruns(td_schedule *schedule, int64_t now_us);

#endif
