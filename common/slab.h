/* An allocator over one fixed stretch of memory, which its owner may pin so that a GPU can copy from it
 * quickly. Any thread may use it. A piece that does not fit comes from malloc instead, so no caller waits for
 * room. */
#ifndef TD_COMMON_SLAB_H
#define TD_COMMON_SLAB_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

enum { TD_SLAB_GRAIN = 32 << 10 }; /* bytes: the unit of allocation. Smaller pieces come from malloc */

typedef struct {
    char *base;
    size_t bytes;
    pthread_mutex_t lock; /* guards `used` and `pieces` */
    size_t used;
    uint32_t pieces[]; /* for each grain, the length in grains of the piece that starts there, or 0 */
} td_slab;

/* Maps a slab of `bytes`, which is a multiple of TD_SLAB_GRAIN. Returns NULL if memory has run out. */
td_slab *td_slab_create(size_t bytes);

/* Unmaps a slab. This and the functions below accept NULL, which acts as a slab that is always full. */
void td_slab_destroy(td_slab *slab);
/* Returns the bytes of the slab that are in pieces now. */
size_t td_slab_used(td_slab *slab);
/* td_slab_take allocates as malloc does, and td_slab_give frees a piece from it, wherever that came from. */
void *td_slab_take(td_slab *slab, size_t bytes);
void td_slab_give(td_slab *slab, void *piece);
/* Resizes a piece to `bytes` as realloc does, but preserves only its first `kept` bytes. */
void *td_slab_grow(td_slab *slab, void *piece, size_t kept, size_t bytes);

#endif
