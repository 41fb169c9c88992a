#include "client/trackctl/gate.h"

void gate_init(gate *self, int limit)
{
    *self = (gate){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, limit};
}

gate_pass gate_enter(gate *self, bool alone)
{
    pthread_mutex_lock(&self->lock);
    self->loners += alone;
    while (alone ? self->inside > 0 : self->loners > 0 || self->inside >= self->limit)
        pthread_cond_wait(&self->changed, &self->lock);
    gate_pass pass = {.limit = alone ? 1 : self->limit};
    self->loners += !alone && pass.limit == 1;
    while (self->is_taken[pass.place])
        pass.place++;
    self->is_taken[pass.place] = true;
    self->inside++;
    pthread_mutex_unlock(&self->lock);
    return pass;
}

void gate_leave(gate *self, gate_pass pass)
{
    pthread_mutex_lock(&self->lock);
    self->is_taken[pass.place] = false;
    self->inside--;
    self->loners -= pass.limit == 1;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void gate_narrow(gate *self, int limit)
{
    pthread_mutex_lock(&self->lock);
    self->limit = TD_MIN(self->limit, limit);
    pthread_mutex_unlock(&self->lock);
}
