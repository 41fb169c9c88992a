/* What becomes of a batch that has ended. An event whose device failed or ran short of memory runs again with
 * a device to itself, so that if that goes wrong too, there is nothing else to blame. */
#include <math.h>

#include "proto/status.h"
#include "server/schedule/suspects.h"
#include "server/schedule/watch.h"

static bool can_rerun(const td_job *job, const td_station *station)
{
    return td_station_is_up(station) && !(job->too_large_for >> station->index & 1);
}

static void explain_refusal(const td_schedule *schedule, td_job *job)
{
    td_error *error = &job->event.error;
    size_t most_room = 0;
    bool fits_none = !job->met_shortage;
    for (size_t i = 0; i < schedule->station_count; i++) {
        fits_none = fits_none && (job->too_large_for >> i & 1);
        most_room = TD_MAX(most_room, td_device_room(schedule->stations[i].device));
    }
    if (job->brought_down)
        td_error_set(error, TD_UNAVAILABLE,
                     TD_DEVICE_LOST "%s failed while running the event, and no other device can take it",
                     job->brought_down->name);
    else if (schedule->stations_up == 0)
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

/* Ends a job that has nowhere left to run, or else queues it. */
static void rerun(td_schedule *schedule, td_job *job)
{
    bool possible = false;
    for (size_t i = 0; i < schedule->station_count; i++)
        possible = possible || can_rerun(job, &schedule->stations[i]);
    if (job->cancelled) {
        td_error_set(&job->event.error, TD_CANCELLED, "the client has gone");
    } else if (!possible || (job->brought_down && schedule->closed.code != TD_OK)) {
        explain_refusal(schedule, job);
    } else {
        job->awaits_rerun = true;
        TAILQ_INSERT_TAIL(&schedule->reruns, job, link);
        schedule->next_deadline_us = TD_MIN(schedule->next_deadline_us, job->deadline_us);
        return;
    }
    td_schedule_end(schedule, job);
}

bool td_schedule_set_aside(td_schedule *schedule, td_job *job, const td_station *station, int64_t now_us)
{
    if (!td_suspects_doubt(schedule, job, station, now_us))
        return false;
    td_schedule_withdraw(schedule, job);
    job->set_aside = schedule->reruns_grew = true;
    rerun(schedule, job);
    return true;
}

/* For a job that was in `batch` when its device failed. */
static void suspect(td_schedule *schedule, td_job *job, const td_batch *batch)
{
    const td_station *station = batch->station;
    if (batch->needs_probe) {
        rerun(schedule, job);
        return;
    }
    const td_device *first = td_suspects_blame(schedule, job, station->device, batch->alone);
    if (!first) {
        job->brought_down = station->device;
        rerun(schedule, job);
        return;
    }
    td_error_set(&job->event.error, TD_INTERNAL,
                 "the event brought down %s and then %s, so do not retry it: %.300s", first->name,
                 station->device->name, station->fault.message);
    td_schedule_end(schedule, job);
}

static void note_shortage(td_schedule *schedule, td_job *job, const td_station *station, bool was_alone,
                          int64_t now_us)
{
    if (!job->event.over_budget) {
        job->met_shortage = job->met_shortage || was_alone;
        job->too_large_for |= (uint64_t)was_alone << station->index;
        return;
    }
    /* Gaps between its pieces count too, so one that failed alone needs more than there was. */
    const size_t needed = TD_MAX(job->event.demand, was_alone ? td_device_room(station->device) + 1 : 0);
    for (size_t i = 0; i < schedule->station_count; i++) {
        const td_device *device = schedule->stations[i].device;
        if (device->is_cpu == station->device->is_cpu && needed > td_device_room(device)) {
            job->too_large_for |= UINT64_C(1) << i;
            job->needed_bytes = TD_MAX(job->needed_bytes, needed);
            td_pace_learn_unfit(&job->line->paces[i], td_job_rows(job), now_us);
        }
    }
}

void td_schedule_finish(td_schedule *schedule, td_batch *batch, const td_run_report *report, int64_t now_us)
{
    td_station *station = batch->station;
    const td_batch ran = *batch;
    const bool faulted = report->fault.code != TD_OK;
    station->is_wrong = station->is_wrong || report->is_wrong;
    const double took_us = td_batch_end(batch, now_us);
    batch->line->served_us += (took_us - batch->expected_us) / td_station_width(station);
    td_pace *pace = &batch->line->paces[station->index];
    if (faulted)
        td_schedule_lose(schedule, station, &report->fault, false, now_us);
    else if (!report->ran_short)
        td_pace_learn_time(pace, batch->rows, took_us, now_us);
    else if (ran.count > 1)
        td_pace_learn_shortage(pace, batch->rows);

    for (size_t i = 0; i < ran.count; i++) {
        td_job *job = batch->jobs[i];
        if (station->is_wrong || (faulted && (ran.needs_probe || job->event.error.code == TD_INTERNAL))) {
            td_event_release(&job->event);
            suspect(schedule, job, &ran);
        } else if (job->event.demand > 0) {
            note_shortage(schedule, job, station, ran.alone, now_us);
            rerun(schedule, job);
        } else {
            if (!station->device->is_cpu && job->event.error.code == TD_OK)
                td_suspects_clear(schedule, job);
            td_schedule_end(schedule, job);
        }
    }
}

/* Its jobs are refused for `reason`; or, if that is NULL, suspected. */
static void abandon_batches(td_schedule *schedule, td_station *station, const td_error *reason,
                            int64_t now_us)
{
    station->hung = true;
    for (int lane = 0; lane < station->device->lanes; lane++) {
        td_batch *batch = &station->batches[lane];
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

void td_schedule_lose(td_schedule *schedule, td_station *station, const td_error *fault, bool hung,
                      int64_t now_us)
{
    if (td_station_is_up(station)) {
        station->fault = *fault;
        schedule->gpus_up -= !station->device->is_cpu;
        if (--schedule->stations_up == 0)
            td_schedule_close(schedule, "every device has failed");
        td_job_list waiting = TAILQ_HEAD_INITIALIZER(waiting); /* some may now have nowhere to run */
        TAILQ_CONCAT(&waiting, &schedule->reruns, link);
        for (td_job *job = TAILQ_FIRST(&waiting), *next = NULL; job; job = next) {
            next = TAILQ_NEXT(job, link);
            job->awaits_rerun = false;
            rerun(schedule, job);
        }
    }
    if (hung)
        abandon_batches(schedule, station, NULL, now_us);
}

void td_schedule_give_up(td_schedule *schedule, int64_t now_us)
{
    for (size_t i = 0; i < schedule->station_count; i++)
        if (schedule->stations[i].busy_lanes > 0)
            abandon_batches(schedule, &schedule->stations[i], &schedule->closed, now_us);
}

void td_schedule_watch(td_schedule *schedule, const td_batch *batch, int64_t now_us)
{
    const int64_t timeout_us = schedule->settings.timeout_us;
    const int64_t due_us = TD_MIN(batch->started_us + timeout_us, now_us + td_watch_interval_us(timeout_us));
    schedule->next_timeout_us = TD_MIN(schedule->next_timeout_us, due_us);
}

/* If this comes late, the process was suspended, and its workers could not finish their batches either. */
void td_schedule_find_hangs(td_schedule *schedule, int64_t now_us)
{
    const int64_t suspended_us = now_us - schedule->next_timeout_us;
    schedule->next_timeout_us = TD_NEVER;
    for (size_t i = 0; i < schedule->lane_count; i++) {
        td_batch *batch = &schedule->batches[i];
        const td_device *device = batch->station->device;
        if (batch->count == 0 || device->is_cpu)
            continue;
        batch->started_us += suspended_us;
        if (now_us - batch->started_us < schedule->settings.timeout_us) {
            td_schedule_watch(schedule, batch, now_us);
            continue;
        }
        td_error fault;
        td_error_set(&fault, TD_INTERNAL, "%s: a batch did not finish within %d ms (device_timeout_ms)",
                     device->name, (int)(schedule->settings.timeout_us / TD_US_PER_MS));
        td_schedule_lose(schedule, batch->station, &fault, true, now_us);
    }
}

static bool has_stalled(const td_schedule *schedule, const td_station *station, int64_t now_us)
{
    for (int lane = 0; lane < station->device->lanes; lane++)
        if (td_batch_is_stalled(schedule, &station->batches[lane], now_us))
            return true;
    return false;
}

/* A suspect goes to the CPU only as a last resort: a crash there would take the whole daemon. */
static td_station *choose_station(td_schedule *schedule, const td_job *job, int64_t now_us)
{
    td_station *chosen = NULL;
    double chosen_us = INFINITY;
    for (size_t i = 0; i < schedule->station_count; i++) {
        td_station *station = &schedule->stations[i];
        double finish_us = td_station_backlog_us(station, now_us) +
                           td_pace_us_per_row(&job->line->paces[i]) * (double)td_job_rows(job);
        if (has_stalled(schedule, station, now_us))
            finish_us += (double)schedule->settings.timeout_us;
        if ((job->brought_down || job->set_aside) && station->device->is_cpu)
            finish_us = INFINITY;
        if (can_rerun(job, station) && (!chosen || finish_us < chosen_us)) {
            chosen = station;
            chosen_us = finish_us;
        }
    }
    return chosen;
}

/* Takes a job out of the reruns if its event has been banned, or is no longer in doubt. */
static bool settle_doubt(td_schedule *schedule, td_job *job, int64_t now_us)
{
    if (td_suspects_refuse_banned(schedule, job) != TD_OK) {
        td_schedule_withdraw(schedule, job);
        td_schedule_end(schedule, job);
        return true;
    }
    if (!job->set_aside || job->batch_size > 0 || td_suspects_doubt(schedule, job, NULL, now_us))
        return false;
    td_schedule_withdraw(schedule, job);
    job->set_aside = false;
    if (!td_schedule_enqueue(schedule, job)) {
        (void)td_fail_memory(&job->event.error);
        td_schedule_end(schedule, job);
    }
    return true;
}

const td_station *td_schedule_start_reruns(td_schedule *schedule, int64_t now_us)
{
    const td_station *held = NULL;
    for (td_job *job = TAILQ_FIRST(&schedule->reruns), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (settle_doubt(schedule, job, now_us) || held || td_suspects_await_verdict(schedule, job, now_us))
            continue;
        td_station *station = choose_station(schedule, job, now_us);
        if (!station || station->busy_lanes > 0) {
            held = station;
            continue;
        }
        td_schedule_withdraw(schedule, job);
        td_batch *batch = &station->batches[0];
        batch->jobs[batch->count++] = job;
        batch->alone = true;
        batch->needs_probe = !station->device->is_cpu;
        td_schedule_start(schedule, batch, now_us);
    }
    if (!TAILQ_EMPTY(&schedule->reruns)) /* what they wait for may stall */
        schedule->reconsider_us = TD_MIN(schedule->reconsider_us, now_us + schedule->settings.max_batch_us);
    return held;
}
