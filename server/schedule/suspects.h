/* Keeps one event from costing more than two GPUs, though a client that tires of waiting sends it again.
 * Until it has succeeded, its copies share only one GPU with other events. They have any second GPU to
 * themselves, so a fault there convicts the event. Part of the schedule. */
#ifndef TD_SERVER_SCHEDULE_SUSPECTS_H
#define TD_SERVER_SCHEDULE_SUSPECTS_H

#include "server/schedule/schedule.h"

/* For any thread, with no lock: reads the event now if the schedule is likely to want its digest. */
void td_suspects_prepare(const td_schedule *schedule, td_job *job);
/* A job has been admitted, or has ended. */
void td_suspects_count(td_schedule *schedule, td_job *job, int change);

/* Notes that a device failed under the job. If that gets its event banned, returns the first that did. */
const td_device *td_suspects_blame(td_schedule *schedule, td_job *job, const td_device *device,
                                   bool was_alone);
/* The job has run on a GPU and done no harm. */
void td_suspects_clear(td_schedule *schedule, td_job *job);
/* Fails in `job->event.error`. */
td_code td_suspects_refuse_banned(const td_schedule *schedule, td_job *job);

/* Whether the batch is so late that its GPU may have hung. */
bool td_batch_is_stalled(const td_schedule *schedule, const td_batch *batch, int64_t now_us);
/* The one GPU on which the job may join a batch, since a copy is there; or NULL for any. */
td_station *td_suspects_confine(const td_schedule *schedule, td_job *job);
/* Whether the job must not join a batch on `station`, or on some GPU if that is NULL: its event is a suspect,
 * is confined to another, or is in a batch that has stalled. */
bool td_suspects_doubt(const td_schedule *schedule, td_job *job, const td_station *station, int64_t now_us);
/* Whether the job must not start even alone, since a copy on a GPU will soon show what its event does. */
bool td_suspects_await_verdict(const td_schedule *schedule, td_job *job, int64_t now_us);

#endif
