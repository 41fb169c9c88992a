/* Counts of requests, kept by the name of their model so that they outlast a reload. Any thread may call
 * these. */
#ifndef TD_SERVER_TELEMETRY_METRICS_H
#define TD_SERVER_TELEMETRY_METRICS_H

#include "server/options.h"
#include "server/schedule/job.h"

enum { TD_CODE_COUNT = TD_UNAUTHENTICATED + 1, TD_TIME_BUCKETS = 18 };

/* The upper bound of each bucket. */
extern const int64_t td_bucket_us[TD_TIME_BUCKETS];

typedef struct {
    uint64_t count, us;
} td_total;

typedef struct {
    td_total total;
    uint64_t buckets[TD_TIME_BUCKETS]; /* not cumulative; longer times are only in the total */
} td_histogram;

typedef struct {
    uint64_t by_code[TD_CODE_COUNT];
    td_histogram request, queue, compute; /* of those that succeeded */
    td_total failed;
    td_total batches[TD_MAX_BATCH_EVENTS + 1]; /* by size */
    int64_t last_request_ms;                   /* since 1970 */
} td_model_counts;

typedef struct td_metrics td_metrics;

td_code td_metrics_create(td_metrics **metrics, td_error *error);
/* Accepts NULL. */
void td_metrics_free(td_metrics *metrics);

/* Counts a request for inference that has ended. `model` is the name of one that is served, or else empty. */
void td_metrics_count(td_metrics *metrics, const char *model, td_code code, const td_job *job,
                      int64_t elapsed_us);
void td_metrics_read(td_metrics *metrics, const char *model, td_model_counts *counts);

/* The batches of sizes up to `most`. */
td_total td_batches_up_to(const td_model_counts *counts, size_t most);

#endif
