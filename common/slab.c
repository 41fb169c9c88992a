#include "common/slab.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "common/macros.h"

td_slab *td_slab_create(size_t bytes)
{
    td_slab *slab = calloc(1, sizeof *slab + bytes / TD_SLAB_GRAIN * sizeof *slab->pieces);
    if (!slab)
        return NULL;
    slab->base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab->base == MAP_FAILED) {
        free(slab);
        return NULL;
    }
    slab->bytes = bytes;
    pthread_mutex_init(&slab->lock, NULL);
    return slab;
}

void td_slab_destroy(td_slab *slab)
{
    if (!slab)
        return;
    munmap(slab->base, slab->bytes);
    pthread_mutex_destroy(&slab->lock);
    free(slab);
}

size_t td_slab_used(td_slab *slab)
{
    if (!slab)
        return 0;
    pthread_mutex_lock(&slab->lock);
    const size_t used = slab->used;
    pthread_mutex_unlock(&slab->lock);
    return used;
}

/* The first gap that fits, which keeps a light load in the same few pages. */
static void *take_grains(td_slab *slab, size_t grains)
{
    for (size_t start = 0, end = 0; start + grains <= slab->bytes / TD_SLAB_GRAIN;) {
        if (slab->pieces[end] > 0) {
            start = end += slab->pieces[end];
        } else if (++end == start + grains) {
            slab->pieces[start] = (uint32_t)grains;
            slab->used += grains * TD_SLAB_GRAIN;
            return slab->base + start * TD_SLAB_GRAIN;
        }
    }
    return NULL;
}

void *td_slab_take(td_slab *slab, size_t bytes)
{
    void *piece = NULL;
    if (slab && bytes >= TD_SLAB_GRAIN && bytes <= slab->bytes) {
        pthread_mutex_lock(&slab->lock);
        piece = take_grains(slab, TD_CEIL_DIV(bytes, TD_SLAB_GRAIN));
        pthread_mutex_unlock(&slab->lock);
    }
    return piece ? piece : malloc(bytes);
}

void td_slab_give(td_slab *slab, void *piece)
{
    if (!slab || (uintptr_t)piece - (uintptr_t)slab->base >= slab->bytes) {
        free(piece);
        return;
    }
    uint32_t *grains = &slab->pieces[((char *)piece - slab->base) / TD_SLAB_GRAIN];
    pthread_mutex_lock(&slab->lock);
    slab->used -= (size_t)*grains * TD_SLAB_GRAIN;
    *grains = 0;
    pthread_mutex_unlock(&slab->lock);
}

void *td_slab_grow(td_slab *slab, void *piece, size_t kept, size_t bytes)
{
    if (!slab)
        return realloc(piece, bytes);
    void *grown = td_slab_take(slab, bytes);
    if (grown && piece) {
        memcpy(grown, piece, kept);
        td_slab_give(slab, piece);
    }
    return grown;
}
