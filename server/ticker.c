#include "server/ticker.h"

#include <errno.h>
#include <string.h>

#include "proto/clock.h"

enum { STOP_TIMEOUT_S = 5 };

static void *run(void *argument)
{
    td_ticker *ticker = argument;
    pthread_mutex_lock(&ticker->lock);
    while (ticker->running) {
        const struct timespec next = td_timespec(td_now_us() + ticker->interval_us);
        if (pthread_cond_clockwait(&ticker->stopped, &ticker->lock, CLOCK_MONOTONIC, &next) != ETIMEDOUT)
            continue;
        pthread_mutex_unlock(&ticker->lock);
        ticker->tick(ticker->context);
        pthread_mutex_lock(&ticker->lock);
    }
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

td_code td_ticker_start(td_ticker *ticker, td_error *error)
{
    pthread_mutex_init(&ticker->lock, NULL);
    pthread_cond_init(&ticker->stopped, NULL);
    ticker->running = true;
    const int failure = pthread_create(&ticker->thread, NULL, run, ticker);
    if (!failure)
        return TD_OK;
    ticker->running = false;
    return td_fail(error, TD_RESOURCE_EXHAUSTED, "cannot start a thread: %s", strerror(failure));
}

bool td_ticker_stop(td_ticker *ticker)
{
    if (!ticker->running)
        return true;
    pthread_mutex_lock(&ticker->lock);
    ticker->running = false;
    pthread_cond_signal(&ticker->stopped);
    pthread_mutex_unlock(&ticker->lock);
    const struct timespec end = {time(NULL) + STOP_TIMEOUT_S};
    return pthread_timedjoin_np(ticker->thread, NULL, &end) == 0;
}
