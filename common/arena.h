/* Scratch memory that is handed out in order and taken back all at once. The arena never reads or writes that
 * memory, so it may be on the host, pinned, or on a GPU. One thread may use an arena at a time. */
#ifndef TD_COMMON_ARENA_H
#define TD_COMMON_ARENA_H

#include <stddef.h>

#include "common/budget.h"
#include "common/macros.h"

TD_BEGIN_C

enum {
    TD_ARENA_ALIGNMENT = 256, /* bytes, as cudaMalloc gives */
    TD_ARENA_BLOCKS = 128,    /* the most blocks that an arena holds between resets */
};

/* The owner sets `acquire` and `release`, and perhaps `budget`, and zeroes the rest. */
typedef struct {
    void *(*acquire)(size_t bytes); /* gets a block aligned to TD_ARENA_ALIGNMENT, or NULL */
    void (*release)(void *block, size_t bytes);
    td_budget *budget; /* is charged for every block; NULL for no limit */
    struct {
        char *base;
        size_t size, used, held;
        size_t recycled; /* the most that was in use at any recycling since the reset */
    } blocks[TD_ARENA_BLOCKS];
    int block_count;
    size_t next_size;   /* the least size of the next block */
    bool over_budget;   /* the last block was refused by `budget`, and not by `acquire` */
    size_t recent_peak; /* the most bytes in use over the last `recent_resets` resets */
    int recent_resets;
} td_arena;

/* Returns uninitialised memory that lasts until the next reset, or NULL if there is no more. Zero bytes is a
 * valid size. */
void *td_arena_take(td_arena *arena, size_t bytes);
/* Takes back every allocation. If the arena had to grow, its blocks give way to a single one with room to
 * spare, so a steady load stops calling `acquire`. An arena that has long been over half empty shrinks. */
void td_arena_reset(td_arena *arena);
/* td_arena_recycle takes back the allocations that were made since td_arena_hold, or else since the reset.
 * Work that is queued may still use them, so AddressSanitizer allows that until the reset. */
void td_arena_hold(td_arena *arena);
void td_arena_recycle(td_arena *arena);
/* Releases every block. The arena can be used again. */
void td_arena_clear(td_arena *arena);

TD_END_C

#endif
