/* Whose turn it is, which device takes it, and how many events go together. */
#include <math.h>

#include "server/schedule/suspects.h"

enum {
    LOW_PRIORITY_EVERY = 8,            /* batches */
    QUICK_MEMORY_US = 5 * TD_US_PER_S, /* how long a lane is kept for a quick model after its last batch */
    LEAST_WAIT_US = TD_US_PER_MS,
    TINY_BATCH_US =
        3 * TD_US_PER_MS, /* of events that share the cost of waking the threads that answer them */
};
static const double batch_margin = 1.25;  /* on the time that a batch is expected to take */
static const double reply_margin = 0.125; /* of the time that a request allowed, for its reply to travel in */

/* One look at the lines and the devices. */
typedef struct {
    td_schedule *schedule;
    const td_station *held;
    int64_t now_us;
} moment;

static void reconsider_at(const moment *at, int64_t time_us)
{
    at->schedule->reconsider_us = TD_MIN(at->schedule->reconsider_us, time_us);
}

static double us_per_row(const td_line *line, const td_station *station)
{
    return td_pace_us_per_row(&line->paces[station->index]);
}

static double hopeful_us(const moment *at, const td_line *line, const td_station *station, int64_t rows)
{
    return td_pace_hopeful_us_per_row(&line->paces[station->index], at->now_us) * (double)rows;
}

/* With every lane of the device in use. */
static double elapsed_us(const td_line *line, const td_station *station, int64_t rows)
{
    return us_per_row(line, station) * (double)rows * td_station_crowding(station);
}

static bool is_slow(const moment *at, const td_job *job, const td_station *station)
{
    return elapsed_us(job->line, station, td_job_rows(job)) > (double)at->schedule->settings.max_batch_us;
}

static bool is_open(const moment *at, const td_station *station)
{
    return station != at->held && td_station_idle_lane(station);
}

/* A batch cannot be interrupted, so slow events leave one lane to a quick model that is in use. */
static bool can_take(const moment *at, const td_job *job, const td_station *station)
{
    const td_schedule *schedule = at->schedule;
    const bool keeps_lane = station->slow_lanes > 0 && station->slow_lanes == station->device->lanes - 1 &&
                            schedule->quick_line && schedule->quick_line != job->line &&
                            at->now_us - schedule->quick_at_us < QUICK_MEMORY_US;
    return is_open(at, station) && !(keeps_lane && is_slow(at, job, station));
}

/* Those that are up, less those that it seems too large for, unless that is all of them. */
static size_t list_candidates(const moment *at, const td_job *job, td_station **candidates)
{
    size_t count = 0;
    for (int picky = 1; picky >= 0 && count == 0; picky--) {
        for (size_t i = 0; i < at->schedule->station_count; i++) {
            td_station *station = &at->schedule->stations[i];
            if (td_station_is_up(station) &&
                !(picky && td_pace_seems_unfit(&job->line->paces[i], td_job_rows(job), at->now_us)))
                candidates[count++] = station;
        }
    }
    return count;
}

/* When the devices other than `left_out` would have done all that waits, between them. */
static double time_to_clear_us(const moment *at, td_station *const *candidates, size_t count,
                               const td_station *left_out)
{
    double work = 1, speed = 0; /* in units of all that waits */
    for (size_t i = 0; i < count; i++) {
        if (candidates[i] == left_out)
            continue;
        double alone_us = 1;
        for (const td_line *line = TAILQ_FIRST(&at->schedule->lines); line; line = TAILQ_NEXT(line, link))
            alone_us += hopeful_us(at, line, candidates[i], line->rows) / td_station_width(candidates[i]);
        work += td_station_backlog_us(candidates[i], at->now_us) / alone_us;
        speed += 1 / alone_us;
    }
    return work / speed;
}

/* The device with an idle lane that would finish the job first. NULL if there is none, or if the busy ones
 * would sooner finish both this job and everything behind it. */
static td_station *choose_station(const moment *at, td_job *job)
{
    td_station *with_copy = td_suspects_confine(at->schedule, job);
    if (with_copy && can_take(at, job, with_copy))
        return with_copy;
    td_station *candidates[TD_MAX_DEVICES], *chosen = NULL;
    const size_t count = list_candidates(at, job, candidates);
    if (count == 1)
        return can_take(at, job, candidates[0]) ? candidates[0] : NULL;
    double chosen_us = INFINITY, soonest_us = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const double finish_us = td_station_delay_us(candidates[i], at->now_us) +
                                 hopeful_us(at, job->line, candidates[i], td_job_rows(job));
        soonest_us = fmin(soonest_us, finish_us);
        if (finish_us < chosen_us && can_take(at, job, candidates[i])) {
            chosen = candidates[i];
            chosen_us = finish_us;
        }
    }
    if (!chosen || chosen_us <= soonest_us || chosen_us <= time_to_clear_us(at, candidates, count, chosen))
        return chosen;
    reconsider_at(at, at->now_us + (int64_t)chosen_us + LEAST_WAIT_US); /* the others may not be as quick */
    return NULL;
}

/* A lane leaves their share, by speed, to the lanes that are idle now and to those that soon will be. */
static size_t fair_share(const moment *at, const td_line *line, const td_station *station)
{
    const double own_us = elapsed_us(line, station, 1);
    double idle_lanes = 0, all_lanes = 0; /* in units of this one */
    for (size_t i = 0; i < at->schedule->station_count; i++) {
        const td_station *other = &at->schedule->stations[i];
        const double other_us = elapsed_us(line, other, 1), speed = other_us > 0 ? own_us / other_us : 1;
        if (td_station_is_up(other))
            all_lanes += speed * other->device->lanes;
        if (is_open(at, other))
            idle_lanes += speed * (other->device->lanes - other->busy_lanes);
    }
    const double waiting = (double)line->share.events;
    return (size_t)ceil(fmin(waiting / idle_lanes, (waiting + (double)line->running) / all_lanes));
}

static const td_job *newest_of(const td_line *line)
{
    return TAILQ_LAST(&TAILQ_LAST(&line->flows, td_flow_list)->jobs, td_job_list);
}

typedef struct {
    size_t events;
    int64_t rows;
} batch_limits;

static batch_limits limit_batch(const moment *at, const td_line *line, const td_station *station)
{
    const td_schedule_settings *settings = &at->schedule->settings;
    if (settings->batch_delay_us > 0) /* full batches were asked for */
        return (batch_limits){settings->max_batch, INT64_MAX};
    const double row_us = elapsed_us(line, station, 1);
    if (row_us == 0) /* nothing is known of its speed */
        return (batch_limits){1, INT64_MAX};

    const double least_rows = station->device->is_cpu ? TINY_BATCH_US / row_us : 0; /* which run in parts */
    double rows =
        fmin(fmax((double)station->device->batch_rows, least_rows), (double)settings->max_batch_us / row_us);
    if (line->paces[station->index].fitting_rows > 0)
        rows = fmin(rows, (double)line->paces[station->index].fitting_rows);
    const size_t by_rows = (size_t)ceil(rows * (double)line->share.events / (double)line->rows);
    const size_t share = fair_share(at, line, station);
    size_t events = TD_MIN(by_rows, share);
    /* A batch that even the newest event has no time for would refuse those that a smaller one could answer.
     */
    const double in_time = (double)(newest_of(line)->deadline_us - at->now_us) /
                           (row_us * (double)line->rows / (double)line->share.events);
    if (in_time >= 1 && in_time < (double)events)
        events = (size_t)in_time;
    return (batch_limits){TD_MAX(TD_MIN(events, settings->max_batch), 1), (int64_t)rows};
}

static bool has_time_to_spare(const moment *at, const td_job *job, double batch_us)
{
    return (double)(job->deadline_us - at->now_us) >=
           batch_margin * batch_us + reply_margin * (double)(job->deadline_us - job->queued_us);
}

/* Under overload the oldest events are all about to expire, and running them would answer nobody. One that
 * might just be in time gives way only if there is a newer one that surely would be. */
static bool is_too_late(const moment *at, const td_job *job, double batch_us)
{
    if ((double)(job->deadline_us - at->now_us) < batch_us)
        return true;
    return !has_time_to_spare(at, job, batch_us) && has_time_to_spare(at, newest_of(job->line), batch_us);
}

static void cut_batch(const moment *at, td_job *first, td_station *station)
{
    td_schedule *schedule = at->schedule;
    const td_line *line = first->line;
    const batch_limits limits = limit_batch(at, line, station);
    const int64_t usual_rows =
        TD_MIN(line->rows / (int64_t)line->share.events * (int64_t)limits.events, limits.rows);
    td_batch *batch = td_station_idle_lane(station);
    int64_t rows = 0;
    for (td_job *job = first; job && batch->count < limits.events; job = td_line_next(line)) {
        if (batch->count > 0 && rows + td_job_rows(job) > limits.rows)
            break;
        if (td_schedule_set_aside(schedule, job, station, at->now_us))
            continue;
        const bool can_be_replaced = line->share.events > limits.events - batch->count;
        if (can_be_replaced &&
            is_too_late(at, job, elapsed_us(line, station, TD_MAX(usual_rows, td_job_rows(job))))) {
            td_error_set(&job->event.error, TD_DEADLINE_EXCEEDED,
                         "the deadline would pass before the event finished, after %.1f ms in the queue",
                         (double)(at->now_us - job->queued_us) / TD_US_PER_MS);
            td_schedule_withdraw(schedule, job);
            td_schedule_end(schedule, job);
            continue;
        }
        td_line_end_turn(job);
        td_schedule_withdraw(schedule, job);
        batch->jobs[batch->count++] = job;
        rows += td_job_rows(job);
    }
    if (batch->count == 0)
        return;
    batch->slow = is_slow(at, batch->jobs[0], station);
    if (!batch->slow) {
        schedule->quick_line = line;
        schedule->quick_at_us = at->now_us;
    }
    td_schedule_start(schedule, batch, at->now_us);
}

static bool is_ripe(const moment *at, const td_line *line)
{
    const td_schedule_settings *settings = &at->schedule->settings;
    if (settings->batch_delay_us == 0 || line->share.events >= settings->max_batch ||
        at->schedule->waiting >= settings->max_events)
        return true;
    const int64_t ripe_us = td_line_oldest_below(line, 0)->queued_us + settings->batch_delay_us;
    if (ripe_us > at->now_us)
        reconsider_at(at, ripe_us);
    return ripe_us <= at->now_us;
}

static bool try_start(const moment *at, td_job *first)
{
    td_station *station = is_ripe(at, first->line) ? choose_station(at, first) : NULL;
    if (station)
        cut_batch(at, first, station);
    return station;
}

/* Of the lines not yet tried in this round: the highest priority, then the least device time. */
static td_job *next_in_turn(const td_schedule *schedule)
{
    td_job *best = NULL;
    for (const td_line *line = TAILQ_FIRST(&schedule->lines); line; line = TAILQ_NEXT(line, link)) {
        td_job *job = td_line_next(line);
        if (line->tried_in_round != schedule->round &&
            (!best || job->priority < best->priority ||
             (job->priority == best->priority && line->served_us < best->line->served_us)))
            best = job;
    }
    return best;
}

static td_job *oldest_below(const td_schedule *schedule, uint64_t priority)
{
    td_job *oldest = NULL;
    for (const td_line *line = TAILQ_FIRST(&schedule->lines); line; line = TAILQ_NEXT(line, link)) {
        td_job *job = td_line_oldest_below(line, priority);
        if (job && (!oldest || job->queued_us < oldest->queued_us))
            oldest = job;
    }
    return oldest;
}

static bool start_one(const moment *at)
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
        first->line->tried_in_round = schedule->round;
        if (try_start(at, first)) {
            schedule->batches_since_low_priority = outranked ? schedule->batches_since_low_priority + 1 : 0;
            return true;
        }
    }
    return false;
}

static bool any_is_open(const moment *at)
{
    for (size_t i = 0; i < at->schedule->station_count; i++)
        if (is_open(at, &at->schedule->stations[i]))
            return true;
    return false;
}

void td_schedule_start_batches(td_schedule *schedule, const td_station *held, int64_t now_us)
{
    const moment at = {schedule, held, now_us};
    while (schedule->waiting > 0 && any_is_open(&at) && start_one(&at))
        ;
}
