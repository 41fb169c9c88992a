#include "src/device/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/macros.h"
#include "common/thread.h"

typedef struct loop {
    td_pool_body *body;
    const void *context;
    int64_t count, grain;
    _Atomic int64_t next;
    int helpers; /* under the pool's lock */
    LIST_ENTRY(loop) link;
} loop;

struct td_pool {
    pthread_mutex_t lock;
    pthread_cond_t work_posted, helper_left;
    LIST_HEAD(, loop) loops;
    _Atomic int busy; /* callers and helpers that occupy a core */
    int threads, started, numbered;
    bool stopping;
    pthread_t helpers[];
};

/* Returns false if there was nothing left to do. */
static bool run_range(loop *work, int worker)
{
    const int64_t begin = atomic_fetch_add(&work->next, work->grain);
    if (begin >= work->count)
        return false;
    work->body(work->context, begin, TD_MIN(begin + work->grain, work->count), worker);
    return true;
}

static loop *find_work(td_pool *pool)
{
    loop *work = pool->busy < pool->threads ? LIST_FIRST(&pool->loops) : NULL;
    while (work && work->next >= work->count)
        work = LIST_NEXT(work, link);
    return work;
}

static void *help(void *argument)
{
    td_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    const int worker = ++pool->numbered; /* a loop's caller is worker 0 */
    while (!pool->stopping) {
        loop *work = find_work(pool);
        if (!work) {
            pthread_cond_wait(&pool->work_posted, &pool->lock);
            continue;
        }
        work->helpers++;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        while (pool->busy <= pool->threads && run_range(work, worker))
            ;
        pthread_mutex_lock(&pool->lock);
        pool->busy--;
        if (--work->helpers == 0)
            pthread_cond_broadcast(&pool->helper_left);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

td_pool *td_pool_create(int threads)
{
    td_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof pool->helpers[0]);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_posted, NULL);
    pthread_cond_init(&pool->helper_left, NULL);
    pool->threads = threads;

    while (pool->started < threads - 1 && td_start_thread(&pool->helpers[pool->started], help, pool) == 0)
        pool->started++;
    if (pool->started < threads - 1) {
        td_pool_free(pool);
        return NULL;
    }
    return pool;
}

void td_pool_free(td_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_cond_destroy(&pool->helper_left);
    pthread_cond_destroy(&pool->work_posted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void td_pool_occupy(td_pool *pool, int change)
{
    pthread_mutex_lock(&pool->lock);
    pool->busy += change;
    if (find_work(pool))
        pthread_cond_signal(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
}

void td_pool_for(td_pool *pool, int64_t count, int64_t grain, td_pool_body *body, const void *context)
{
    if (pool->threads == 1 || count <= grain) {
        body(context, 0, count, 0);
        return;
    }
    loop work = {.body = body, .context = context, .count = count, .grain = grain};
    pthread_mutex_lock(&pool->lock);
    LIST_INSERT_HEAD(&pool->loops, &work, link);
    for (int64_t wanted = TD_MIN(pool->threads - pool->busy, (count - 1) / grain); wanted > 0; wanted--)
        pthread_cond_signal(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);

    while (run_range(&work, 0))
        ;

    pthread_mutex_lock(&pool->lock);
    LIST_REMOVE(&work, link);
    while (work.helpers > 0)
        pthread_cond_wait(&pool->helper_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
