/* Counts and times of inference requests. They are kept by the model's name, so they outlast a reload. Any
 * thread may call these functions. */
#ifndef TD_SERVER_TELEMETRY_METRICS_H
#define TD_SERVER_TELEMETRY_METRICS_H

#include "server/options.h"
#include "server/schedule/job.h"

enum { TD_CODE_COUNT = TD_UNAUTHENTICATED + 1, TD_TIME_BUCKETS = 18 };

/* The longest time that each bucket of a histogram holds, in microseconds, in rising order. */
extern const int64_t td_bucket_us[TD_TIME_BUCKETS];

/* A number of durations, and their sum in microseconds. */
typedef struct {
    uint64_t count, us;
} td_total;

/* A duration is counted in the first bucket that holds it. One that is too long for all is only in
 * `total`. */
typedef struct {
    td_total total;
    uint64_t buckets[TD_TIME_BUCKETS];
} td_histogram;

typedef struct {
    uint64_t by_code[TD_CODE_COUNT]; /* the requests that ended with each td_code */
    /* For requests that succeeded: the time from headers to answer, the wait, and the batch's time. */
    td_histogram request, queue, compute;
    td_total input, output;                    /* for those too: the times of td_request_times */
    td_total failed;                           /* the time from headers to answer of requests that failed */
    td_total batches[TD_MAX_BATCH_EVENTS + 1]; /* the batches' times, by their number of events */
    int64_t last_request_ms;                   /* when the last request ended, in Unix time */
} td_model_counts;

/* What a request took, outside the queue and its batch. */
typedef struct {
    int64_t elapsed_us; /* from headers to answer */
    int64_t input_us;   /* to inflate, decode and check the event */
    int64_t output_us;  /* to encode the reply */
} td_request_times;

typedef struct td_metrics td_metrics;

td_code td_metrics_create(td_metrics **metrics, td_error *error);
/* Frees the metrics. Accepts NULL. */
void td_metrics_free(td_metrics *metrics);

/* Counts an inference request that ended with `code`. `model` must be the name of a served
 * model, or "": each new name takes memory for good, so it must never be a client's own text. */
void td_metrics_count(td_metrics *metrics, const char *model, td_code code, const td_job *job,
                      const td_request_times *times);
/* Copies a model's counts, which are all zero if it has had no request. */
void td_metrics_read(td_metrics *metrics, const char *model, td_model_counts *counts);

/* Sums the batches that had up to `most` events. */
td_total td_batches_up_to(const td_model_counts *counts, size_t most);

#endif
