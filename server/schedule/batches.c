#include "server/schedule/batches.h"

#include <math.h>

#include "server/schedule/reruns.h"

/* These constants are empirical. */
enum {
    /* One batch in this many starts with a job of a lower priority, if one is waiting, so that none
     * starves. */
    LOW_PRIORITY_EVERY = 8,
    /* How long after its last batch a quick model counts as in use, so that slow events leave it a lane. */
    QUICK_MEMORY_US = 5 * TD_US_PER_S,
    /* Added to the wait before a job is reconsidered, so that the timer thread does not spin. */
    LEAST_WAIT_US = TD_US_PER_MS,
    /* A CPU's batch may exceed the device's batch_rows until it takes this long. More tiny events then share
     * the cost of waking the threads that answer them. */
    TINY_BATCH_US = 3 * TD_US_PER_MS,
};
/* A job has time to spare if its deadline leaves batch_margin times its batch's expected time, plus
 * reply_margin of all the time that it was allowed, for the reply to travel in. */
static const double batch_margin = 1.25, reply_margin = 0.125;

/* The arguments of td_schedule_start_batches, which every step of deciding needs. */
typedef struct {
    td_schedule *schedule;
    const td_executor *kept_idle;
    int64_t now_us;
} decision;

static void reconsider_at(const decision *at, int64_t time_us)
{
    at->schedule->reconsider_us = TD_MIN(at->schedule->reconsider_us, time_us);
}

static double us_per_row(const td_waitlist *waitlist, const td_executor *executor)
{
    return td_pace_us_per_row(&waitlist->paces[executor->index]);
}

static double optimistic_us(const decision *at, const td_waitlist *waitlist, const td_executor *executor,
                            int64_t rows)
{
    return td_pace_optimistic_us_per_row(&waitlist->paces[executor->index], at->now_us) * (double)rows;
}

/* Returns the expected time for `rows` while every lane of the device is in use. */
static double elapsed_us(const td_waitlist *waitlist, const td_executor *executor, int64_t rows)
{
    return us_per_row(waitlist, executor) * (double)rows * td_executor_slowdown(executor);
}

static bool is_slow(const decision *at, const td_job *job, const td_executor *executor)
{
    return elapsed_us(job->waitlist, executor, td_job_rows(job)) >
           (double)at->schedule->settings.max_batch_us;
}

static bool is_open(const decision *at, const td_executor *executor)
{
    return executor != at->kept_idle && td_executor_idle_lane(executor);
}

/* A batch cannot be interrupted, so slow events leave one lane to a quick model that is in use. */
static bool can_take(const decision *at, const td_job *job, const td_executor *executor)
{
    const td_schedule *schedule = at->schedule;
    const bool keeps_lane = executor->slow_lanes > 0 && executor->slow_lanes == executor->device->lanes - 1 &&
                            schedule->quick_waitlist && schedule->quick_waitlist != job->waitlist &&
                            at->now_us - schedule->quick_at_us < QUICK_MEMORY_US;
    return is_open(at, executor) && !(keeps_lane && is_slow(at, job, executor));
}

/* Lists the devices that are up, and returns their number. It leaves out those that the job seems too large
 * for, unless that would leave none. */
static size_t list_candidates(const decision *at, const td_job *job, td_executor **candidates)
{
    size_t count = 0;
    for (int skips_small = 1; skips_small >= 0 && count == 0; skips_small--) {
        for (size_t i = 0; i < at->schedule->executors.count; i++) {
            td_executor *executor = &at->schedule->executors.items[i];
            if (td_executor_is_up(executor) &&
                !(skips_small &&
                  td_pace_seems_too_large(&job->waitlist->paces[i], td_job_rows(job), at->now_us)))
                candidates[count++] = executor;
        }
    }
    return count;
}

/* Returns the time in which the candidates other than `left_out` would, between them, finish their running
 * batches and every waiting job. */
static double time_to_clear_us(const decision *at, td_executor *const *candidates, size_t count,
                               const td_executor *left_out)
{
    double work = 1, speed = 0; /* one unit of work is all the waiting jobs */
    for (size_t i = 0; i < count; i++) {
        if (candidates[i] == left_out)
            continue;
        double alone_us = 1;
        for (const td_waitlist *waitlist = TAILQ_FIRST(&at->schedule->waitlists); waitlist;
             waitlist = TAILQ_NEXT(waitlist, link))
            alone_us += optimistic_us(at, waitlist, candidates[i], waitlist->rows) /
                        td_executor_parallelism(candidates[i]);
        work += td_executor_backlog_us(candidates[i], at->now_us) / alone_us;
        speed += 1 / alone_us;
    }
    return work / speed;
}

/* Returns the device with an idle lane that would finish the job first. Returns NULL if there is none, or if
 * busy devices would sooner finish both this job and all the others that wait. */
static td_executor *choose_executor(const decision *at, td_job *job)
{
    td_executor *with_copy = td_suspects_confine(&at->schedule->suspects, job);
    if (with_copy && can_take(at, job, with_copy))
        return with_copy;
    td_executor *candidates[TD_MAX_DEVICES], *chosen = NULL;
    const size_t count = list_candidates(at, job, candidates);
    if (count == 1)
        return can_take(at, job, candidates[0]) ? candidates[0] : NULL;
    double chosen_us = INFINITY, soonest_us = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const double finish_us = td_executor_delay_us(candidates[i], at->now_us) +
                                 optimistic_us(at, job->waitlist, candidates[i], td_job_rows(job));
        soonest_us = fmin(soonest_us, finish_us);
        if (finish_us < chosen_us && can_take(at, job, candidates[i])) {
            chosen = candidates[i];
            chosen_us = finish_us;
        }
    }
    if (!chosen || chosen_us <= soonest_us || chosen_us <= time_to_clear_us(at, candidates, count, chosen))
        return chosen;
    reconsider_at(at, at->now_us + (int64_t)chosen_us + LEAST_WAIT_US); /* the busy ones may prove slow */
    return NULL;
}

/* Returns the most events that one lane should take. It leaves a share, in proportion to speed, to the lanes
 * that are idle now and to those that soon will be. */
static size_t fair_share(const decision *at, const td_waitlist *waitlist, const td_executor *executor)
{
    const double own_us = elapsed_us(waitlist, executor, 1);
    double idle_lanes = 0, all_lanes = 0; /* each weighted by its speed relative to this lane's */
    for (size_t i = 0; i < at->schedule->executors.count; i++) {
        const td_executor *other = &at->schedule->executors.items[i];
        const double other_us = elapsed_us(waitlist, other, 1), speed = other_us > 0 ? own_us / other_us : 1;
        if (td_executor_is_up(other))
            all_lanes += speed * other->device->lanes;
        if (is_open(at, other))
            idle_lanes += speed * (other->device->lanes - other->busy_lanes);
    }
    const double waiting = (double)waitlist->total.events;
    return (size_t)ceil(fmin(waiting / idle_lanes, (waiting + (double)waitlist->running) / all_lanes));
}

static const td_job *newest_of(const td_waitlist *waitlist)
{
    return TAILQ_LAST(&TAILQ_LAST(&waitlist->flows, td_flow_list)->jobs, td_job_list);
}

typedef struct {
    size_t events;
    int64_t rows;
} batch_limits;

static batch_limits limit_batch(const decision *at, const td_waitlist *waitlist, const td_executor *executor)
{
    const td_schedule_settings *settings = &at->schedule->settings;
    if (settings->batch_delay_us > 0) /* full batches were asked for */
        return (batch_limits){settings->max_batch, INT64_MAX};
    const double row_us = elapsed_us(waitlist, executor, 1);
    if (row_us == 0) /* the model has not been timed on this device */
        return (batch_limits){1, INT64_MAX};

    const double least_rows = executor->device->is_cpu ? TINY_BATCH_US / row_us : 0;
    double rows =
        fmin(fmax((double)executor->device->batch_rows, least_rows), (double)settings->max_batch_us / row_us);
    if (waitlist->paces[executor->index].max_batch_rows > 0)
        rows = fmin(rows, (double)waitlist->paces[executor->index].max_batch_rows);
    const size_t by_rows = (size_t)ceil(rows * (double)waitlist->total.events / (double)waitlist->rows);
    const size_t share = fair_share(at, waitlist, executor);
    size_t events = TD_MIN(by_rows, share);
    /* The batch must end before the newest job's deadline, or jobs that a smaller batch could answer would be
     * refused. */
    const double in_time = (double)(newest_of(waitlist)->deadline_us - at->now_us) /
                           (row_us * (double)waitlist->rows / (double)waitlist->total.events);
    if (in_time >= 1 && in_time < (double)events)
        events = (size_t)in_time;
    return (batch_limits){TD_MAX(TD_MIN(events, settings->max_batch), 1), (int64_t)rows};
}

static bool has_time_to_spare(const decision *at, const td_job *job, double batch_us)
{
    return (double)(job->deadline_us - at->now_us) >=
           batch_margin * batch_us + reply_margin * (double)(job->deadline_us - job->queued_us);
}

/* Whether to refuse a job rather than run it. Under overload the oldest jobs are all about to expire, and
 * running them would answer nobody. A job that might just be in time gives way only to a newer one that
 * surely would be. */
static bool is_too_late(const decision *at, const td_job *job, double batch_us)
{
    if ((double)(job->deadline_us - at->now_us) < batch_us)
        return true;
    return !has_time_to_spare(at, job, batch_us) && has_time_to_spare(at, newest_of(job->waitlist), batch_us);
}

/* Fills an idle lane's batch from the waitlist of `first`, and starts it. The batch can end up empty, if
 * every job is set aside or too late. */
static void cut_batch(const decision *at, td_job *first, td_executor *executor)
{
    td_schedule *schedule = at->schedule;
    const td_waitlist *waitlist = first->waitlist;
    const batch_limits limits = limit_batch(at, waitlist, executor);
    const int64_t usual_rows =
        TD_MIN(waitlist->rows / (int64_t)waitlist->total.events * (int64_t)limits.events, limits.rows);
    td_batch *batch = td_executor_idle_lane(executor);
    int64_t rows = 0;
    for (td_job *job = first; job && batch->count < limits.events; job = td_waitlist_next(waitlist)) {
        if (batch->count > 0 && rows + td_job_rows(job) > limits.rows)
            break;
        if (td_schedule_set_aside(schedule, job, executor, at->now_us))
            continue;
        const bool can_be_replaced = waitlist->total.events > limits.events - batch->count;
        if (can_be_replaced &&
            is_too_late(at, job, elapsed_us(waitlist, executor, TD_MAX(usual_rows, td_job_rows(job))))) {
            td_error_set(&job->event.error, TD_DEADLINE_EXCEEDED,
                         "the deadline would pass before the event finished, after %.1f ms in the queue",
                         (double)(at->now_us - job->queued_us) / TD_US_PER_MS);
            td_schedule_withdraw(schedule, job);
            td_schedule_end(schedule, job);
            continue;
        }
        td_waitlist_end_turn(job);
        td_schedule_withdraw(schedule, job);
        batch->jobs[batch->count++] = job;
        rows += td_job_rows(job);
    }
    if (batch->count == 0)
        return;
    batch->slow = is_slow(at, batch->jobs[0], executor);
    if (!batch->slow) {
        schedule->quick_waitlist = waitlist;
        schedule->quick_at_us = at->now_us;
    }
    td_schedule_start_batch(schedule, batch, at->now_us);
}

/* Whether a waitlist has waited long enough for its batch to fill, as batch_delay_us asks. */
static bool is_due(const decision *at, const td_waitlist *waitlist)
{
    const td_schedule_settings *settings = &at->schedule->settings;
    if (settings->batch_delay_us == 0 || waitlist->total.events >= settings->max_batch ||
        at->schedule->waiting >= settings->max_events)
        return true;
    const int64_t due_us = td_waitlist_oldest_below(waitlist, 0)->queued_us + settings->batch_delay_us;
    if (due_us > at->now_us)
        reconsider_at(at, due_us);
    return due_us <= at->now_us;
}

static bool try_start(const decision *at, td_job *first)
{
    td_executor *executor = is_due(at, first->waitlist) ? choose_executor(at, first) : NULL;
    if (executor)
        cut_batch(at, first, executor);
    return executor;
}

/* Returns the next job of the best waitlist that this round has not tried. The highest priority is best, and
 * then the least device time. */
static td_job *next_in_turn(const td_schedule *schedule)
{
    td_job *best = NULL;
    for (const td_waitlist *waitlist = TAILQ_FIRST(&schedule->waitlists); waitlist;
         waitlist = TAILQ_NEXT(waitlist, link)) {
        td_job *job = td_waitlist_next(waitlist);
        if (waitlist->tried_in_round != schedule->round &&
            (!best || job->priority < best->priority ||
             (job->priority == best->priority && waitlist->device_time_us < best->waitlist->device_time_us)))
            best = job;
    }
    return best;
}

static td_job *oldest_below(const td_schedule *schedule, uint64_t priority)
{
    td_job *oldest = NULL;
    for (const td_waitlist *waitlist = TAILQ_FIRST(&schedule->waitlists); waitlist;
         waitlist = TAILQ_NEXT(waitlist, link)) {
        td_job *job = td_waitlist_oldest_below(waitlist, priority);
        if (job && (!oldest || job->queued_us < oldest->queued_us))
            oldest = job;
    }
    return oldest;
}

static bool start_one(const decision *at)
{
    td_schedule *schedule = at->schedule;
    schedule->round++;
    td_job *first = next_in_turn(schedule), *outranked = oldest_below(schedule, first->priority);
    if (outranked && schedule->batches_since_low_priority >= LOW_PRIORITY_EVERY - 1 &&
        try_start(at, outranked)) {
        schedule->batches_since_low_priority = 0;
        return true;
    }
    for (; first; first = next_in_turn(schedule)) {
        first->waitlist->tried_in_round = schedule->round;
        if (try_start(at, first)) {
            schedule->batches_since_low_priority = outranked ? schedule->batches_since_low_priority + 1 : 0;
            return true;
        }
    }
    return false;
}

static bool any_is_open(const decision *at)
{
    for (size_t i = 0; i < at->schedule->executors.count; i++)
        if (is_open(at, &at->schedule->executors.items[i]))
            return true;
    return false;
}

void td_schedule_start_batches(td_schedule *schedule, const td_executor *kept_idle, int64_t now_us)
{
    const decision at = {schedule, kept_idle, now_us};
    while (schedule->waiting > 0 && any_is_open(&at) && start_one(&at))
        ;
}
