/* Counts bytes in use against a limit. It allocates nothing, and any number of threads may share one. */
#ifndef TD_COMMON_BUDGET_H
#define TD_COMMON_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

/* Set `limit`, in bytes, before any thread uses the budget; 0 means no limit. */
typedef struct {
    size_t limit, used;
} td_budget;

static inline size_t td_budget_used(const td_budget *budget)
{
    return __atomic_load_n(&budget->used, __ATOMIC_RELAXED);
}

/* Counts `bytes` more and returns true, if the total then stays within `limit`, which stands in for the
 * budget's own. If `alone_at` is not NULL, it also succeeds when no more than `*alone_at` bytes are in use,
 * so that a caller who is the only user can go over the limit. */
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

/* Counts `bytes` more and returns true, unless that would pass the budget's limit. */
static inline bool td_budget_take(td_budget *budget, size_t bytes)
{
    return td_budget_take_within(budget, bytes, budget->limit, NULL);
}

/* Returns bytes that were taken. */
static inline void td_budget_give(td_budget *budget, size_t bytes)
{
    __atomic_fetch_sub(&budget->used, bytes, __ATOMIC_RELAXED);
}

#endif
