/* Hashes that tell whether two jobs carry the same event, as when a client sends it again. Events are the
 * same if their required inputs have the same values, whatever the model, the inputs' order or the integer
 * type. Each hash is computed on first use and kept in the job. */
#ifndef TD_SERVER_SCHEDULE_IDENTITY_H
#define TD_SERVER_SCHEDULE_IDENTITY_H

#include "server/schedule/waitlist.h"

/* Hashes a few values of each required input. Copies of an event agree in this, and most other events do not,
 * so it spares reading them in full. */
uint64_t td_quick_digest(td_job *job);
/* Hashes every value of the required inputs. */
uint64_t td_event_digest(td_job *job);
/* Hashes everything that decides what a device computes: all inputs, and the model's settings and weights. */
uint64_t td_request_digest(td_job *job);

/* Whether two jobs carry the same event. It reads them in full only if their quick digests agree. */
static inline bool td_are_same_event(td_job *a, td_job *b)
{
    return td_quick_digest(a) == td_quick_digest(b) && td_event_digest(a) == td_event_digest(b);
}

#endif
