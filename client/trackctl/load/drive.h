/* Sends events at one level of load, and counts what becomes of them. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_DRIVE_H
#define TD_CLIENT_TRACKCTL_LOAD_DRIVE_H

#include <signal.h>

#include "client/trackctl/load/tally.h"

typedef struct {
    int max_in_flight; /* in a closed loop, the number of clients */
    double rate;       /* events a second; 0 for a closed loop */
    double warmup_s;   /* before the events that are measured */
    double duration_s; /* 0 for no limit */
    int64_t count;     /* 0 for no limit */
    int timeout_ms;    /* from when an event is due; 0 for no limit */
    int priority;
    bool check;       /* that repeats give the same answer */
    int64_t limit_us; /* if not 0, sending stops once more than `percentile` allows have taken longer */
    double percentile;
} load_plan;

/* What lasts from step to step. */
typedef struct {
    trackd_client *client;
    workload work;
    td_random arrivals;
    tally total, warmup;
    td_error first_failures[STATUS_COUNT];
} load_test;

/* Set by a signal handler. Sending stops, and the events in flight are waited for. */
extern volatile sig_atomic_t load_interrupted;

/* Adds to `step`, and to the test's own tallies. */
td_code drive(load_test *test, const load_plan *plan, tally *step, td_error *error);

#endif
