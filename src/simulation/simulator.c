#include "src/simulation/simulator.h"

#include <stdlib.h>

/* The most hits, or particles, in one event. It bounds the memory that a detector file can ask for. */
enum { MAX_ITEMS = 1 << 23, FIRST_CAPACITY = 256 };

/* Returns `items` with room for one more, moved if need be. On failure it sets the error and returns NULL. */
static void *with_room(void *items, size_t count, size_t *capacity, size_t item_size, td_error *error)
{
    if (count < *capacity)
        return items;
    *capacity = TD_MAX(2 * count, FIRST_CAPACITY);
    void *grown = *capacity <= MAX_ITEMS ? reallocarray(items, *capacity, item_size) : NULL;
    if (!grown)
        td_error_set(error, TD_RESOURCE_EXHAUSTED,
                     "the event has no room for more than %zu hits or particles", count);
    return grown;
}

td_code td_simulator_add_particle(td_simulator *simulator, const td_particle *particle)
{
    td_particle *particles = with_room(simulator->particles, simulator->particle_count,
                                       &simulator->particle_capacity, sizeof *particles, simulator->error);
    if (!particles)
        return TD_RESOURCE_EXHAUSTED;
    simulator->particles = particles;
    particles[simulator->particle_count++] = *particle;
    return TD_OK;
}

td_code td_simulator_add_hit(td_simulator *simulator, const td_simulated_hit *hit)
{
    td_simulated_hit *hits = with_room(simulator->hits, simulator->hit_count, &simulator->hit_capacity,
                                       sizeof *hits, simulator->error);
    if (!hits)
        return TD_RESOURCE_EXHAUSTED;
    simulator->hits = hits;
    hits[simulator->hit_count++] = *hit;
    return TD_OK;
}
