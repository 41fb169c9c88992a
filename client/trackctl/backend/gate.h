/* Limits how many of trackctl's events are at a server at once, and lets one event go alone. Any thread may
 * call these functions. */
#ifndef TD_CLIENT_TRACKCTL_BACKEND_GATE_H
#define TD_CLIENT_TRACKCTL_BACKEND_GATE_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t lock; /* guards the counts */
    pthread_cond_t changed;
    int limit;  /* the most callers that may be between gate_enter and gate_leave */
    int inside; /* the callers that are */
    int loners; /* callers that are inside alone, or waiting to be; they keep everyone else out */
} gate;

/* Sets up a gate for `limit` callers at once. It needs no release. */
void gate_init(gate *self, int limit);
/* Waits for a place, or with `alone`, until the gate is empty. Returns the limit under which the caller
 * entered, which is 1 if it is alone. */
int gate_enter(gate *self, bool alone);
/* Gives up a place. `limit` is what gate_enter returned. */
void gate_leave(gate *self, int limit);
/* Lowers the gate's limit to `limit`, unless it is lower already. */
void gate_narrow(gate *self, int limit);

#endif
