/* Settings of the whole process, so for a program's main and never for a library. */
#ifndef TD_COMMON_PROCESS_H
#define TD_COMMON_PROCESS_H

#include <malloc.h>
#include <sys/resource.h>

#include "common/macros.h"

/* Otherwise glibc returns each event's buffers to the kernel, and faulting them in again costs more than
 * filling them. */
static inline void td_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* the most that it allows */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_TOP_PAD, 64 << 20); /* or a thread's heap is unmapped whenever it falls empty */
}

/* Each thread reserves a heap of 64 MiB. Under `ulimit -v` or `ulimit -d` those count in full,
 * and a few threads would leave nothing for events. Call it after td_keep_freed_memory. */
static inline void td_spare_address_space(void)
{
    enum { LIMIT_PER_HEAP = 1 << 30 };
    struct rlimit space = {RLIM_INFINITY}, data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    const rlim_t limit = TD_MIN(space.rlim_cur, data.rlim_cur);
    if (limit / LIMIT_PER_HEAP >= 64)
        return;
    mallopt(M_ARENA_MAX, (int)TD_MAX(limit / LIMIT_PER_HEAP, 1));
    mallopt(M_TOP_PAD, (int)TD_MIN(limit / 64, 64 << 20));
    mallopt(M_TRIM_THRESHOLD, (int)TD_MIN(limit / 32, 64 << 20));
}

/* The usual soft limit of 1024 is there for select(), and is too few for a connection to each event. */
static inline void td_allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

#endif
