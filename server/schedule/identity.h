/* Tells whether two jobs carry one event: the same required inputs, whatever their model, order or integer
 * type. Reading all of an event takes time, so a glance comes first, and only lookalikes are read. */
#ifndef TD_SERVER_SCHEDULE_IDENTITY_H
#define TD_SERVER_SCHEDULE_IDENTITY_H

#include "server/schedule/line.h"

/* Of a few values of each required input. Copies of an event have the same. */
uint64_t td_glance_at(td_job *job);
/* Of all of them. */
uint64_t td_event_digest(td_job *job);
/* Of those, the optional inputs and the model's version: all that decides what a GPU does. */
uint64_t td_work_digest(td_job *job);

static inline bool td_are_same_event(td_job *a, td_job *b)
{
    return td_glance_at(a) == td_glance_at(b) && td_event_digest(a) == td_event_digest(b);
}

#endif
