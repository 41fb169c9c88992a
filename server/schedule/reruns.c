#include "server/schedule/reruns.h"

#include <math.h>

#include "proto/status.h"

static bool can_rerun(const td_job *job, const td_executor *executor)
{
    return td_executor_is_up(executor) && !(job->too_large_for >> executor->index & 1);
}

/* Sets the error of a job that cannot be run again. */
static void explain_refusal(const td_schedule *schedule, td_job *job)
{
    td_error *error = &job->event.error;
    size_t most_room = 0;
    bool fits_none = !job->met_shortage;
    for (size_t i = 0; i < schedule->executors.count; i++) {
        fits_none = fits_none && (job->too_large_for >> i & 1);
        most_room = TD_MAX(most_room, td_device_room(schedule->executors.items[i].device));
    }
    if (job->failed_device)
        td_error_set(error, TD_UNAVAILABLE,
                     TD_DEVICE_LOST "%s failed while running the event, and no other device can take it",
                     job->failed_device->name);
    else if (schedule->executors.up == 0)
        *error = schedule->closed;
    else if (fits_none)
        td_error_set(
            error, TD_RESOURCE_EXHAUSTED,
            "the event needs at least %zu MiB of working memory, and no device has more than %zu MiB "
            "to give (gpu_memory_mib, cpu_memory_mib)",
            TD_CEIL_DIV(job->needed_bytes, 1U << 20), most_room >> 20);
    else
        td_error_set(error, TD_UNAVAILABLE, "no device has the memory for this event at present");
}

void td_schedule_rerun(td_schedule *schedule, td_job *job)
{
    bool possible = false;
    for (size_t i = 0; i < schedule->executors.count; i++)
        possible = possible || can_rerun(job, &schedule->executors.items[i]);
    if (job->cancelled) {
        td_error_set(&job->event.error, TD_CANCELLED, "the client has gone");
    } else if (!possible || (job->failed_device && schedule->closed.code != TD_OK)) {
        explain_refusal(schedule, job);
    } else {
        job->awaits_rerun = true;
        TAILQ_INSERT_TAIL(&schedule->reruns, job, link);
        schedule->next_deadline_us = TD_MIN(schedule->next_deadline_us, job->deadline_us);
        return;
    }
    td_schedule_end(schedule, job);
}

bool td_schedule_set_aside(td_schedule *schedule, td_job *job, const td_executor *executor, int64_t now_us)
{
    if (!td_suspects_doubt(&schedule->suspects, job, executor, now_us))
        return false;
    td_schedule_withdraw(schedule, job);
    job->set_aside = schedule->reruns_grew = true;
    td_schedule_rerun(schedule, job);
    return true;
}

static bool has_stalled(const td_schedule *schedule, const td_executor *executor, int64_t now_us)
{
    for (int lane = 0; lane < executor->device->lanes; lane++)
        if (td_suspects_is_stalled(&schedule->suspects, &executor->batches[lane], now_us))
            return true;
    return false;
}

/* Returns the device that would finish a rerun first, or NULL if none can take it. A suspect goes to the CPU
 * only as a last resort: a crash there would take the whole daemon. */
static td_executor *choose_executor(td_schedule *schedule, const td_job *job, int64_t now_us)
{
    td_executor *chosen = NULL;
    double chosen_us = INFINITY;
    for (size_t i = 0; i < schedule->executors.count; i++) {
        td_executor *executor = &schedule->executors.items[i];
        double finish_us = td_executor_backlog_us(executor, now_us) +
                           td_pace_us_per_row(&job->waitlist->paces[i]) * (double)td_job_rows(job);
        if (has_stalled(schedule, executor, now_us))
            finish_us += (double)schedule->settings.timeout_us;
        if ((job->failed_device || job->set_aside) && executor->device->is_cpu)
            finish_us = INFINITY;
        if (can_rerun(job, executor) && (!chosen || finish_us < chosen_us)) {
            chosen = executor;
            chosen_us = finish_us;
        }
    }
    return chosen;
}

/* Ends a rerun whose event has been banned, or returns one that is no longer in doubt to its waitlist.
 * Returns whether it did either. */
static bool settle_doubt(td_schedule *schedule, td_job *job, int64_t now_us)
{
    if (td_suspects_refuse_banned(&schedule->suspects, job) != TD_OK) {
        td_schedule_withdraw(schedule, job);
        td_schedule_end(schedule, job);
        return true;
    }
    if (!job->set_aside || job->batch_size > 0 || td_suspects_doubt(&schedule->suspects, job, NULL, now_us))
        return false;
    td_schedule_withdraw(schedule, job);
    job->set_aside = false;
    if (!td_schedule_enqueue(schedule, job)) {
        (void)td_fail_memory(&job->event.error);
        td_schedule_end(schedule, job);
    }
    return true;
}

const td_executor *td_schedule_start_reruns(td_schedule *schedule, int64_t now_us)
{
    const td_executor *kept_idle = NULL;
    for (td_job *job = TAILQ_FIRST(&schedule->reruns), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (settle_doubt(schedule, job, now_us) || kept_idle ||
            td_suspects_await_verdict(&schedule->suspects, job, now_us))
            continue;
        td_executor *executor = choose_executor(schedule, job, now_us);
        if (!executor || executor->busy_lanes > 0) {
            kept_idle = executor;
            continue;
        }
        td_schedule_withdraw(schedule, job);
        td_batch *batch = &executor->batches[0];
        batch->jobs[batch->count++] = job;
        batch->alone = true;
        batch->needs_probe = !executor->device->is_cpu;
        td_schedule_start_batch(schedule, batch, now_us);
    }
    if (!TAILQ_EMPTY(&schedule->reruns)) /* a batch that they wait for may stall, which changes the choice */
        schedule->reconsider_us = TD_MIN(schedule->reconsider_us, now_us + schedule->settings.max_batch_us);
    return kept_idle;
}
