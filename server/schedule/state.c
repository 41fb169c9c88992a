#include "server/schedule/state.h"

#include <string.h>

#include "server/timeouts.h"

bool td_schedule_enqueue(td_schedule *schedule, td_job *job)
{
    if (!td_waitlist_add(job))
        return false;
    if (job->waitlist->total.events == 1)
        TAILQ_INSERT_TAIL(&schedule->waitlists, job->waitlist, link);
    schedule->waiting++;
    return true;
}

void td_schedule_withdraw(td_schedule *schedule, td_job *job)
{
    if (job->awaits_rerun) {
        job->awaits_rerun = false;
        TAILQ_REMOVE(&schedule->reruns, job, link);
        return;
    }
    td_waitlist_remove(job);
    schedule->waiting--;
    if (job->waitlist->total.events == 0)
        TAILQ_REMOVE(&schedule->waitlists, job->waitlist, link);
}

void td_schedule_end(td_schedule *schedule, td_job *job)
{
    schedule->bytes -= job->bytes;
    td_suspects_count(&schedule->suspects, job, -1);
    TAILQ_INSERT_TAIL(&schedule->ended, job, link);
}

void td_schedule_start_batch(td_schedule *schedule, td_batch *batch, int64_t now_us)
{
    td_batch_begin(batch, now_us);
    /* Charging from the shared clock keeps a model from saving up turns while it is idle or outranked. */
    schedule->fair_clock_us = TD_MAX(schedule->fair_clock_us, batch->waitlist->device_time_us);
    batch->waitlist->device_time_us =
        schedule->fair_clock_us + batch->expected_us / td_executor_parallelism(batch->executor);
    if (!batch->executor->device->is_cpu)
        td_schedule_arm_hang_check(schedule, batch, now_us);
    SLIST_INSERT_HEAD(&schedule->started, batch, link);
}

void td_schedule_arm_hang_check(td_schedule *schedule, const td_batch *batch, int64_t now_us)
{
    const int64_t timeout_us = schedule->settings.timeout_us;
    const int64_t due_us = TD_MIN(batch->started_us + timeout_us, now_us + td_timeout_step_us(timeout_us));
    schedule->next_hang_check_us = TD_MIN(schedule->next_hang_check_us, due_us);
}

void td_schedule_close(td_schedule *schedule, const char *reason)
{
    if (schedule->closed.code == TD_OK)
        td_error_set(&schedule->closed, TD_UNAVAILABLE, "%s", reason);
}

size_t td_schedule_waiting(const td_schedule *schedule, const char *model_name)
{
    size_t waiting = 0;
    for (const td_waitlist *waitlist = TAILQ_FIRST(&schedule->waitlists); waitlist;
         waitlist = TAILQ_NEXT(waitlist, link))
        waiting += strcmp(waitlist->model_name, model_name) == 0 ? waitlist->total.events : 0;
    for (const td_job *job = TAILQ_FIRST(&schedule->reruns); job; job = TAILQ_NEXT(job, link))
        waiting += strcmp(job->waitlist->model_name, model_name) == 0;
    return waiting;
}
