/* Limits how many events are with a server at once, and lets one have it to itself. */
#ifndef TD_CLIENT_TRACKCTL_GATE_H
#define TD_CLIENT_TRACKCTL_GATE_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int limit, inside;
    int loners; /* inside, or waiting */
} gate;

/* It needs no release. */
void gate_init(gate *self, int limit);
/* Waits for a turn. Returns the limit on entering, which is 1 if the caller is alone; give that to
 * gate_leave. */
int gate_enter(gate *self, bool alone);
void gate_leave(gate *self, int limit);
/* Lowers the limit, if it is higher. */
void gate_narrow(gate *self, int limit);

#endif
