#include "proto/memory.h"

/* The most allocations in one heap. A tensor takes about ten, and an entry in a list of models five. */
enum { MAX_PIECES = 1 << 14 };

/* Even a tiny event makes about a hundred small allocations, so those share blocks to save calls to malloc.
 * Under AddressSanitizer each has its own, so that an overrun is caught. */
#ifdef __SANITIZE_ADDRESS__
enum { SMALL_PIECE_BYTES = 1, SHARED_BLOCK_BYTES = 16 };
#else
enum { SMALL_PIECE_BYTES = 4 << 10, SHARED_BLOCK_BYTES = 16 << 10 };
#endif

struct td_heap_block {
    struct td_heap_block *next;
    max_align_t data[];
};

static void *add_block(td_heap *heap, size_t bytes)
{
    struct td_heap_block *block = td_slab_take(heap->slab, sizeof *block + bytes);
    if (!block)
        return NULL;
    block->next = heap->blocks;
    heap->blocks = block;
    return block->data;
}

static void *take_shared(td_heap *heap, size_t bytes)
{
    const size_t padded = TD_ROUND_UP(TD_MAX(bytes, 1), _Alignof(max_align_t));
    if (heap->spare_bytes < padded) {
        heap->spare = add_block(heap, SHARED_BLOCK_BYTES);
        heap->spare_bytes = heap->spare ? SHARED_BLOCK_BYTES : 0;
    }
    if (!heap->spare)
        return NULL;
    heap->spare += padded;
    heap->spare_bytes -= padded;
    return heap->spare - padded;
}

void *td_heap_take(td_heap *heap, size_t count, size_t size)
{
    size_t bytes = 0;
    const bool allowed = !__builtin_mul_overflow(count, size, &bytes) && bytes <= heap->budget - heap->used &&
                         heap->count < MAX_PIECES;
    void *piece = !allowed                    ? NULL
                  : bytes < SMALL_PIECE_BYTES ? take_shared(heap, bytes)
                                              : add_block(heap, bytes);
    if (!piece) {
        heap->ran_out = heap->ran_out || allowed;
        heap->refused = true;
        return NULL;
    }
    heap->used += bytes;
    heap->count++;
    return piece;
}

void td_heap_free(td_heap *heap)
{
    while (heap->blocks) {
        struct td_heap_block *next = heap->blocks->next;
        td_slab_give(heap->slab, heap->blocks);
        heap->blocks = next;
    }
    *heap = (td_heap){.budget = heap->budget, .slab = heap->slab};
}
