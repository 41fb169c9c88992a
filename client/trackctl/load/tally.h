/* What became of the events of a load test. An event counts once, however often it was retried. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_TALLY_H
#define TD_CLIENT_TRACKCTL_LOAD_TALLY_H

#include <jansson.h>

#include "client/trackctl/load/histogram.h"
#include "client/trackctl/load/workload.h"

/* An event's status is a trackd_status, or DIFFERENT_ANSWER if a repeat of it got another answer. */
enum { DIFFERENT_ANSWER = TRACKD_UNAUTHENTICATED + 1, STATUS_COUNT };

/* The parts of an event's latency. CLIENT_TIME is the rest: a late start, encoding, and attempts that
 * failed. */
enum { CLIENT_TIME, NETWORK_TIME, QUEUE_TIME, COMPUTE_TIME, PART_COUNT };

/* A zeroed tally is empty. The histograms cover only events that succeeded, and their times are in
 * microseconds. */
typedef struct {
    int64_t sent, ok, failed, retried;
    int64_t failures[STATUS_COUNT]; /* by status */
    double seconds;                 /* the time over which the events were measured */
    histogram latency, parts[PART_COUNT], batch_size;
    struct {
        int64_t failed;
        histogram latency;
    } models[MAX_MODELS];
} tally;

/* Counts an event that has ended, for the model at that place in the mix. `reply` is read only if `status` is
 * TRACKD_OK. */
void tally_add(tally *counts, int model, int status, const trackd_reply *reply, int64_t latency_us);
/* Returns the figures that docs/reference/trackctl.md lists, as a new object; or NULL if memory has run
 * out. */
json_t *tally_json(const tally *counts, const workload *work);
/* Returns a status's name in the report, such as "deadline_exceeded". */
const char *status_name(int status);

#endif
