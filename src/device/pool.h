/* A parallel-for that shares a fixed number of cores among several callers. Each caller works on its own
 * loop, and helper threads join in only while fewer than that number are busy. So a lone event uses every
 * core, and under load each core has an event to itself. */
#ifndef TD_SRC_DEVICE_POOL_H
#define TD_SRC_DEVICE_POOL_H

#include <stdint.h>

typedef struct td_pool td_pool;

/* Runs items `begin` to `end` - 1. `worker` is below the pool's thread count, and no two threads on one loop
 * share it. */
typedef void td_pool_body(const void *context, int64_t begin, int64_t end, int worker);

/* NULL if memory or threads have run out. */
td_pool *td_pool_create(int threads);
void td_pool_free(td_pool *pool);

/* Says that a caller has started (+1) or ended (-1) a run of loops, and so occupies a core. */
void td_pool_occupy(td_pool *pool, int change);
/* Returns when every item has run. Ranges start at multiples of `grain`. */
void td_pool_for(td_pool *pool, int64_t count, int64_t grain, td_pool_body *body, const void *context);

#endif
