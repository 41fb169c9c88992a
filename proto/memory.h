/* A heap holds the allocations of one message, and frees them together. A few bytes from a peer can ask for a
 * great deal of memory, so a heap limits both their total size and their number. */
#ifndef TD_PROTO_MEMORY_H
#define TD_PROTO_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/slab.h"

/* The owner sets `budget` and perhaps `slab`, and zeroes the rest. One thread at a time may use a heap. */
typedef struct {
    size_t budget, used, count; /* the most bytes to give out, the bytes given so far, and the allocations */
    td_slab *slab;              /* where large allocations come from while it has room; NULL means malloc */
    struct td_heap_block *blocks;
    char *spare; /* the unused end of the block that small allocations share */
    size_t spare_bytes;
    bool refused; /* some allocation has failed, for any reason */
    bool ran_out; /* some allocation failed because the system, not the budget, had no memory */
} td_heap;

/* Allocates `count` elements of `size` bytes, uninitialised and aligned for any type. Returns NULL only on
 * failure, even if the size is 0. */
void *td_heap_take(td_heap *heap, size_t count, size_t size);
/* Sets `error` to say why td_heap_take returned NULL, and yields TD_RESOURCE_EXHAUSTED. */
#define td_fail_heap(heap, error)                                                                            \
    td_fail(error, TD_RESOURCE_EXHAUSTED, "%s",                                                              \
            (heap)->ran_out ? TD_OUT_OF_MEMORY_TEXT                                                          \
                            : "the message has too many parts, or is too large once decoded")
/* Frees every allocation. The heap keeps its budget and slab, and can be used again. */
void td_heap_free(td_heap *heap);

/* Allocates `count` elements for `pointer`, or sets `error` and returns from the calling function. */
#define TD_HEAP_TRY(heap, pointer, count, error)                                                             \
    do {                                                                                                     \
        (pointer) = td_heap_take(heap, count, sizeof(__typeof__(*(pointer))));                               \
        if (!(pointer))                                                                                      \
            return td_fail_heap(heap, error);                                                                \
    } while (0)

#endif
