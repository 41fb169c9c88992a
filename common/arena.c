#include "common/arena.h"

/* Under AddressSanitizer, allocations are kept apart by poisoned gaps. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP = 64 };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
enum { GAP = 0 };
#endif

enum {
    BLOCK_GRAIN = 2 << 20,     /* a huge page */
    SHRINK_AFTER_RESETS = 256, /* enough batches that a few small ones do not shrink an arena */
};

static size_t capacity(const td_arena *arena)
{
    size_t total = 0;
    for (int i = 0; i < arena->block_count; i++)
        total += arena->blocks[i].size;
    return total;
}

static char *acquire(td_arena *arena, size_t size)
{
    arena->over_budget = arena->budget && !td_budget_take(arena->budget, size);
    if (arena->over_budget)
        return NULL;
    char *base = arena->acquire(size);
    if (!base && arena->budget)
        td_budget_give(arena->budget, size);
    return base;
}

static int add_block(td_arena *arena, size_t needed)
{
    if (arena->block_count == TD_ARENA_BLOCKS)
        return -1;
    const size_t roomy = TD_MAX(arena->next_size, capacity(arena) / 8);
    const size_t least = TD_ROUND_UP(needed, BLOCK_GRAIN);
    size_t size = TD_MAX(least, TD_ROUND_UP(roomy, BLOCK_GRAIN));
    arena->next_size = 0;
    char *base = acquire(arena, size);
    if (!base && size > least) { /* room to spare is not worth a failure */
        size = least;
        base = acquire(arena, size);
    }
    if (!base)
        return -1;
    ASAN_POISON_MEMORY_REGION(base, size);
    const int index = arena->block_count++;
    arena->blocks[index].base = base;
    arena->blocks[index].size = size;
    arena->blocks[index].used = arena->blocks[index].held = arena->blocks[index].recycled = 0;
    return index;
}

void *td_arena_take(td_arena *arena, size_t bytes)
{
    const size_t needed = TD_ROUND_UP(TD_MAX(bytes, 1) + GAP, TD_ARENA_ALIGNMENT);
    int index = 0;
    while (index < arena->block_count && arena->blocks[index].size - arena->blocks[index].used < needed)
        index++;
    if (index == arena->block_count && add_block(arena, needed) < 0)
        return NULL;
    char *memory = arena->blocks[index].base + arena->blocks[index].used;
    arena->blocks[index].used += needed;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void td_arena_hold(td_arena *arena)
{
    for (int i = 0; i < arena->block_count; i++)
        arena->blocks[i].held = arena->blocks[i].used;
}

void td_arena_recycle(td_arena *arena)
{
    size_t used = 0;
    for (int i = 0; i < arena->block_count; i++) {
        used += arena->blocks[i].used;
        arena->blocks[i].recycled = TD_MAX(arena->blocks[i].recycled, arena->blocks[i].used);
        arena->blocks[i].used = arena->blocks[i].held;
    }
    arena->recent_peak = TD_MAX(arena->recent_peak, used);
}

void td_arena_reset(td_arena *arena)
{
    td_arena_recycle(arena);
    for (int i = 0; i < arena->block_count; i++) {
        ASAN_POISON_MEMORY_REGION(arena->blocks[i].base, arena->blocks[i].recycled);
        arena->blocks[i].used = arena->blocks[i].held = arena->blocks[i].recycled = 0;
    }
    const size_t peak = arena->recent_peak;
    const bool review = ++arena->recent_resets == SHRINK_AFTER_RESETS;
    if (arena->block_count > 1 || (review && capacity(arena) > 2 * peak + BLOCK_GRAIN)) {
        td_arena_clear(arena);
        arena->next_size = peak + peak / 8;
    } else if (review) {
        arena->recent_peak = arena->recent_resets = 0;
    }
}

void td_arena_clear(td_arena *arena)
{
    for (int i = 0; i < arena->block_count; i++) {
        ASAN_UNPOISON_MEMORY_REGION(arena->blocks[i].base, arena->blocks[i].size);
        arena->release(arena->blocks[i].base, arena->blocks[i].size);
        if (arena->budget)
            td_budget_give(arena->budget, arena->blocks[i].size);
    }
    arena->block_count = arena->recent_resets = 0;
    arena->next_size = arena->recent_peak = 0;
}
