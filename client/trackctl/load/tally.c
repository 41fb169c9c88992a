#include "client/trackctl/load/tally.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/status.h"

const char *status_name(int status)
{
    return status == DIFFERENT_ANSWER ? "different_answer" : td_status_name((td_code)status);
}

static int64_t time_of(const trackd_reply *reply, const char *name, int64_t most_us)
{
    const int64_t given_us = trackd_reply_number(reply, name);
    return TD_MAX(0, TD_MIN(given_us, most_us));
}

void tally_add(tally *counts, int model, int status, const trackd_reply *reply, int64_t latency_us)
{
    if (status != TRACKD_OK) {
        counts->failed++;
        counts->failures[status]++;
        counts->models[model].failed++;
        return;
    }
    counts->ok++;
    counts->retried += trackd_reply_number(reply, "attempts") > 1;
    const int64_t round_trip_us = time_of(reply, "round_trip_us", latency_us);
    const int64_t compute_us = time_of(reply, "compute_us", round_trip_us);
    const int64_t queue_us = time_of(reply, "queue_us", round_trip_us - compute_us);
    histogram_add(&counts->latency, latency_us);
    histogram_add(&counts->models[model].latency, latency_us);
    histogram_add(&counts->parts[CLIENT_TIME], latency_us - round_trip_us);
    histogram_add(&counts->parts[NETWORK_TIME], round_trip_us - queue_us - compute_us);
    histogram_add(&counts->parts[QUEUE_TIME], queue_us);
    histogram_add(&counts->parts[COMPUTE_TIME], compute_us);
    histogram_add(&counts->batch_size, trackd_reply_number(reply, "batch_size"));
}

/* With no events, the figures are null: zero would pass for a fine result. */
static json_t *times_json(const histogram *times)
{
    static const struct {
        const char *name;
        double percent;
    } points[] = {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}};
    json_t *object =
        json_pack("{s:o}", "mean", times->count ? json_real(histogram_mean(times) / 1e3) : json_null());
    for (size_t i = 0; i < TD_COUNT(points); i++) {
        const double ms = (double)histogram_percentile(times, points[i].percent) / 1e3;
        json_object_set_new(object, points[i].name, times->count ? json_real(ms) : json_null());
    }
    return object;
}

static json_t *batches_json(const histogram *sizes)
{
    json_t *events = json_object();
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (!sizes->buckets[bucket])
            continue;
        char size[24];
        snprintf(size, sizeof size, "%" PRId64, histogram_bucket_end(bucket));
        json_object_set_new(events, size, json_integer(sizes->buckets[bucket]));
    }
    return json_pack("{s:f, s:I, s:o}", "mean", histogram_mean(sizes), "max", (json_int_t)sizes->max,
                     "events", events);
}

static json_t *outcome_json(int64_t sent, int64_t failed, const histogram *latency, double seconds)
{
    return json_pack("{s:I, s:I, s:I, s:f, s:o}", "sent", (json_int_t)sent, "ok", (json_int_t)latency->count,
                     "failed", (json_int_t)failed, "events_per_second",
                     seconds > 0 ? (double)latency->count / seconds : 0, "latency_ms", times_json(latency));
}

json_t *tally_json(const tally *counts, const workload *work)
{
    json_t *failures = json_object(), *models = json_object();
    for (int status = 0; status < STATUS_COUNT; status++)
        if (counts->failures[status])
            json_object_set_new(failures, status_name(status), json_integer(counts->failures[status]));
    for (int i = 0; i < work->model_count; i++) {
        const int64_t failed = counts->models[i].failed;
        const histogram *latency = &counts->models[i].latency;
        json_object_set_new(models, work->models[i].name,
                            outcome_json(latency->count + failed, failed, latency, counts->seconds));
    }
    const histogram *parts = counts->parts;
    json_t *whole = outcome_json(counts->sent, counts->failed, &counts->latency, counts->seconds);
    json_t *detail =
        json_pack("{s:f, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "seconds", counts->seconds, "retried",
                  (json_int_t)counts->retried, "failures", failures, "client_ms",
                  times_json(&parts[CLIENT_TIME]), "network_ms", times_json(&parts[NETWORK_TIME]), "queue_ms",
                  times_json(&parts[QUEUE_TIME]), "compute_ms", times_json(&parts[COMPUTE_TIME]),
                  "batch_size", batches_json(&counts->batch_size), "models", models);
    const bool joined = json_object_update(whole, detail) == 0;
    json_decref(detail);
    if (!joined)
        json_decref(whole);
    return joined ? whole : NULL;
}
