#ifndef TD_COMMON_HEAP_H
#define TD_COMMON_HEAP_H

#include <malloc.h>

/* For a program's main. Otherwise glibc returns each event's buffers to the kernel, and faulting them in
 * again costs more than filling them. */
static inline void td_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* the most that it allows */
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_TOP_PAD, 64 << 20); /* or a thread's heap is unmapped whenever it falls empty */
}

#endif
