/* Limits how many events are with a model at once, and lets one have it to itself. */
#ifndef TD_CLIENT_TRACKCTL_GATE_H
#define TD_CLIENT_TRACKCTL_GATE_H

#include <pthread.h>

#include "client/trackctl/jobs.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int limit, inside;
    int loners; /* inside, or waiting */
    bool is_taken[MAX_JOBS];
} gate;

typedef struct {
    int place; /* the lowest that was free */
    int limit; /* on entering; 1 if it is alone */
} gate_pass;

/* It needs no release. */
void gate_init(gate *self, int limit);
gate_pass gate_enter(gate *self, bool alone);
void gate_leave(gate *self, gate_pass pass);
/* Lowers the limit, if it is higher. */
void gate_narrow(gate *self, int limit);

#endif
