/* Tuning of malloc and of resource limits. It affects the whole process, so only a program's main may call
 * it, and never a library. */
#ifndef TD_COMMON_PROCESS_H
#define TD_COMMON_PROCESS_H

#include <malloc.h>
#include <sys/resource.h>

#include "common/macros.h"

/* Makes malloc keep freed memory. By default glibc returns each event's buffers to the kernel, and faulting
 * them in again costs more than filling them. */
static inline void td_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* the highest value that glibc allows */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_TOP_PAD, 64 << 20); /* or a thread's heap is unmapped whenever it falls empty */
}

/* Makes malloc reserve less under a `ulimit -v` or `ulimit -d` below 64 GiB. Each thread's heap reserves 64
 * MiB, which those limits count in full, so a few threads could leave nothing for events. Call it after
 * td_keep_freed_memory. */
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

/* Raises the soft limit on open files to the hard one. The usual 1024 exists for the sake of select(), and is
 * too few when each event in flight has a connection. */
static inline void td_allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

#endif
