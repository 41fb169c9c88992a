#include "server/schedule/outcomes.h"

#include "server/schedule/reruns.h"

/* Deals with a job that was in `batch` when its device failed. The job runs again, unless this fault bans its
 * event. A device that failed its probe was broken already, so the job is not blamed for that. */
static void suspect(td_schedule *schedule, td_job *job, const td_batch *batch)
{
    const td_executor *executor = batch->executor;
    if (batch->needs_probe) {
        td_schedule_rerun(schedule, job);
        return;
    }
    const td_device *first = td_suspects_blame(&schedule->suspects, job, executor->device, batch->alone);
    if (!first) {
        job->failed_device = executor->device;
        td_schedule_rerun(schedule, job);
        return;
    }
    td_error_set(&job->event.error, TD_INTERNAL,
                 "the event brought down %s and then %s, so do not retry it: %.300s", first->name,
                 executor->device->name, executor->fault.message);
    td_schedule_end(schedule, job);
}

/* Records which devices are too small for a job that ran out of memory. */
static void note_shortage(td_schedule *schedule, td_job *job, const td_executor *executor, bool was_alone,
                          int64_t now_us)
{
    if (!job->event.over_budget) {
        job->met_shortage = job->met_shortage || was_alone;
        job->too_large_for |= (uint64_t)was_alone << executor->index;
        return;
    }
    /* `demand` leaves out the gaps between allocations. An event that failed alone needs more than the device
     * has, whatever `demand` says. */
    const size_t needed = TD_MAX(job->event.demand, was_alone ? td_device_room(executor->device) + 1 : 0);
    for (size_t i = 0; i < schedule->executors.count; i++) {
        const td_device *device = schedule->executors.items[i].device;
        if (device->is_cpu == executor->device->is_cpu && needed > td_device_room(device)) {
            job->too_large_for |= UINT64_C(1) << i;
            job->needed_bytes = TD_MAX(job->needed_bytes, needed);
            td_pace_learn_too_large(&job->waitlist->paces[i], td_job_rows(job), now_us);
        }
    }
}

void td_schedule_finish(td_schedule *schedule, td_batch *batch, const td_run_report *report, int64_t now_us)
{
    td_executor *executor = batch->executor;
    const td_batch ran = *batch;
    const bool faulted = report->fault.code != TD_OK;
    executor->is_wrong = executor->is_wrong || report->is_wrong;
    const double took_us = td_batch_end(batch, now_us);
    batch->waitlist->device_time_us += (took_us - batch->expected_us) / td_executor_parallelism(executor);
    td_pace *pace = &batch->waitlist->paces[executor->index];
    if (faulted)
        td_schedule_lose(schedule, executor, &report->fault, false, now_us);
    else if (!report->ran_short)
        td_pace_learn_time(pace, batch->rows, took_us, now_us);
    else if (ran.count > 1)
        td_pace_learn_shortage(pace, batch->rows);

    for (size_t i = 0; i < ran.count; i++) {
        td_job *job = batch->jobs[i];
        if (executor->is_wrong || (faulted && (ran.needs_probe || job->event.error.code == TD_INTERNAL))) {
            td_event_release(&job->event);
            suspect(schedule, job, &ran);
        } else if (job->event.demand > 0) {
            note_shortage(schedule, job, executor, ran.alone, now_us);
            td_schedule_rerun(schedule, job);
        } else {
            if (!executor->device->is_cpu && job->event.error.code == TD_OK)
                td_suspects_clear(&schedule->suspects, job);
            td_schedule_end(schedule, job);
        }
    }
}

/* Takes back the batches of a device whose threads may never return. Their jobs end with `reason`, or become
 * suspects if that is NULL. */
static void abandon_batches(td_schedule *schedule, td_executor *executor, const td_error *reason,
                            int64_t now_us)
{
    executor->hung = true;
    for (int lane = 0; lane < executor->device->lanes; lane++) {
        td_batch *batch = &executor->batches[lane];
        const td_batch ran = *batch;
        if (ran.count > 0)
            td_batch_end(batch, now_us);
        for (size_t i = 0; i < ran.count; i++) {
            td_job *job = batch->jobs[i];
            job->inputs_in_use = true;
            if (reason) {
                job->event.error = *reason;
                td_schedule_end(schedule, job);
            } else {
                suspect(schedule, job, &ran);
            }
        }
    }
}

void td_schedule_lose(td_schedule *schedule, td_executor *executor, const td_error *fault, bool hung,
                      int64_t now_us)
{
    if (td_executor_is_up(executor)) {
        executor->fault = *fault;
        schedule->executors.gpus_up -= !executor->device->is_cpu;
        if (--schedule->executors.up == 0)
            td_schedule_close(schedule, "every device has failed");
        td_job_list waiting = TAILQ_HEAD_INITIALIZER(waiting); /* some may now have nowhere to run */
        TAILQ_CONCAT(&waiting, &schedule->reruns, link);
        for (td_job *job = TAILQ_FIRST(&waiting), *next = NULL; job; job = next) {
            next = TAILQ_NEXT(job, link);
            job->awaits_rerun = false;
            td_schedule_rerun(schedule, job);
        }
    }
    if (hung)
        abandon_batches(schedule, executor, NULL, now_us);
}

void td_schedule_give_up(td_schedule *schedule, int64_t now_us)
{
    for (size_t i = 0; i < schedule->executors.count; i++)
        if (schedule->executors.items[i].busy_lanes > 0)
            abandon_batches(schedule, &schedule->executors.items[i], &schedule->closed, now_us);
}

/* Any lateness of this call counts as time for which the process was suspended. The workers could not run
 * then either, so that time is not held against their batches. */
void td_schedule_find_hangs(td_schedule *schedule, int64_t now_us)
{
    const int64_t suspended_us = now_us - schedule->next_hang_check_us;
    schedule->next_hang_check_us = TD_NEVER;
    for (size_t i = 0; i < schedule->executors.lane_count; i++) {
        td_batch *batch = &schedule->executors.batches[i];
        const td_device *device = batch->executor->device;
        if (batch->count == 0 || device->is_cpu)
            continue;
        batch->started_us += suspended_us;
        if (now_us - batch->started_us < schedule->settings.timeout_us) {
            td_schedule_arm_hang_check(schedule, batch, now_us);
            continue;
        }
        td_error fault;
        td_error_set(&fault, TD_INTERNAL, "%s: a batch did not finish within %d ms (device_timeout_ms)",
                     device->name, (int)(schedule->settings.timeout_us / TD_US_PER_MS));
        td_schedule_lose(schedule, batch->executor, &fault, true, now_us);
    }
}
