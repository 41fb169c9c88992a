/* A ticker is a thread that calls one function at intervals. */
#ifndef TD_SERVER_TICKER_H
#define TD_SERVER_TICKER_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* The owner sets the first three members and zeroes the rest. */
typedef struct {
    void (*tick)(void *context); /* called on the ticker's thread, with no lock held */
    void *context;
    int64_t interval_us; /* from the end of one tick to the start of the next */

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool running;
} td_ticker;

/* Starts the thread. The first tick comes after one interval. */
td_code td_ticker_start(td_ticker *ticker, td_error *error);
/* Stops the thread, if it was started. Returns false if a tick is still running after five seconds: then the
 * ticker and its context must never be freed. */
bool td_ticker_stop(td_ticker *ticker);

#endif
