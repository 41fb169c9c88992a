/* Where messages live, packed and unpacked. */
#ifndef TD_PROTO_MEMORY_H
#define TD_PROTO_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/slab.h"

/* The allocations of one message, freed together. A few bytes on the wire can ask for a great deal of memory,
 * so their total and their number are capped. Set `budget`, in bytes, perhaps `slab`, and zero the rest. */
typedef struct {
    size_t budget, used, count;
    td_slab *slab; /* where large pieces come from */
    struct td_heap_block *blocks;
    char *spare; /* what is left of the block that small pieces share */
    size_t spare_bytes;
    bool refused; /* set by the first failure */
    bool ran_out; /* of memory, within its budget */
} td_heap;

/* Uninitialised, and aligned for any type. NULL on failure, and only then. */
void *td_heap_take(td_heap *heap, size_t count, size_t size);
/* Records why td_heap_take gave NULL. */
#define td_fail_heap(heap, error)                                                                            \
    td_fail(error, TD_RESOURCE_EXHAUSTED, "%s",                                                              \
            (heap)->ran_out ? TD_OUT_OF_MEMORY_TEXT                                                          \
                            : "the message has too many parts, or is too large once decoded")
void td_heap_free(td_heap *heap);

/* Points `pointer` at `count` elements, or returns from the calling function. */
#define TD_HEAP_TRY(heap, pointer, count, error)                                                             \
    do {                                                                                                     \
        (pointer) = td_heap_take(heap, count, sizeof(__typeof__(*(pointer))));                               \
        if (!(pointer))                                                                                      \
            return td_fail_heap(heap, error);                                                                \
    } while (0)

#endif
