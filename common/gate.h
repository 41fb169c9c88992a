/* Limits how many threads do something at once, such as run an event, and lets one of them go alone. Any
 * thread may call these functions. */
#ifndef TD_COMMON_GATE_H
#define TD_COMMON_GATE_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t lock; /* guards the counts */
    pthread_cond_t changed;
    int limit;  /* the most callers that may be between td_gate_enter and td_gate_leave */
    int inside; /* the callers that are */
    int loners; /* callers that are inside alone, or waiting to be; they keep everyone else out */
} td_gate;

/* Sets up a gate for `limit` callers at once. It needs no release. */
void td_gate_init(td_gate *self, int limit);
/* Waits for a place, or with `alone`, until the gate is empty. Returns the limit under which the caller
 * entered, which is 1 if it is alone. */
int td_gate_enter(td_gate *self, bool alone);
/* Gives up a place. `limit` is what td_gate_enter returned. */
void td_gate_leave(td_gate *self, int limit);
/* Lowers the gate's limit to `limit`, unless it is lower already. */
void td_gate_narrow(td_gate *self, int limit);

#endif
