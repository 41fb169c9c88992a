#include "server/telemetry/metrics.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

const int64_t td_bucket_us[TD_TIME_BUCKETS] = {50,     100,     250,     500,     1000,     2500,
                                               5000,   10000,   25000,   50000,   100000,   250000,
                                               500000, 1000000, 2500000, 5000000, 10000000, 30000000};

typedef struct entry {
    td_model_counts counts;
    struct entry *next;
    char model[];
} entry;

struct td_metrics {
    pthread_mutex_t lock;
    entry *entries;
};

td_code td_metrics_create(td_metrics **metrics, td_error *error)
{
    *metrics = malloc(sizeof **metrics);
    if (!*metrics)
        return td_fail_memory(error);
    **metrics = (td_metrics){PTHREAD_MUTEX_INITIALIZER};
    return TD_OK;
}

void td_metrics_free(td_metrics *metrics)
{
    while (metrics && metrics->entries) {
        entry *next = metrics->entries->next;
        free(metrics->entries);
        metrics->entries = next;
    }
    free(metrics);
}

/* Returns the link that points to the model's entry, or the null link at the end of the list. */
static entry **find(td_metrics *metrics, const char *model)
{
    entry **place = &metrics->entries;
    while (*place && strcmp((*place)->model, model) != 0)
        place = &(*place)->next;
    return place;
}

static void add(td_total *total, int64_t us)
{
    total->count++;
    total->us += (uint64_t)us;
}

static void observe(td_histogram *histogram, int64_t us)
{
    add(&histogram->total, us);
    size_t bucket = 0;
    while (bucket < TD_TIME_BUCKETS && us > td_bucket_us[bucket])
        bucket++;
    if (bucket < TD_TIME_BUCKETS)
        histogram->buckets[bucket]++;
}

static void count(td_model_counts *counts, td_code code, const td_job *job, const td_request_times *times)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    counts->last_request_ms = ((int64_t)now.tv_sec * TD_US_PER_S + now.tv_nsec / TD_NS_PER_US) / TD_US_PER_MS;
    counts->by_code[code]++;
    const int64_t compute_us = job->finished_us - job->started_us;
    if (job->leads_batch)
        add(&counts->batches[job->batch_size], compute_us);
    if (code != TD_OK) {
        add(&counts->failed, times->elapsed_us);
        return;
    }
    observe(&counts->request, times->elapsed_us);
    add(&counts->input, times->input_us);
    add(&counts->output, times->output_us);
    observe(&counts->queue, job->started_us - job->queued_us);
    observe(&counts->compute, compute_us);
}

void td_metrics_count(td_metrics *metrics, const char *model, td_code code, const td_job *job,
                      const td_request_times *times)
{
    pthread_mutex_lock(&metrics->lock);
    entry **place = find(metrics, model);
    if (!*place) {
        const size_t size = strlen(model) + 1;
        *place = calloc(1, sizeof **place + size);
        if (*place)
            memcpy((*place)->model, model, size);
    }
    if (*place)
        count(&(*place)->counts, code, job, times);
    pthread_mutex_unlock(&metrics->lock);
}

void td_metrics_read(td_metrics *metrics, const char *model, td_model_counts *counts)
{
    static const td_model_counts none;
    pthread_mutex_lock(&metrics->lock);
    const entry *found = *find(metrics, model);
    *counts = found ? found->counts : none;
    pthread_mutex_unlock(&metrics->lock);
}

td_total td_batches_up_to(const td_model_counts *counts, size_t most)
{
    td_total sum = {0};
    for (size_t size = 1; size <= most; size++) {
        sum.count += counts->batches[size].count;
        sum.us += counts->batches[size].us;
    }
    return sum;
}
