#ifndef TD_SRC_IO_PAGES_H
#define TD_SRC_IO_PAGES_H

#include <stdint.h>
#include <sys/mman.h>

#include "common/array.h"

/* Asks for huge pages in fresh memory that is about to be filled, and returns `memory`, which may be NULL.
 * For a large table, faulting in small ones takes as long as parsing it. */
static inline void *td_with_huge_pages(void *memory, size_t bytes)
{
    const size_t page = 2 << 20, before = -(uintptr_t)memory % page;
    if (memory && bytes >= before + page)
        madvise((char *)memory + before, (bytes - before) / page * page, MADV_HUGEPAGE);
    return memory;
}

/* As td_new_array, for one that is about to be filled. */
static inline void *td_new_large_array(int64_t count, size_t item_size)
{
    return td_with_huge_pages(td_new_array(count, item_size), (size_t)count * item_size);
}

#endif
