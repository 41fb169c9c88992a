#include "server/schedule/suspects.h"

#include <stdlib.h>

#include "server/schedule/identity.h"

/* A batch has stalled once it takes this many times as long as expected. The number is empirical: a lower one
 * answers a hung event's copies sooner, but disturbs more batches that are merely slow. */
enum { STALLED_AFTER = 4 };
/* The most GPUs that one event may bring down: one among other events, and one alone, which proves its
 * guilt. */
enum { MOST_GPUS_LOST = 2 };

td_code td_suspects_init(td_suspects *suspects, const td_executors *executors, size_t max_batch,
                         int64_t least_stall_us, td_error *error)
{
    suspects->executors = executors;
    suspects->least_stall_us = least_stall_us;
    suspects->records = calloc(executors->lane_count * max_batch, sizeof *suspects->records);
    return suspects->records ? TD_OK : td_fail_memory(error);
}

void td_suspects_release(td_suspects *suspects)
{
    free(suspects->records);
}

/* Whether more than `besides` unfinished jobs may carry the job's event. With one GPU, copies need no
 * care. */
static bool has_lookalikes(const td_suspects *suspects, td_job *job, uint32_t besides)
{
    return suspects->executors->gpu_count > 1 &&
           suspects->lookalikes[td_quick_digest(job) % TD_LOOKALIKE_BUCKETS] > besides;
}

void td_suspects_prepare(const td_suspects *suspects, td_job *job)
{
    if (suspects->executors->gpu_count > MOST_GPUS_LOST && has_lookalikes(suspects, job, 0))
        td_event_digest(job);
}

void td_suspects_count(td_suspects *suspects, td_job *job, int change)
{
    if (suspects->executors->gpu_count > 1)
        suspects->lookalikes[td_quick_digest(job) % TD_LOOKALIKE_BUCKETS] += (uint32_t)change;
}

/* A summary of the faults that are on record for one event. */
typedef struct {
    const td_device *first; /* the first device that failed under the event; NULL if none has */
    bool has_second;        /* another device has failed under it too */
    bool was_alone;         /* it had one of those devices to itself */
} charges;

static charges charges_against(const td_suspects *suspects, td_job *job)
{
    charges found = {0};
    for (size_t i = 0; i < suspects->count; i++) {
        const td_suspect *suspect = &suspects->records[i];
        if (suspect->quick_digest != td_quick_digest(job) || suspect->event_digest != td_event_digest(job))
            continue;
        found.first = found.first ? found.first : suspect->device;
        found.has_second = found.has_second || suspect->device != found.first;
        found.was_alone = found.was_alone || suspect->was_alone;
    }
    return found;
}

/* An innocent event can share a batch with a harmful one twice, so one of the two faults must be its
 * alone. */
static bool is_banned(charges against)
{
    return against.has_second && against.was_alone;
}

static bool is_harmless(const td_suspects *suspects, td_job *job)
{
    return suspects->harmless[td_request_digest(job) % TD_HARMLESS_RECORDS] == td_request_digest(job);
}

/* A request that has succeeded on a GPU is not held back by a fault that its event met with another model. */
static bool is_under_suspicion(const td_suspects *suspects, td_job *job, charges against)
{
    return against.first && !is_harmless(suspects, job);
}

static void record(td_suspects *suspects, td_job *job, const td_device *device, bool was_alone)
{
    if (is_harmless(suspects, job))
        suspects->harmless[job->request_digest % TD_HARMLESS_RECORDS] = 0;
    suspects->records[suspects->count++] =
        (td_suspect){td_quick_digest(job), td_event_digest(job), td_request_digest(job), device, was_alone};
}

const td_device *td_suspects_blame(td_suspects *suspects, td_job *job, const td_device *device,
                                   bool was_alone)
{
    if (job->failed_device && !charges_against(suspects, job).first) /* a copy's success erased that fault */
        record(suspects, job, job->failed_device, false);
    record(suspects, job, device, was_alone);
    const charges against = charges_against(suspects, job);
    return is_banned(against) ? against.first : NULL;
}

/* Only the records of the same request are erased, since success with one model says nothing of another. */
void td_suspects_clear(td_suspects *suspects, td_job *job)
{
    const charges against = charges_against(suspects, job);
    if (!job->event_digest || is_banned(against)) /* one with no digest has had no copy or fault */
        return;
    suspects->harmless[job->request_digest % TD_HARMLESS_RECORDS] = job->request_digest;
    size_t kept = 0;
    for (size_t i = 0; i < suspects->count; i++)
        if (suspects->records[i].request_digest != job->request_digest)
            suspects->records[kept++] = suspects->records[i];
    suspects->count = kept;
}

/* The first refusal says not to retry, but some clients retry whatever the status. */
td_code td_suspects_refuse_banned(const td_suspects *suspects, td_job *job)
{
    if (is_banned(charges_against(suspects, job)))
        return td_fail(&job->event.error, TD_INTERNAL,
                       "this event has already brought down two devices; do not retry it");
    return TD_OK;
}

/* Whether a batch on a GPU has run for more than `times` its expected time, allowing for a full device. */
static bool is_late(const td_batch *batch, int times, int64_t now_us)
{
    return batch->count > 0 && !batch->executor->device->is_cpu &&
           (double)(now_us - batch->started_us) >
               times * batch->expected_us * td_executor_slowdown(batch->executor);
}

bool td_suspects_is_stalled(const td_suspects *suspects, const td_batch *batch, int64_t now_us)
{
    return now_us - batch->started_us > suspects->least_stall_us && is_late(batch, STALLED_AFTER, now_us);
}

/* Whether the job may have a copy that it must keep to one GPU with. With no more than MOST_GPUS_LOST GPUs,
 * an event cannot bring down more, so nothing is confined. */
static bool needs_confining(const td_suspects *suspects, td_job *job)
{
    return suspects->executors->gpu_count > MOST_GPUS_LOST && has_lookalikes(suspects, job, 1) &&
           !(job->event_digest && is_harmless(suspects, job));
}

/* Whether the batch is on a GPU with a copy of the job's event, and neither is known to be harmless. */
static bool confines(const td_suspects *suspects, const td_batch *batch, td_job *job)
{
    for (size_t i = 0; !batch->executor->device->is_cpu && i < batch->count; i++)
        if (td_are_same_event(job, batch->jobs[i]) && !is_harmless(suspects, batch->jobs[i]))
            return !is_harmless(suspects, job);
    return false;
}

/* Whether to stop waiting for the batch that holds `copy`: it has stalled, or it is late and nobody waits for
 * that copy's answer any more. */
static bool is_overdue(const td_suspects *suspects, const td_batch *batch, const td_job *copy, int64_t now_us)
{
    return td_suspects_is_stalled(suspects, batch, now_us) ||
           (is_late(batch, 1, now_us) && (copy->cancelled || copy->deadline_us <= now_us));
}

td_executor *td_suspects_confine(const td_suspects *suspects, td_job *job)
{
    const size_t lanes = needs_confining(suspects, job) ? suspects->executors->lane_count : 0;
    for (size_t lane = 0; lane < lanes; lane++)
        if (confines(suspects, &suspects->executors->batches[lane], job))
            return suspects->executors->batches[lane].executor;
    return NULL;
}

bool td_suspects_doubt(const td_suspects *suspects, td_job *job, const td_executor *executor, int64_t now_us)
{
    const charges against = charges_against(suspects, job);
    if (is_banned(against) || is_under_suspicion(suspects, job, against))
        return suspects->executors->gpus_up > 0 || is_banned(against);
    if (!has_lookalikes(suspects, job, 1))
        return false;
    const bool is_confinable = (!executor || !executor->device->is_cpu) && needs_confining(suspects, job);
    for (size_t lane = 0; lane < suspects->executors->lane_count; lane++) {
        const td_batch *batch = &suspects->executors->batches[lane];
        const bool is_elsewhere = !executor || batch->executor->index != executor->index;
        if (is_confinable && is_elsewhere && confines(suspects, batch, job))
            return true;
        const size_t late_jobs =
            suspects->executors->gpus_up > 1 && is_late(batch, 1, now_us) ? batch->count : 0;
        for (size_t i = 0; i < late_jobs; i++)
            if (is_overdue(suspects, batch, batch->jobs[i], now_us) && td_are_same_event(job, batch->jobs[i]))
                return true;
    }
    return false;
}

bool td_suspects_await_verdict(const td_suspects *suspects, td_job *job, int64_t now_us)
{
    const bool is_suspect = is_under_suspicion(suspects, job, charges_against(suspects, job));
    const bool is_confined = td_suspects_confine(suspects, job);
    bool any_overdue = false;
    for (size_t lane = 0;
         (is_suspect || is_confined || job->set_aside) && lane < suspects->executors->lane_count; lane++) {
        const td_batch *batch = &suspects->executors->batches[lane];
        for (size_t i = 0; !batch->executor->device->is_cpu && i < batch->count; i++) {
            if (!td_are_same_event(job, batch->jobs[i]))
                continue;
            if ((is_suspect && !is_harmless(suspects, batch->jobs[i])) || batch->alone)
                return true;
            any_overdue = any_overdue || is_overdue(suspects, batch, batch->jobs[i], now_us);
        }
    }
    return is_confined && !any_overdue;
}
