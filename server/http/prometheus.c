#include "server/http/prometheus.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/status.h"
#include "server/telemetry/log.h"

#define VERSION_LABEL ",version=\"" TD_MODEL_VERSION "\""

typedef struct {
    const char *name;
    td_model_counts counts;
    size_t waiting;
} model_state;

typedef struct {
    td_buffer *out;
    const char *family;
    const td_service *service;
    td_queue_state queue;
    size_t model_count; /* `models` has one more, named "", for requests to unknown models */
    model_state models[];
} page;

static void begin_family(page *self, const char *name, const char *type, const char *help)
{
    self->family = name;
    td_buffer_print(self->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Writes one sample of the current family. `more` holds any further labels, each after a comma. */
static void put(const page *self, const char *suffix, const char *label, const char *text, const char *more,
                double value)
{
    td_buffer_print(self->out, "%s%s{%s=\"", self->family, suffix, label);
    for (; *text; text++) /* no name has a control character */
        td_buffer_print(self->out, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
    td_buffer_print(self->out, "\"%s} %.15g\n", more, value);
}

static void put_gauge(page *self, const char *name, const char *help, size_t value)
{
    begin_family(self, name, "gauge", help);
    td_buffer_print(self->out, "%s %zu\n", name, value);
}

/* A family with Triton's labels. `value` is an expression in `model`. */
#define PUT_FOR_MODELS(self, name_text, type, help, value)                                                   \
    do {                                                                                                     \
        begin_family(self, name_text, type, help);                                                           \
        for (const model_state *model = (self)->models; model < (self)->models + (self)->model_count;        \
             model++)                                                                                        \
            put(self, "", "model", model->name, VERSION_LABEL, (double)(value));                             \
    } while (0)

static void put_triton_failures(page *self)
{
    begin_family(self, "nv_inference_request_failure", "counter", "Events that failed.");
    for (const model_state *model = self->models; model < self->models + self->model_count; model++) {
        const uint64_t *by_code = model->counts.by_code;
        const uint64_t rejected = by_code[TD_UNAVAILABLE] + by_code[TD_DEADLINE_EXCEEDED];
        const uint64_t other =
            model->counts.failed.count - rejected - by_code[TD_CANCELLED] - by_code[TD_INTERNAL];
        put(self, "", "model", model->name, ",reason=\"REJECTED\"" VERSION_LABEL, (double)rejected);
        put(self, "", "model", model->name, ",reason=\"CANCELED\"" VERSION_LABEL,
            (double)by_code[TD_CANCELLED]);
        put(self, "", "model", model->name, ",reason=\"BACKEND\"" VERSION_LABEL,
            (double)by_code[TD_INTERNAL]);
        put(self, "", "model", model->name, ",reason=\"OTHER\"" VERSION_LABEL, (double)other);
    }
}

static void put_triton_models(page *self)
{
    PUT_FOR_MODELS(self, "nv_inference_request_success", "counter", "Events that were answered.",
                   model->counts.by_code[TD_OK]);
    put_triton_failures(self);
    PUT_FOR_MODELS(self, "nv_inference_count", "counter", "Events that were computed.",
                   model->counts.by_code[TD_OK]);
    PUT_FOR_MODELS(self, "nv_inference_exec_count", "counter", "Batches that were run.",
                   td_batches_up_to(&model->counts, TD_MAX_BATCH_EVENTS).count);
    PUT_FOR_MODELS(self, "nv_inference_request_duration_us", "counter", "Time from headers to answer.",
                   model->counts.request.total.us);
    PUT_FOR_MODELS(self, "nv_inference_queue_duration_us", "counter", "Time that events waited.",
                   model->counts.queue.total.us);
    PUT_FOR_MODELS(self, "nv_inference_compute_input_duration_us", "counter",
                   "Time to decode and check events.", model->counts.input.us);
    PUT_FOR_MODELS(self, "nv_inference_compute_output_duration_us", "counter", "Time to encode replies.",
                   model->counts.output.us);
    PUT_FOR_MODELS(self, "nv_inference_compute_infer_duration_us", "counter",
                   "Time that events spent in running batches.", model->counts.compute.total.us);
    PUT_FOR_MODELS(self, "nv_inference_pending_request_count", "gauge", "Events that are waiting.",
                   model->waiting);
}

/* The statuses that alerts use are written even at zero, since Prometheus's rate() misses a series' first
 * step. */
static void put_statuses(page *self)
{
    begin_family(self, "trackd_requests_total", "counter", "Requests for inference that have ended.");
    for (const model_state *model = self->models; model <= self->models + self->model_count; model++) {
        for (int code = TD_OK; code < TD_CODE_COUNT; code++) {
            const bool is_alerted_on = code == TD_OK || code == TD_UNAVAILABLE ||
                                       code == TD_DEADLINE_EXCEEDED || code == TD_INTERNAL;
            char label[48];
            snprintf(label, sizeof label, ",status=\"%s\"",
                     code == TD_OK ? "ok" : td_status_name((td_code)code));
            if (is_alerted_on || model->counts.by_code[code] > 0)
                put(self, "", "model", model->name, label, (double)model->counts.by_code[code]);
        }
    }
}

static void put_bucket(const page *self, const char *model, double bound, uint64_t count)
{
    char label[32];
    snprintf(label, sizeof label, ",le=\"%g\"", bound);
    put(self, "_bucket", "model", model, label, (double)count);
}

static void end_histogram(const page *self, const char *model, uint64_t count, double sum)
{
    put(self, "_bucket", "model", model, ",le=\"+Inf\"", (double)count);
    put(self, "_sum", "model", model, "", sum);
    put(self, "_count", "model", model, "", (double)count);
}

/* `member` is the histogram's offset in td_model_counts. */
static void put_times(page *self, const char *name, const char *help, size_t member)
{
    begin_family(self, name, "histogram", help);
    for (const model_state *model = self->models; model < self->models + self->model_count; model++) {
        const td_histogram *times = (const td_histogram *)((const char *)&model->counts + member);
        uint64_t count = 0;
        for (size_t i = 0; i < TD_TIME_BUCKETS; i++)
            put_bucket(self, model->name, (double)td_bucket_us[i] / TD_US_PER_S, count += times->buckets[i]);
        end_histogram(self, model->name, times->total.count, (double)times->total.us / TD_US_PER_S);
    }
}

static void put_histograms(page *self)
{
    put_times(self, "trackd_request_seconds", "Time from an event's headers to its answer.",
              offsetof(td_model_counts, request));
    put_times(self, "trackd_queue_seconds", "Time that an event waited.", offsetof(td_model_counts, queue));
    put_times(self, "trackd_compute_seconds", "Time that an event's batch ran.",
              offsetof(td_model_counts, compute));
    begin_family(self, "trackd_batch_size", "histogram", "Events in a batch.");
    for (const model_state *model = self->models; model < self->models + self->model_count; model++) {
        uint64_t batches = 0, events = 0;
        for (size_t size = 1; size <= TD_MAX_BATCH_EVENTS; size++) {
            batches += model->counts.batches[size].count;
            events += model->counts.batches[size].count * size;
            if ((size & (size - 1)) == 0)
                put_bucket(self, model->name, (double)size, batches);
        }
        end_histogram(self, model->name, batches, (double)events);
    }
}

/* `value` is an expression in `state`. */
#define PUT_FOR_DEVICES(self, name_text, type, help, value)                                                  \
    do {                                                                                                     \
        begin_family(self, name_text, type, help);                                                           \
        for (size_t i = 0; i < (self)->queue.device_count; i++) {                                            \
            const td_device_state *state = &(self)->queue.devices[i];                                        \
            put(self, "", "device", state->device->name, "", (double)(value));                               \
        }                                                                                                    \
    } while (0)

static void put_devices(page *self)
{
    PUT_FOR_DEVICES(self, "trackd_device_up", "gauge", "Whether the device is in the pool.", state->up);
    PUT_FOR_DEVICES(self, "trackd_device_memory_bytes", "gauge", "Memory that trackd holds on the device.",
                    state->memory_used);
    PUT_FOR_DEVICES(self, "trackd_device_memory_limit_bytes", "gauge", "The device's memory budget.",
                    state->memory_limit);
    PUT_FOR_DEVICES(self, "trackd_device_events_total", "counter", "Events that the device has run.",
                    state->events);
    PUT_FOR_DEVICES(self, "trackd_device_busy_seconds_total", "counter",
                    "Time that the device has spent on batches.", (double)state->busy_us / TD_US_PER_S);
}

static void put_gpus(page *self)
{
    static const struct {
        const char *name, *type, *help;
        td_gpu_figure figure;
        bool per_event;
    } families[] = {
        {"nv_gpu_utilization", "gauge", "The share of time in which a kernel ran.", TD_GPU_UTILISATION},
        {"nv_gpu_power_usage", "gauge", "Power, in watts.", TD_GPU_POWER_W},
        {"nv_gpu_power_limit", "gauge", "The limit on power, in watts.", TD_GPU_POWER_LIMIT_W},
        {"nv_energy_consumption", "counter", "Energy since trackd started, in joules.", TD_GPU_ENERGY_J},
        {"nv_gpu_memory_used_bytes", "gauge", "Memory that all processes hold.", TD_GPU_MEMORY_USED},
        {"nv_gpu_memory_total_bytes", "gauge", "The GPU's memory.", TD_GPU_MEMORY_TOTAL},
        {"trackd_energy_per_event_joules", "gauge", "Energy over events, since trackd started.",
         TD_GPU_ENERGY_J, true},
    };
    for (size_t family = 0; family < TD_COUNT(families); family++) {
        begin_family(self, families[family].name, families[family].type, families[family].help);
        for (size_t i = 0; i < self->queue.device_count; i++) {
            const td_device_state *state = &self->queue.devices[i];
            const td_gpu_reading reading = td_nvml_read(self->service->nvml, i);
            const uint64_t divisor = families[family].per_event ? state->events : 1;
            const double figure = reading.figures[families[family].figure];
            char label[64];
            snprintf(label, sizeof label, ",device=\"%s\"", state->device->name);
            if (!isnan(figure) && divisor > 0)
                put(self, "", "gpu_uuid", reading.uuid, label, figure / (double)divisor);
        }
    }
}

static void put_daemon(page *self, bool ready)
{
    put_gauge(self, "trackd_ready", "Whether the daemon takes events.", ready);
    put_gauge(self, "trackd_queue_bytes", "Bytes of events that are arriving, waiting, running or leaving.",
              self->queue.reserved_bytes);
    put_gauge(self, "trackd_queue_limit_bytes", "The limit on trackd_queue_bytes.", self->queue.max_bytes);
    td_slab *pinned = td_repository_pinned(self->service->repository);
    put_gauge(self, "trackd_pinned_bytes", "Pinned memory that requests hold.", td_slab_used(pinned));
    put_gauge(self, "trackd_pinned_limit_bytes", "The limit on trackd_pinned_bytes.",
              pinned ? pinned->bytes : 0);
    put_gauge(self, "trackd_connections", "Open connections.",
              td_connections_count(self->service->connections));
    begin_family(self, "trackd_log_dropped_total", "counter", "Lines that the log had no room for.");
    td_buffer_print(self->out, "%s %" PRIu64 "\n", self->family, td_log_dropped());
    uint64_t succeeded = 0, failed = 0;
    td_repository_reloads(self->service->repository, &succeeded, &failed);
    begin_family(self, "trackd_reloads_total", "counter",
                 "Reloads; one that left anything stale has failed.");
    put(self, "", "result", "ok", "", (double)succeeded);
    put(self, "", "result", "failed", "", (double)failed);
}

static void observe(const td_call *call, page *self)
{
    const td_catalog *catalog = call->catalog;
    self->service = call->service;
    self->model_count = catalog->model_count;
    td_queue_observe(call->service->queue, &self->queue);
    for (size_t i = 0; i <= catalog->model_count; i++) {
        model_state *model = &self->models[i];
        const bool named = i < catalog->model_count;
        model->name = named ? catalog->models[i]->name : "";
        model->waiting = named ? td_queue_waiting(call->service->queue, model->name) : 0;
        td_metrics_read(call->service->metrics, model->name, &model->counts);
    }
}

td_code td_prometheus_encode(td_call *call, td_error *error)
{
    call->content_type = "text/plain; version=0.0.4; charset=utf-8";
    page *self = malloc(sizeof *self + (call->catalog->model_count + 1) * sizeof *self->models);
    if (!self)
        return td_fail_memory(error);
    self->out = &call->reply;
    observe(call, self);
    put_daemon(self, call->ready);
    put_triton_models(self);
    put_statuses(self);
    put_histograms(self);
    put_devices(self);
    if (call->service->nvml)
        put_gpus(self);
    free(self);
    return call->reply.failed ? td_fail_memory(error) : TD_OK;
}
