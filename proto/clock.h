/* The clock by which the daemon and the client library measure deadlines and durations. */
#ifndef TD_PROTO_CLOCK_H
#define TD_PROTO_CLOCK_H

#include <stdint.h>
#include <time.h>

/* A time that never comes, for a deadline that is not set. */
#define TD_NEVER INT64_MAX

enum { TD_US_PER_MS = 1000, TD_US_PER_S = 1000000, TD_NS_PER_US = 1000 };

/* Returns CLOCK_MONOTONIC in microseconds. Setting the system's date does not move it. */
static inline int64_t td_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * TD_US_PER_S + now.tv_nsec / TD_NS_PER_US;
}

/* Converts a time or a duration in microseconds to a timespec. */
static inline struct timespec td_timespec(int64_t us)
{
    return (struct timespec){us / TD_US_PER_S, us % TD_US_PER_S * TD_NS_PER_US};
}

#endif
