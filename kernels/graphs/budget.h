/* Counts what a graph builder's wide kernels spend on each event, and stops them once it is over a limit.
 *
 * Costs only grow, and their totals depend on the event alone. So whether an event is refused does not depend
 * on the order in which the items run. */
#ifndef TD_KERNELS_GRAPHS_BUDGET_H
#define TD_KERNELS_GRAPHS_BUDGET_H

#include "kernels/graphs/budget_args.h"
#include "kernels/vector.h"

/* One item's costs on one event. They are added to the event's only now and then, to spare atomic
 * operations. */
typedef struct {
    td_graph_cost limit, *spent, unpaid;
} td_bill;

/* Adds the unpaid costs to the event's. Returns whether the event is still within its limits. */
TD_INLINE bool td_pay(td_bill *bill)
{
    bool within = false;
    if (td_is_leader()) {
        if (bill->unpaid.work)
            td_atomic_add64(&bill->spent->work, bill->unpaid.work);
        if (bill->unpaid.pairs)
            td_atomic_add64(&bill->spent->pairs, bill->unpaid.pairs);
        within = td_atomic_load64(&bill->spent->work) <= bill->limit.work &&
                 td_atomic_load64(&bill->spent->pairs) <= bill->limit.pairs;
    }
    bill->unpaid.work = bill->unpaid.pairs = 0;
    return td_from_leader(within);
}

/* Adds work to a bill, and pays if enough is owed. Returns false if that shows the event to be over a
 * limit. */
TD_INLINE bool td_charge(td_bill *bill, uint64_t work)
{
    enum { WORK_BETWEEN_PAYMENTS = 1 << 16 };
    bill->unpaid.work += work;
    return bill->unpaid.work < WORK_BETWEEN_PAYMENTS || td_pay(bill);
}

TD_INLINE td_bill td_open_bill(const td_graph_budget *budget, int32_t event)
{
    const td_bill bill = {budget->limit, &budget->spent[event], {0, 0}};
    return bill;
}

/* Takes `count` places from a shared cursor, and returns the first to every element. It is at most
 * INT32_MAX. */
TD_INLINE int32_t td_reserve(uint64_t *cursor, uint64_t count)
{
    const uint64_t first = td_is_leader() ? td_atomic_add64(cursor, count) : 0;
    return td_from_leader(first < INT32_MAX ? (int32_t)first : INT32_MAX);
}

#endif
