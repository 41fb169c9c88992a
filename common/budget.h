/* A limit on bytes that several threads draw on. */
#ifndef TD_COMMON_BUDGET_H
#define TD_COMMON_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

/* Set `limit` before any thread uses it; 0 means none. */
typedef struct {
    size_t limit, used;
} td_budget;

static inline size_t td_budget_used(const td_budget *budget)
{
    return __atomic_load_n(&budget->used, __ATOMIC_RELAXED);
}

/* Takes `bytes` if the total stays within `limit`, or if `alone_at` is given and no more was in use. */
static inline bool td_budget_take_within(td_budget *budget, size_t bytes, size_t limit,
                                         const size_t *alone_at)
{
    size_t used = td_budget_used(budget);
    do {
        if (limit && (bytes > limit || used > limit - bytes) && !(alone_at && used <= *alone_at))
            return false;
    } while (!__atomic_compare_exchange_n(&budget->used, &used, used + bytes, true, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED));
    return true;
}

static inline bool td_budget_take(td_budget *budget, size_t bytes)
{
    return td_budget_take_within(budget, bytes, budget->limit, NULL);
}

static inline void td_budget_give(td_budget *budget, size_t bytes)
{
    __atomic_fetch_sub(&budget->used, bytes, __ATOMIC_RELAXED);
}

#endif
