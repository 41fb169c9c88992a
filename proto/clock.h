/* The clock of deadlines. */
#ifndef TD_PROTO_CLOCK_H
#define TD_PROTO_CLOCK_H

#include <stdint.h>
#include <time.h>

#define TD_NEVER INT64_MAX

enum { TD_US_PER_MS = 1000, TD_US_PER_S = 1000000, TD_NS_PER_US = 1000 };

/* CLOCK_MONOTONIC. */
static inline int64_t td_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * TD_US_PER_S + now.tv_nsec / TD_NS_PER_US;
}

static inline struct timespec td_timespec(int64_t us)
{
    return (struct timespec){us / TD_US_PER_S, us % TD_US_PER_S * TD_NS_PER_US};
}

#endif
