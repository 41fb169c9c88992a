/* A fixed stretch of memory, such as pinned memory, lent out in large pieces to any thread. What it cannot
 * give comes from malloc, so it never refuses anything and never waits for anyone. */
#ifndef TD_COMMON_SLAB_H
#define TD_COMMON_SLAB_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

enum { TD_SLAB_GRAIN = 32 << 10 }; /* bytes; smaller pieces are left to malloc */

typedef struct {
    char *base;
    size_t bytes;
    pthread_mutex_t lock; /* over all that follows */
    size_t used;
    uint32_t pieces[]; /* by grain: the grains in the piece that starts there, or 0 */
} td_slab;

/* `bytes` is a multiple of the grain. NULL if memory has run out. */
td_slab *td_slab_create(size_t bytes);

/* These accept a NULL slab, which has no memory of its own. */
void td_slab_destroy(td_slab *slab);
size_t td_slab_used(td_slab *slab);
/* As malloc and free. */
void *td_slab_take(td_slab *slab, size_t bytes);
void td_slab_give(td_slab *slab, void *piece);
/* As realloc, for a piece of which `kept` bytes matter. */
void *td_slab_grow(td_slab *slab, void *piece, size_t kept, size_t bytes);

#endif
