#include "server/schedule/admission.h"

enum {
    /* How long a sender's treatment at a full queue predicts that of its next request. It is empirical:
     * longer saves more reading, but notices later that the sender would now be admitted. */
    SCREEN_MEMORY_US = TD_US_PER_S,
    /* One in this many of a refused sender's bodies is read anyway. With protobuf, only the body names the
     * model, so the sender may have moved to one that has room. */
    LET_IN_EVERY = 32,
};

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

static size_t measure(td_holding holding, bool by_bytes)
{
    return by_bytes ? holding.bytes : holding.events;
}

/* Picks the job to end so that `job` can join a full queue, or returns NULL if `job` should be refused. It
 * takes the largest waitlist, the client with the most in that, and that client's newest job at its lowest
 * priority. The victim's waitlist or client must hold more than the newcomer's would, unless the newcomer
 * wins by priority. */
static td_job *find_job_to_displace(const td_schedule *schedule, const td_job *job, bool by_bytes)
{
    const size_t size = by_bytes ? job->bytes : 1;
    const td_waitlist *waitlist = job->waitlist;
    size_t most = measure(waitlist->total, by_bytes) + size;
    for (const td_waitlist *other = TAILQ_FIRST(&schedule->waitlists); other;
         other = TAILQ_NEXT(other, link)) {
        if (measure(other->total, by_bytes) > most) {
            most = measure(other->total, by_bytes);
            waitlist = other;
        }
    }
    const td_flow *largest = TAILQ_FIRST(&waitlist->flows);
    for (const td_flow *flow = largest; flow; flow = TAILQ_NEXT(flow, link))
        if (measure(*flow->client_total, by_bytes) >= measure(*largest->client_total, by_bytes))
            largest = flow;
    if (!largest)
        return NULL;
    if (waitlist == job->waitlist) {
        const td_holding *own = td_waitlist_client_total(job);
        const bool outranks = largest->priority > job->priority;
        const size_t held = own ? measure(*own, by_bytes) : 0;
        if (own == largest->client_total
                ? !outranks
                : measure(*largest->client_total, by_bytes) <= held + (outranks ? 0 : size))
            return NULL;
    }
    return TAILQ_LAST(&largest->jobs, td_job_list);
}

/* An empty queue takes any one event, however large: its client would otherwise retry it for ever. */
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

static td_screen_record *record_of(td_schedule *schedule, const td_job *job)
{
    td_screen_record *record = &schedule->screened[job->sender % TD_SCREEN_RECORDS];
    if (record->sender != job->sender)
        *record = (td_screen_record){job->sender};
    return record;
}

td_code td_schedule_screen(td_schedule *schedule, const td_job *job, size_t bytes, int64_t now_us,
                           td_error *error)
{
    if (!is_full(schedule, bytes))
        return TD_OK;
    td_screen_record *record = record_of(schedule, job);
    if (now_us >= record->refused_until_us || now_us < record->welcome_until_us ||
        ++record->turned_away % LET_IN_EVERY == 0)
        return TD_OK;
    return fail_full(schedule, bytes, "", error);
}

static td_code make_room(td_schedule *schedule, td_job *job)
{
    while (is_full(schedule, job->bytes)) {
        td_screen_record *record = record_of(schedule, job);
        td_job *displaced = find_job_to_displace(schedule, job, lacks_bytes(schedule, job->bytes));
        if (!displaced) {
            record->refused_until_us = job->queued_us + SCREEN_MEMORY_US;
            return fail_full(schedule, job->bytes, "", &job->event.error);
        }
        record->welcome_until_us = job->queued_us + SCREEN_MEMORY_US;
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
    TD_TRY(td_suspects_refuse_banned(&schedule->suspects, job));
    TD_TRY(make_room(schedule, job));
    if (!td_schedule_enqueue(schedule, job))
        return td_fail_memory(&job->event.error);
    schedule->bytes += job->bytes;
    td_suspects_count(&schedule->suspects, job, 1);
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

/* Ending a flow's last job frees `jobs`, so the loop reads that list's head only at the start. */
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

void td_schedule_end_unwanted(td_schedule *schedule, int64_t now_us)
{
    schedule->next_deadline_us = TD_NEVER;
    end_unwanted_in(schedule, &schedule->reruns, now_us);
    for (td_waitlist *waitlist = TAILQ_FIRST(&schedule->waitlists), *next_waitlist = NULL; waitlist;
         waitlist = next_waitlist) {
        next_waitlist = TAILQ_NEXT(waitlist, link);
        for (td_flow *flow = TAILQ_FIRST(&waitlist->flows), *next = NULL; flow; flow = next) {
            next = TAILQ_NEXT(flow, link);
            end_unwanted_in(schedule, &flow->jobs, now_us);
        }
    }
}
