#ifndef TD_COMMON_THREAD_H
#define TD_COMMON_THREAD_H

#include <pthread.h>
#include <signal.h>

/* As pthread_create, but the thread blocks every signal: the program's handlers stay on its own threads, and
 * SIGPIPE goes nowhere. */
static inline int td_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

#endif
