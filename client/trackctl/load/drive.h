/* Runs one step of a load test: sends events at one level of load, and counts what becomes of them. In a
 * closed loop, each of a fixed number of clients waits for its answer before it sends again. In an open loop,
 * events fall due at random times, whatever the servers do. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_DRIVE_H
#define TD_CLIENT_TRACKCTL_LOAD_DRIVE_H

#include <signal.h>

#include "client/trackctl/load/tally.h"
#include "client/trackctl/load/workload.h"

/* How one step is run. */
typedef struct {
    int max_in_flight; /* the most events that await an answer; in a closed loop, the number of clients */
    double rate;       /* events a second in an open loop; 0 for a closed loop */
    double warmup_s;   /* how long to send before measuring */
    double duration_s; /* how long to send while measuring; 0 for no limit */
    int64_t count;     /* the most events to measure; 0 for no limit */
    int timeout_ms;    /* for each event, counted from when it is due; 0 for no limit */
    int priority;      /* as in trackd_request */
    bool check;        /* count a repeat of an event as failed if it gets another answer */
    int64_t limit_us;  /* the latency that a search aims at, or 0. A step that can no longer meet it stops */
    double percentile; /* the percentage of events that must meet `limit_us` */
} load_settings;

/* The state that lasts from step to step. */
typedef struct {
    trackd_client *client;
    workload work;
    td_random arrivals;                    /* draws the gaps between an open loop's events */
    tally total, warmup;                   /* over all steps: the measured events, and the others */
    td_error first_failures[STATUS_COUNT]; /* by status; the message is empty if there was none */
} load_test;

/* A signal handler sets this to end the test. Sending then stops, and the events in flight are waited for. */
extern volatile sig_atomic_t load_interrupted;

/* Runs one step, and adds its events to `step` and to the test's tallies. A failed event is counted, and does
 * not make this fail. */
td_code drive(load_test *test, const load_settings *settings, tally *step, td_error *error);

#endif
