/* A parallel for-loop that shares a fixed number of cores among several callers.
 *
 * Each caller works on its own loop, and the pool's threads join in only while some cores are idle. So a lone
 * event uses every core, and under load each core has an event to itself. */
#ifndef TD_SRC_DEVICE_POOL_H
#define TD_SRC_DEVICE_POOL_H

#include <stdint.h>

typedef struct td_pool td_pool;

/* Runs items `begin` to `end` - 1. `worker` is below the pool's thread count, and no two threads on one loop
 * share it. */
typedef void td_pool_body(const void *context, int64_t begin, int64_t end, int worker);

/* Makes a pool for `threads` cores. It starts one thread fewer, since a caller works too. Returns NULL if
 * memory or threads run out. */
td_pool *td_pool_create(int threads);
/* Stops the threads. No loop may be running. */
void td_pool_free(td_pool *pool);

/* Tells the pool that a caller has begun (+1) or ended (-1) a batch, and so takes up a core or frees it. */
void td_pool_occupy(td_pool *pool, int change);
/* Runs `body` on items 0 to count - 1, in ranges that start at multiples of `grain`, and returns when all are
 * done. Several threads may call it at once. */
void td_pool_for(td_pool *pool, int64_t count, int64_t grain, td_pool_body *body, const void *context);

#endif
