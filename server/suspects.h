/* Which events may have brought down a device. They are known by their inputs, not by their requests, because
 * a client that tires of waiting sends the same event again. Part of the schedule. */
#ifndef TD_SERVER_SUSPECTS_H
#define TD_SERVER_SUSPECTS_H

#include "server/schedule.h"

/* Notes that a device failed under the job. Returns the record if that gets its event banned, or else NULL.
 */
const td_suspect *td_suspects_blame(td_schedule *schedule, td_job *job, const td_device *device,
                                    bool was_alone);
/* The job has run on a GPU and done no harm. */
void td_suspects_clear(td_schedule *schedule, td_job *job);
/* Fails in `job->event.error`. */
td_code td_suspects_refuse_banned(const td_schedule *schedule, td_job *job);

/* Whether the batch is so late that its GPU may have hung. */
bool td_batch_is_stalled(const td_schedule *schedule, const td_batch *batch, int64_t now_us);
/* Whether the job must not share a device: its event is a suspect, or is in a batch that has stalled. */
bool td_suspects_doubt(const td_schedule *schedule, td_job *job, int64_t now_us);
/* Whether the job must not start yet, since its event may be bringing down its second device already. */
bool td_suspects_await_verdict(const td_schedule *schedule, td_job *job);

#endif
