#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "server/http.h"
#include "server/log.h"
#include "server/workers.h"

enum { EXIT_USAGE = 2 };

/* Before any thread starts, so that all inherit the mask and only sigwait sees these. */
static sigset_t block_stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signals;
}

/* The usual soft limit of 1024 is there for select(), and is below max_connections. */
static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Otherwise glibc returns each event's buffers to the kernel, and faulting them in again costs more than the
 * rest of the transport together. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, (int)TD_MIB(32)); /* the most that it allows */
    mallopt(M_TRIM_THRESHOLD, (int)TD_MIB(64));
}

static td_code serve_until_signal(const td_service *service, td_address *address, td_workers *workers,
                                  const sigset_t *signals, td_error *error)
{
    td_http *http = NULL;
    TD_TRY(td_http_start(service, address, &http, error));
    td_log("listening on http://%s", address->text);
    int received = 0;
    sigwait(signals, &received);

    td_http_refuse_events(http);
    td_log("%s: draining", received == SIGINT ? "SIGINT" : "SIGTERM");
    const int unanswered = td_http_drain(http, service->options->drain_timeout_s);
    if (unanswered > 0)
        td_log("drain_timeout_s passed with %d events unanswered; refusing those not started", unanswered);
    td_workers_stop(workers);
    td_http_stop(http);
    td_log("stopped");
    return TD_OK;
}

static td_code create_queue(td_service *service, td_error *error)
{
    const td_options *options = service->options;
    const td_queue_settings settings = {
        .models = service->catalog->model_count,
        .lanes = td_catalog_lanes(service->catalog),
        .max_events = (size_t)options->max_queue_events,
        .max_bytes = TD_MIB(options->max_queue_mib),
        .max_batch = (size_t)options->max_batch_events,
        .batch_delay_us = options->batch_delay_us,
    };
    return td_queue_create(&settings, &service->queue, error);
}

static td_code serve(const td_options *options, td_error *error)
{
    td_address address;
    TD_TRY(td_address_resolve(options->listen, options->trusted_network, &address, error));
    const sigset_t signals = block_stop_signals();
    allow_all_descriptors();
    keep_freed_memory();

    td_catalog catalog;
    td_service service = {options, &catalog};
    td_workers workers = {0};
    td_code code = td_catalog_open(options->models, options->device, options->threads, &catalog, error);
    if (code == TD_OK)
        code = create_queue(&service, error);
    if (code == TD_OK)
        code = td_workers_start(&catalog, service.queue, (size_t)options->max_batch_events, &workers, error);
    if (code == TD_OK)
        code = serve_until_signal(&service, &address, &workers, &signals, error);
    td_workers_stop(&workers);
    td_queue_free(service.queue);
    td_catalog_close(&catalog);
    return code;
}

int main(int argc, char **argv)
{
    td_options options;
    td_error error = {0};
    int status = EXIT_SUCCESS;
    if (td_options_read(argc, argv, &options, &error) != TD_OK)
        status = EXIT_USAGE;
    else if (options.to_print)
        fputs(options.to_print, stdout);
    else if (serve(&options, &error) != TD_OK)
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        td_log("%s", error.message);
    td_options_release(&options);
    return status;
}
