/* A bump allocator over any sort of memory: host, pinned or GPU. It never touches that memory. */
#ifndef TD_COMMON_ARENA_H
#define TD_COMMON_ARENA_H

#include <stddef.h>

#include "common/budget.h"
#include "common/macros.h"

TD_BEGIN_C

enum { TD_ARENA_ALIGNMENT = 256, TD_ARENA_BLOCKS = 128 };

/* Set `acquire` and `release`, perhaps `budget`, and zero the rest. */
typedef struct {
    void *(*acquire)(size_t bytes); /* aligned to TD_ARENA_ALIGNMENT; NULL on failure */
    void (*release)(void *block, size_t bytes);
    td_budget *budget; /* pays for every block */
    struct {
        char *base;
        size_t size, used;
    } blocks[TD_ARENA_BLOCKS];
    int block_count;
    size_t next_size; /* the least size of the next block */
    bool over_budget; /* why the last block was refused */
    size_t recent_peak;
    int recent_resets;
} td_arena;

/* NULL if memory has run out, and only then: zero bytes is a valid size. */
void *td_arena_take(td_arena *arena, size_t bytes);
/* Takes back every allocation. An arena that had to grow is replaced by one block with room to spare,
 * so a steady load stops calling `acquire`. So is one that has long been more than half empty. */
void td_arena_reset(td_arena *arena);
/* Releases every block. The arena can be used again. */
void td_arena_clear(td_arena *arena);

TD_END_C

#endif
