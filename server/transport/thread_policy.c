#include "server/transport/thread_policy.h"

#include <sched.h>

enum {
    TINY_BYTES = 64 << 10, /* the largest event for which SCHED_BATCH is chosen */
    BUSY_BATCH = 4,        /* the events in a batch from which it is */
};

void td_adapt_thread_policy(const td_job *job)
{
    static _Thread_local bool is_batch_policy;
    const bool wants_batch_policy =
        job->bytes <= TINY_BYTES && job->batch_size >= (is_batch_policy ? 2 : BUSY_BATCH);
    if (wants_batch_policy != is_batch_policy && (is_batch_policy || sched_getscheduler(0) == SCHED_OTHER) &&
        sched_setscheduler(0, wants_batch_policy ? SCHED_BATCH : SCHED_OTHER, &(struct sched_param){0}) == 0)
        is_batch_policy = wants_batch_policy;
}
