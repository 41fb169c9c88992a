#include "server/schedule/suspects.h"

#include "server/schedule/identity.h"

enum { STALLED_AFTER = 4 }; /* times as long as expected */
enum { MOST_GPUS_LOST = 2 };

static bool has_lookalikes(const td_schedule *schedule, td_job *job, uint32_t besides)
{
    return schedule->gpu_count > 1 && schedule->lookalikes[td_glance_at(job) % TD_GLANCE_BUCKETS] > besides;
}

void td_suspects_prepare(const td_schedule *schedule, td_job *job)
{
    if (schedule->gpu_count > MOST_GPUS_LOST && has_lookalikes(schedule, job, 0))
        td_event_digest(job);
}

void td_suspects_count(td_schedule *schedule, td_job *job, int change)
{
    if (schedule->gpu_count > 1)
        schedule->lookalikes[td_glance_at(job) % TD_GLANCE_BUCKETS] += (uint32_t)change;
}

/* All that is held against an event. */
typedef struct {
    const td_device *first; /* to fail under it; NULL if it is no suspect */
    bool has_second, was_alone;
} charges;

static charges charges_against(const td_schedule *schedule, td_job *job)
{
    charges found = {0};
    for (size_t i = 0; i < schedule->suspect_count; i++) {
        const td_suspect *suspect = &schedule->suspects[i];
        if (suspect->glance != td_glance_at(job) || suspect->event_digest != td_event_digest(job))
            continue;
        found.first = found.first ? found.first : suspect->device;
        found.has_second = found.has_second || suspect->device != found.first;
        found.was_alone = found.was_alone || suspect->was_alone;
    }
    return found;
}

/* An innocent event can be in the wrong company twice, so two faults are not enough. */
static bool is_banned(charges against)
{
    return against.has_second && against.was_alone;
}

static bool is_harmless(const td_schedule *schedule, td_job *job)
{
    return schedule->harmless[td_work_digest(job) % TD_HARMLESS_RECORDS] == td_work_digest(job);
}

/* A request that has succeeded is not held back by what its event did with another model. */
static bool is_under_suspicion(const td_schedule *schedule, td_job *job, charges against)
{
    return against.first && !is_harmless(schedule, job);
}

static void record(td_schedule *schedule, td_job *job, const td_device *device, bool was_alone)
{
    if (is_harmless(schedule, job))
        schedule->harmless[job->work_digest % TD_HARMLESS_RECORDS] = 0;
    schedule->suspects[schedule->suspect_count++] =
        (td_suspect){td_glance_at(job), td_event_digest(job), td_work_digest(job), device, was_alone};
}

const td_device *td_suspects_blame(td_schedule *schedule, td_job *job, const td_device *device,
                                   bool was_alone)
{
    if (job->brought_down && !charges_against(schedule, job).first) /* a copy has cleared it since */
        record(schedule, job, job->brought_down, false);
    record(schedule, job, device, was_alone);
    const charges against = charges_against(schedule, job);
    return is_banned(against) ? against.first : NULL;
}

/* Success with one model says nothing of another. */
void td_suspects_clear(td_schedule *schedule, td_job *job)
{
    const charges against = charges_against(schedule, job);
    if (!job->event_digest || is_banned(against)) /* without a digest, it has met no copy and no charge */
        return;
    schedule->harmless[job->work_digest % TD_HARMLESS_RECORDS] = job->work_digest;
    size_t kept = 0;
    for (size_t i = 0; i < schedule->suspect_count; i++)
        if (schedule->suspects[i].work_digest != job->work_digest)
            schedule->suspects[kept++] = schedule->suspects[i];
    schedule->suspect_count = kept;
}

/* Some clients retry whatever the status. */
td_code td_suspects_refuse_banned(const td_schedule *schedule, td_job *job)
{
    if (is_banned(charges_against(schedule, job)))
        return td_fail(&job->event.error, TD_INTERNAL,
                       "this event has already brought down two devices; do not retry it");
    return TD_OK;
}

static bool is_late(const td_batch *batch, int times, int64_t now_us)
{
    return batch->count > 0 && !batch->station->device->is_cpu &&
           (double)(now_us - batch->started_us) >
               times * batch->expected_us * td_station_crowding(batch->station);
}

bool td_batch_is_stalled(const td_schedule *schedule, const td_batch *batch, int64_t now_us)
{
    return now_us - batch->started_us > schedule->settings.max_batch_us &&
           is_late(batch, STALLED_AFTER, now_us);
}

/* With two GPUs, no event can cost more. */
static bool needs_confining(const td_schedule *schedule, td_job *job)
{
    return schedule->gpu_count > MOST_GPUS_LOST && has_lookalikes(schedule, job, 1) &&
           !(job->event_digest && is_harmless(schedule, job));
}

/* Whether the batch is on a GPU with a copy of the job's event, and neither is known to be harmless. */
static bool confines(const td_schedule *schedule, const td_batch *batch, td_job *job)
{
    for (size_t i = 0; !batch->station->device->is_cpu && i < batch->count; i++)
        if (td_are_same_event(job, batch->jobs[i]) && !is_harmless(schedule, batch->jobs[i]))
            return !is_harmless(schedule, job);
    return false;
}

static bool is_overdue(const td_schedule *schedule, const td_batch *batch, const td_job *copy, int64_t now_us)
{
    return td_batch_is_stalled(schedule, batch, now_us) ||
           (is_late(batch, 1, now_us) && (copy->cancelled || copy->deadline_us <= now_us));
}

td_station *td_suspects_confine(const td_schedule *schedule, td_job *job)
{
    const size_t lanes = needs_confining(schedule, job) ? schedule->lane_count : 0;
    for (size_t lane = 0; lane < lanes; lane++)
        if (confines(schedule, &schedule->batches[lane], job))
            return schedule->batches[lane].station;
    return NULL;
}

bool td_suspects_doubt(const td_schedule *schedule, td_job *job, const td_station *station, int64_t now_us)
{
    const charges against = charges_against(schedule, job);
    if (is_banned(against) || is_under_suspicion(schedule, job, against))
        return schedule->gpus_up > 0 || is_banned(against);
    if (!has_lookalikes(schedule, job, 1))
        return false;
    const bool is_confinable = (!station || !station->device->is_cpu) && needs_confining(schedule, job);
    for (size_t lane = 0; lane < schedule->lane_count; lane++) {
        const td_batch *batch = &schedule->batches[lane];
        const bool is_elsewhere = !station || batch->station->index != station->index;
        if (is_confinable && is_elsewhere && confines(schedule, batch, job))
            return true;
        const size_t late_jobs = schedule->gpus_up > 1 && is_late(batch, 1, now_us) ? batch->count : 0;
        for (size_t i = 0; i < late_jobs; i++)
            if (is_overdue(schedule, batch, batch->jobs[i], now_us) && td_are_same_event(job, batch->jobs[i]))
                return true;
    }
    return false;
}

bool td_suspects_await_verdict(const td_schedule *schedule, td_job *job, int64_t now_us)
{
    const bool is_suspect = is_under_suspicion(schedule, job, charges_against(schedule, job));
    const bool is_confined = td_suspects_confine(schedule, job);
    bool any_overdue = false;
    for (size_t lane = 0; (is_suspect || is_confined || job->set_aside) && lane < schedule->lane_count;
         lane++) {
        const td_batch *batch = &schedule->batches[lane];
        for (size_t i = 0; !batch->station->device->is_cpu && i < batch->count; i++) {
            if (!td_are_same_event(job, batch->jobs[i]))
                continue;
            if ((is_suspect && !is_harmless(schedule, batch->jobs[i])) || batch->alone)
                return true;
            any_overdue = any_overdue || is_overdue(schedule, batch, batch->jobs[i], now_us);
        }
    }
    return is_confined && !any_overdue;
}
