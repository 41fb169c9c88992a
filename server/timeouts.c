#include "server/timeouts.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "proto/clock.h"

static atomic_bool abandoned_a_thread;

void td_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t time_us)
{
    const struct timespec time = td_timespec(time_us);
    if (time_us == TD_NEVER)
        pthread_cond_wait(condition, lock);
    else
        pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &time);
}

static bool join_within(pthread_t thread, int64_t timeout_us)
{
    const int64_t step_us = td_timeout_step_us(timeout_us);
    for (int64_t waited_us = 0; waited_us < timeout_us; waited_us += step_us) {
        struct timespec until; /* by the real-time clock, as ThreadSanitizer knows no other timed join */
        clock_gettime(CLOCK_REALTIME, &until);
        until = td_timespec(until.tv_sec * TD_US_PER_S + until.tv_nsec / TD_NS_PER_US + step_us);
        if (pthread_timedjoin_np(thread, NULL, &until) == 0)
            return true;
    }
    return false;
}

td_code td_run_with_timeout(void *(*task)(void *), void *argument, size_t size, int64_t timeout_us,
                            td_error *error)
{
    void *copy = malloc(size);
    if (!copy)
        return td_fail_memory(error);
    pthread_t thread;
    const int failure = pthread_create(&thread, NULL, task, memcpy(copy, argument, size));
    if (failure) {
        free(copy);
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start a thread: %s", strerror(failure));
    }
    if (!join_within(thread, timeout_us)) {
        pthread_detach(thread);
        abandoned_a_thread = true;
        return td_fail(error, TD_DEADLINE_EXCEEDED, "no answer within %.1f s",
                       (double)timeout_us / TD_US_PER_S);
    }
    memcpy(argument, copy, size);
    free(copy);
    return TD_OK;
}

bool td_a_thread_was_abandoned(void)
{
    return abandoned_a_thread;
}
