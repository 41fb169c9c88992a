#include "server/transport/front.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "server/telemetry/log.h"
#include "server/transport/http1.h"
#include "server/transport/http2/loops.h"

enum {
    GRACE_US = TD_US_PER_S, /* how long a shutdown waits for bodies and replies that are in transit */
    POLL_US = 2000,         /* how often a shutdown looks to see if they have finished */
    SPARE_DESCRIPTORS = 32, /* file descriptors kept back for reloads and GPU drivers */
    THREAD_DESCRIPTORS = 5, /* for each of http_threads: HTTP/1.1 has two, and HTTP/2 three */
};

struct td_front {
    td_service service;
    td_traffic traffic;
    td_listener *listener;
    td_http1 *http1;
    td_http2 *http2;
};

/* Lowers the limit on connections to fit the limit on open files. Without descriptors, a reload
 * fails. The last listening socket took the lowest free descriptor, so its number counts those in use. */
static td_code limit_connections(const td_options *options, int listener, int *limit, td_error *error)
{
    struct rlimit files = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    const int64_t needed = listener + SPARE_DESCRIPTORS + THREAD_DESCRIPTORS * options->http_threads;
    const int64_t room = (int64_t)TD_MIN(files.rlim_cur, INT32_MAX) - needed;
    if (room < options->http_threads)
        return td_fail(error, TD_RESOURCE_EXHAUSTED,
                       "the limit on open files (ulimit -n) leaves no room for connections");
    *limit = (int)TD_MIN(room, options->max_connections);
    if (*limit < options->max_connections)
        td_log("the limit on open files (ulimit -n) lowers max_connections to %d", *limit);
    return TD_OK;
}

static void open_nvml(td_service *service)
{
    td_queue_state state;
    td_queue_observe(service->queue, &state);
    const char *ids[TD_MAX_DEVICES];
    bool any_gpu = false;
    for (size_t i = 0; i < state.device_count; i++) {
        ids[i] = state.devices[i].device->pci_bus_id;
        any_gpu = any_gpu || *ids[i];
    }
    td_error error;
    if (any_gpu && td_nvml_open(ids, state.device_count, &service->nvml, &error) != TD_OK)
        td_log("/metrics has no figures from NVML: %s", error.message);
}

static void hand_over(void *context, const td_arrival *arrival)
{
    const td_front *front = context;
    if (arrival->protocol == TD_HTTP2)
        td_http2_adopt(front->http2, arrival);
    else
        td_http1_adopt(front->http1, arrival);
}

static td_code start(td_front *front, const td_security *security, td_address *addresses, td_error *error)
{
    td_service *service = &front->service;
    const td_options *options = service->options;
    int last_socket = 0, limit = 0;
    TD_TRY(td_listener_open(options, addresses, &front->listener, &last_socket, error));
    TD_TRY(limit_connections(options, last_socket, &limit, error));
    TD_TRY(td_connections_create(service->queue, (size_t)limit, options, &service->connections, error));
    TD_TRY(td_metrics_create(&service->metrics, error));
    open_nvml(service);
    TD_TRY(td_http1_start(service, security, limit, &front->http1, error));
    TD_TRY(td_http2_start(service, security, &front->http2, error));
    return td_listener_start(front->listener, service->connections, hand_over, front, error);
}

static void free_front(td_front *front)
{
    td_listener_close(front->listener);
    td_http2_stop(front->http2, td_now_us() + GRACE_US);
    td_http1_stop(front->http1);
    td_connections_free(front->service.connections);
    td_metrics_free(front->service.metrics);
    td_nvml_close(front->service.nvml);
    free(front);
}

td_code td_front_start(const td_service *service, const td_security *security, td_address *addresses,
                       td_front **front, td_error *error)
{
    td_front *made = calloc(1, sizeof *made);
    if (!made)
        return td_fail_memory(error);
    made->service = *service;
    made->service.tokens = security->tokens;
    made->service.traffic = &made->traffic;
    const td_code code = start(made, security, addresses, error);
    if (code == TD_OK)
        *front = made;
    else
        free_front(made);
    return code;
}

static void wait_for_none(const atomic_int *count, int64_t deadline_us)
{
    while (*count > 0 && td_now_us() < deadline_us)
        usleep(POLL_US);
}

void td_front_refuse_events(td_front *front)
{
    front->traffic.draining = true;
    td_http2_notice_draining(front->http2);
    td_queue_hurry(front->service.queue);
}

int td_front_drain(td_front *front, int timeout_s)
{
    const int64_t now_us = td_now_us(), timeout_us = (int64_t)timeout_s * TD_US_PER_S;
    wait_for_none(&front->traffic.open, now_us + TD_MIN(GRACE_US, timeout_us));
    wait_for_none(&front->traffic.accepted, now_us + timeout_us);
    return front->traffic.accepted;
}

void td_front_stop(td_front *front)
{
    wait_for_none(&front->traffic.accepted, td_now_us() + GRACE_US);
    free_front(front);
}
