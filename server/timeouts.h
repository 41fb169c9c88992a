/* Ways to wait with a time limit. Times are in microseconds. */
#ifndef TD_SERVER_TIMEOUTS_H
#define TD_SERVER_TIMEOUTS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* Waits as pthread_cond_wait does, but no later than `time_us`, which is on td_now_us's clock or TD_NEVER. */
void td_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t time_us);

/* Returns the length of the steps in which to count a timeout. The clock runs on while the process is
 * suspended, as by SIGSTOP, so one long wait would then make a healthy GPU seem hung. A caller that counts
 * steps loses at most one step to a suspension, which is an eighth of the timeout, and at most 0.1 s. */
static inline int64_t td_timeout_step_us(int64_t timeout_us)
{
    enum { LEAST_STEPS = 8, LONGEST_US = 100000 };
    return TD_MIN(TD_CEIL_DIV(timeout_us, LEAST_STEPS), LONGEST_US);
}

/* Runs `task` on a new thread and waits for it. Use it for calls to a GPU, which never return if it has hung.
 * The task gets a copy of the `size` bytes at `argument`, which are copied back when it returns.
 *
 * After `timeout_us`, this fails with TD_DEADLINE_EXCEEDED and abandons the thread. The thread may yet wake,
 * so nothing that the task uses may ever be freed. */
td_code td_run_with_timeout(void *(*task)(void *), void *argument, size_t size, int64_t timeout_us,
                            td_error *error);
/* Whether td_run_with_timeout has ever abandoned a thread in this process. */
bool td_a_thread_was_abandoned(void);

#endif
