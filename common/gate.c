#include "common/gate.h"

#include "common/macros.h"

void td_gate_init(td_gate *self, int limit)
{
    *self = (td_gate){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, limit};
}

int td_gate_enter(td_gate *self, bool alone)
{
    pthread_mutex_lock(&self->lock);
    self->loners += alone;
    while (alone ? self->inside > 0 : self->loners > 0 || self->inside >= self->limit)
        pthread_cond_wait(&self->changed, &self->lock);
    const int limit = alone ? 1 : self->limit;
    self->loners += !alone && limit == 1;
    self->inside++;
    pthread_mutex_unlock(&self->lock);
    return limit;
}

void td_gate_leave(td_gate *self, int limit)
{
    pthread_mutex_lock(&self->lock);
    self->inside--;
    self->loners -= limit == 1;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

void td_gate_narrow(td_gate *self, int limit)
{
    pthread_mutex_lock(&self->lock);
    self->limit = TD_MIN(self->limit, limit);
    pthread_mutex_unlock(&self->lock);
}
