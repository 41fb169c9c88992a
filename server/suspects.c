#include "server/suspects.h"

#include <xxhash.h>

enum { STALLED_AFTER = 4 }; /* times as long as expected */

static uint64_t digest_of(td_job *job)
{
    if (job->digest)
        return job->digest;
    job->digest = job->line->model_digest;
    for (size_t i = 0; i < TD_MAX_TENSORS; i++) {
        const td_tensor *input = job->event.bound[i];
        if (input)
            job->digest = XXH3_64bits_withSeed(input->data, td_tensor_bytes(input), job->digest + i);
    }
    return job->digest;
}

/* Rows are compared first, so that few events are ever hashed. */
static td_suspect *find(const td_schedule *schedule, td_job *job)
{
    for (size_t i = 0; i < schedule->suspect_count; i++)
        if (schedule->suspects[i].rows == job->event.rows && schedule->suspects[i].digest == digest_of(job))
            return &schedule->suspects[i];
    return NULL;
}

static bool are_same_event(td_job *a, td_job *b)
{
    return a->line->model_digest == b->line->model_digest && a->event.rows == b->event.rows &&
           digest_of(a) == digest_of(b);
}

/* An innocent event can be in the wrong company twice, so two faults are not enough. */
static bool is_banned(const td_suspect *suspect)
{
    return suspect && suspect->second && suspect->was_alone;
}

const td_suspect *td_suspects_blame(td_schedule *schedule, td_job *job, const td_device *device,
                                    bool was_alone)
{
    td_suspect *suspect = find(schedule, job);
    if (!suspect) {
        suspect = &schedule->suspects[schedule->suspect_count++];
        *suspect =
            (td_suspect){job->event.rows, digest_of(job), job->brought_down ? job->brought_down : device};
    }
    if (device != suspect->first)
        suspect->second = device;
    suspect->was_alone = suspect->was_alone || was_alone;
    return is_banned(suspect) ? suspect : NULL;
}

void td_suspects_clear(td_schedule *schedule, td_job *job)
{
    td_suspect *suspect = find(schedule, job);
    if (suspect && !is_banned(suspect))
        *suspect = schedule->suspects[--schedule->suspect_count];
}

/* Some clients retry whatever the status. */
td_code td_suspects_refuse_banned(const td_schedule *schedule, td_job *job)
{
    if (is_banned(find(schedule, job)))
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

static size_t count_gpus_up(const td_schedule *schedule)
{
    size_t count = 0;
    for (size_t i = 0; i < schedule->station_count; i++)
        count += td_station_is_up(&schedule->stations[i]) && !schedule->stations[i].device->is_cpu;
    return count;
}

bool td_suspects_doubt(const td_schedule *schedule, td_job *job, int64_t now_us)
{
    const td_suspect *suspect = find(schedule, job);
    const size_t gpus = count_gpus_up(schedule);
    if (suspect)
        return gpus > 0 || is_banned(suspect);
    for (size_t lane = 0; gpus > 1 && lane < schedule->lane_count; lane++) {
        const td_batch *batch = &schedule->batches[lane];
        if (!is_late(batch, 1, now_us))
            continue;
        const bool stalled = td_batch_is_stalled(schedule, batch, now_us);
        for (size_t i = 0; i < batch->count; i++) {
            td_job *other = batch->jobs[i];
            if ((stalled || other->cancelled || other->deadline_us <= now_us) && are_same_event(job, other))
                return true;
        }
    }
    return false;
}

bool td_suspects_await_verdict(const td_schedule *schedule, td_job *job)
{
    const bool is_suspect = find(schedule, job);
    for (size_t lane = 0; lane < schedule->lane_count; lane++) {
        const td_batch *batch = &schedule->batches[lane];
        if (batch->station->device->is_cpu || !(is_suspect || (job->set_aside && batch->alone)))
            continue;
        for (size_t i = 0; i < batch->count; i++)
            if (are_same_event(job, batch->jobs[i]))
                return true;
    }
    return false;
}
