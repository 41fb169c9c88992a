/* A thread that calls a function at intervals. */
#ifndef TD_SERVER_TELEMETRY_TICKER_H
#define TD_SERVER_TELEMETRY_TICKER_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* Set the first three, and zero the rest. */
typedef struct {
    void (*tick)(void *context);
    void *context;
    int64_t interval_us;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool running;
} td_ticker;

td_code td_ticker_start(td_ticker *ticker, td_error *error);
/* False if a tick is still under way after a few seconds, in which case the ticker and its context must never
 * be freed. Accepts one that did not start. */
bool td_ticker_stop(td_ticker *ticker);

#endif
