/* What became of the events of a load test. An event counts once, however often it was retried. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_TALLY_H
#define TD_CLIENT_TRACKCTL_LOAD_TALLY_H

#include <jansson.h>

#include "client/trackctl/load/histogram.h"
#include "client/trackctl/load/workload.h"

/* One more status than the library has. */
enum { DIFFERENT_ANSWER = TRACKD_UNAUTHENTICATED + 1, STATUS_COUNT };

/* The parts of an event's latency. CLIENT_TIME is the rest: a late start, encoding, and attempts that failed.
 */
enum { CLIENT_TIME, NETWORK_TIME, QUEUE_TIME, COMPUTE_TIME, PART_COUNT };

/* Start from zeros. Times are in microseconds, and are of the events that succeeded. */
typedef struct {
    int64_t sent, ok, failed, retried;
    int64_t failures[STATUS_COUNT];
    double seconds;
    histogram latency, parts[PART_COUNT], batch_size;
    struct {
        int64_t failed;
        histogram latency;
    } models[MAX_MODELS];
} tally;

/* `reply` is read only if `status` is TRACKD_OK. */
void tally_add(tally *counts, int model, int status, const trackd_reply *reply, int64_t latency_us);
/* NULL if memory has run out. */
json_t *tally_json(const tally *counts, const workload *work);
const char *status_name(int status);

#endif
