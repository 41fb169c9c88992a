/* Waiting with a time limit. */
#ifndef TD_SERVER_SCHEDULE_WATCH_H
#define TD_SERVER_SCHEDULE_WATCH_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* `time_us` is by td_now_us, or TD_NEVER. */
void td_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t time_us);

/* The clock runs on while a process is suspended. So a timeout is counted in intervals of this length, and
 * one that took longer counts as no more. */
static inline int64_t td_watch_interval_us(int64_t timeout_us)
{
    enum { LEAST_INTERVALS = 8, LONGEST_US = 100000 };
    return TD_MIN(TD_CEIL_DIV(timeout_us, LEAST_INTERVALS), LONGEST_US);
}

/* For calls that may never return, since a hung GPU blocks whoever touches it.
 * Runs `task` on another thread, on a copy of `argument` that is then copied back. After `timeout_us` it
 * fails with TD_DEADLINE_EXCEEDED and leaves the thread running: nothing that the task uses may be freed. */
td_code td_watch(void *(*task)(void *), void *argument, size_t size, int64_t timeout_us, td_error *error);
/* Whether that has ever happened. */
bool td_watch_left_a_thread(void);

#endif
