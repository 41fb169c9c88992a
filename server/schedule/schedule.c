/* Which jobs may wait, and for how long. */
#include "server/schedule/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "server/schedule/suspects.h"

enum {
    CLAIM_MEMORY_US = TD_US_PER_S,
    LET_IN_EVERY = 32, /* requests with a claim that was refused, in case they are for another model now */
};

td_code td_schedule_init(td_schedule *schedule, const td_schedule_settings *settings,
                         const td_devices *devices, td_error *error)
{
    *schedule = (td_schedule){.settings = *settings,
                              .station_count = devices->count,
                              .stations_up = devices->count,
                              .next_deadline_us = TD_NEVER,
                              .next_timeout_us = TD_NEVER};
    TAILQ_INIT(&schedule->lines);
    TAILQ_INIT(&schedule->reruns);
    TAILQ_INIT(&schedule->ended);
    schedule->batches = calloc(td_devices_lanes(devices), sizeof *schedule->batches);
    schedule->suspects = calloc(td_devices_lanes(devices) * settings->max_batch, sizeof *schedule->suspects);
    if (!schedule->batches || !schedule->suspects)
        return td_fail_memory(error);

    for (size_t i = 0; i < devices->count; i++) {
        td_station *station = &schedule->stations[i];
        *station = (td_station){devices->devices[i], i, &schedule->batches[schedule->lane_count]};
        schedule->gpus_up = schedule->gpu_count += !station->device->is_cpu;
        for (int lane = 0; lane < station->device->lanes; lane++) {
            td_job **jobs = calloc(settings->max_batch, sizeof(td_job *));
            if (!jobs)
                return td_fail_memory(error);
            station->batches[lane] = (td_batch){station, schedule->lane_count++, .jobs = jobs};
        }
    }
    return TD_OK;
}

void td_schedule_release(td_schedule *schedule)
{
    for (size_t i = 0; i < schedule->lane_count; i++)
        free(schedule->batches[i].jobs);
    free(schedule->batches);
    free(schedule->suspects);
}

bool td_schedule_enqueue(td_schedule *schedule, td_job *job)
{
    if (!td_line_add(job))
        return false;
    if (job->line->share.events == 1)
        TAILQ_INSERT_TAIL(&schedule->lines, job->line, link);
    schedule->waiting++;
    return true;
}

size_t td_schedule_waiting(const td_schedule *schedule, const char *model_name)
{
    size_t waiting = 0;
    for (const td_line *line = TAILQ_FIRST(&schedule->lines); line; line = TAILQ_NEXT(line, link))
        waiting += strcmp(line->model_name, model_name) == 0 ? line->share.events : 0;
    for (const td_job *job = TAILQ_FIRST(&schedule->reruns); job; job = TAILQ_NEXT(job, link))
        waiting += strcmp(job->line->model_name, model_name) == 0;
    return waiting;
}

void td_schedule_withdraw(td_schedule *schedule, td_job *job)
{
    if (job->awaits_rerun) {
        job->awaits_rerun = false;
        TAILQ_REMOVE(&schedule->reruns, job, link);
        return;
    }
    td_line_remove(job);
    schedule->waiting--;
    if (job->line->share.events == 0)
        TAILQ_REMOVE(&schedule->lines, job->line, link);
}

void td_schedule_end(td_schedule *schedule, td_job *job)
{
    schedule->bytes -= job->bytes;
    td_suspects_count(schedule, job, -1);
    TAILQ_INSERT_TAIL(&schedule->ended, job, link);
}

static void end_waiting(td_schedule *schedule, td_job *job)
{
    td_schedule_withdraw(schedule, job);
    td_schedule_end(schedule, job);
}

static td_code check_still_wanted(const td_schedule *schedule, td_job *job, int64_t now_us)
{
    if (schedule->closed.code != TD_OK) {
        job->event.error = schedule->closed;
        return schedule->closed.code;
    }
    if (job->deadline_us <= now_us)
        return td_fail(&job->event.error, TD_DEADLINE_EXCEEDED,
                       "the deadline passed before the event could start, after %.1f ms in the queue",
                       (double)(now_us - job->queued_us) / TD_US_PER_MS);
    return TD_OK;
}

static size_t measure(td_share share, bool by_bytes)
{
    return by_bytes ? share.bytes : share.events;
}

/* The newest job, at its lowest priority, of the client with the most in the largest line, if that would
 * still hold more than the newcomer's. */
static td_job *find_job_to_displace(const td_schedule *schedule, const td_job *job, bool by_bytes)
{
    const size_t size = by_bytes ? job->bytes : 1;
    const td_line *line = job->line;
    size_t most = measure(line->share, by_bytes) + size;
    for (const td_line *other = TAILQ_FIRST(&schedule->lines); other; other = TAILQ_NEXT(other, link)) {
        if (measure(other->share, by_bytes) > most) {
            most = measure(other->share, by_bytes);
            line = other;
        }
    }
    const td_flow *largest = TAILQ_FIRST(&line->flows);
    for (const td_flow *flow = largest; flow; flow = TAILQ_NEXT(flow, link))
        if (measure(*flow->client_share, by_bytes) >= measure(*largest->client_share, by_bytes))
            largest = flow;
    if (!largest)
        return NULL;
    if (line == job->line) {
        const td_share *own = td_line_client_share(job);
        const bool outranks = largest->priority > job->priority;
        const size_t held = own ? measure(*own, by_bytes) : 0;
        if (own == largest->client_share
                ? !outranks
                : measure(*largest->client_share, by_bytes) <= held + (outranks ? 0 : size))
            return NULL;
    }
    return TAILQ_LAST(&largest->jobs, td_job_list);
}

/* An empty queue takes any one event, which could otherwise be retried for ever. */
static bool lacks_bytes(const td_schedule *schedule, size_t bytes)
{
    return schedule->waiting > 0 && schedule->bytes + bytes > schedule->settings.max_bytes;
}

static bool is_full(const td_schedule *schedule, size_t bytes)
{
    return lacks_bytes(schedule, bytes) || schedule->waiting >= schedule->settings.max_events;
}

static td_code fail_full(const td_schedule *schedule, size_t bytes, const char *remark, td_error *error)
{
    const bool by_bytes = lacks_bytes(schedule, bytes);
    return td_fail(error, TD_UNAVAILABLE, "the queue is full (%s is %zu)%s",
                   by_bytes ? "max_queue_mib" : "max_queue_events",
                   by_bytes ? schedule->settings.max_bytes >> 20 : schedule->settings.max_events, remark);
}

static td_claim_record *record_of(td_schedule *schedule, const td_job *job)
{
    td_claim_record *record = &schedule->claims[job->claim % TD_CLAIM_RECORDS];
    if (record->claim != job->claim)
        *record = (td_claim_record){job->claim};
    return record;
}

td_code td_schedule_screen(td_schedule *schedule, const td_job *job, size_t bytes, int64_t now_us,
                           td_error *error)
{
    if (!is_full(schedule, bytes))
        return TD_OK;
    td_claim_record *record = record_of(schedule, job);
    if (now_us >= record->refused_until_us || now_us < record->welcome_until_us ||
        ++record->turned_away % LET_IN_EVERY == 0)
        return TD_OK;
    return fail_full(schedule, bytes, "", error);
}

static td_code make_room(td_schedule *schedule, td_job *job)
{
    while (is_full(schedule, job->bytes)) {
        td_claim_record *record = record_of(schedule, job);
        td_job *displaced = find_job_to_displace(schedule, job, lacks_bytes(schedule, job->bytes));
        if (!displaced) {
            record->refused_until_us = job->queued_us + CLAIM_MEMORY_US;
            return fail_full(schedule, job->bytes, "", &job->event.error);
        }
        record->welcome_until_us = job->queued_us + CLAIM_MEMORY_US;
        fail_full(schedule, job->bytes, ", and this client and model held the most of it",
                  &displaced->event.error);
        end_waiting(schedule, displaced);
    }
    return TD_OK;
}

td_code td_schedule_admit(td_schedule *schedule, td_job *job, int64_t now_us)
{
    job->queued_us = now_us;
    job->priority = job->priority ? job->priority : TD_DEFAULT_PRIORITY;
    TD_TRY(check_still_wanted(schedule, job, now_us));
    if (job->cancelled)
        return td_fail(&job->event.error, TD_CANCELLED, "the client has gone");
    TD_TRY(td_suspects_refuse_banned(schedule, job));
    TD_TRY(make_room(schedule, job));
    if (!td_schedule_enqueue(schedule, job))
        return td_fail_memory(&job->event.error);
    schedule->bytes += job->bytes;
    td_suspects_count(schedule, job, 1);
    schedule->next_deadline_us = TD_MIN(schedule->next_deadline_us, job->deadline_us);
    return TD_OK;
}

void td_schedule_cancel(td_schedule *schedule, td_job *job)
{
    job->cancelled = true;
    if (job->flow || job->awaits_rerun) {
        td_error_set(&job->event.error, TD_CANCELLED, "the client has gone");
        end_waiting(schedule, job);
    }
}

/* Ending a flow's last job frees the list, which is not looked at again. */
static void end_unwanted_in(td_schedule *schedule, const td_job_list *jobs, int64_t now_us)
{
    for (td_job *job = TAILQ_FIRST(jobs), *next = NULL; job; job = next) {
        next = TAILQ_NEXT(job, link);
        if (check_still_wanted(schedule, job, now_us) == TD_OK)
            schedule->next_deadline_us = TD_MIN(schedule->next_deadline_us, job->deadline_us);
        else
            end_waiting(schedule, job);
    }
}

static void end_unwanted(td_schedule *schedule, int64_t now_us)
{
    schedule->next_deadline_us = TD_NEVER;
    end_unwanted_in(schedule, &schedule->reruns, now_us);
    for (td_line *line = TAILQ_FIRST(&schedule->lines), *next_line = NULL; line; line = next_line) {
        next_line = TAILQ_NEXT(line, link);
        for (td_flow *flow = TAILQ_FIRST(&line->flows), *next = NULL; flow; flow = next) {
            next = TAILQ_NEXT(flow, link);
            end_unwanted_in(schedule, &flow->jobs, now_us);
        }
    }
}

void td_schedule_close(td_schedule *schedule, const char *reason)
{
    if (schedule->closed.code == TD_OK)
        td_error_set(&schedule->closed, TD_UNAVAILABLE, "%s", reason);
}

void td_schedule_start(td_schedule *schedule, td_batch *batch, int64_t now_us)
{
    td_batch_begin(batch, now_us);
    /* A line cannot save up turns while it is idle or outranked. */
    schedule->turn_us = TD_MAX(schedule->turn_us, batch->line->served_us);
    batch->line->served_us = schedule->turn_us + batch->expected_us / td_station_width(batch->station);
    if (!batch->station->device->is_cpu)
        td_schedule_watch(schedule, batch, now_us);
    SLIST_INSERT_HEAD(&schedule->started, batch, link);
}

int64_t td_schedule_advance(td_schedule *schedule, int64_t now_us)
{
    if (now_us >= schedule->next_timeout_us)
        td_schedule_find_hangs(schedule, now_us);
    if (now_us >= schedule->next_deadline_us || schedule->closed.code != TD_OK)
        end_unwanted(schedule, now_us);
    schedule->reconsider_us = TD_NEVER;
    do {
        const td_station *held = td_schedule_start_reruns(schedule, now_us);
        schedule->reruns_grew = false;
        td_schedule_start_batches(schedule, held, now_us);
    } while (schedule->reruns_grew);
    return TD_MIN(schedule->reconsider_us, TD_MIN(schedule->next_deadline_us, schedule->next_timeout_us));
}
