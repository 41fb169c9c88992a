#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "common/command_line.h"
#include "common/process.h"
#include "server/telemetry/log.h"
#include "server/transport/front.h"

enum {
    NO_DEVICE_SIGNAL = SIGUSR1,    /* tells the main thread that the last device has failed */
    LAST_BATCHES_US = TD_US_PER_S, /* the time that running batches get after the drain */
};

static atomic_bool stopping;

/* Call this before starting threads, so that they inherit the mask and only sigwait sees these signals. */
static sigset_t block_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, NO_DEVICE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signals;
}

static void report_loss(const td_device *device, const td_error *fault, size_t devices_left)
{
    td_log("%s has left the pool, which has %zu more: %s", device->name, devices_left, fault->message);
    sd_notifyf(false, "STATUS=%s has failed; devices left: %zu", device->name, devices_left);
    if (devices_left == 0)
        kill(getpid(), NO_DEVICE_SIGNAL);
}

static void report_ready(void)
{
    if (!stopping)
        sd_notify(false, "READY=1");
}

static void reload(const td_service *service, td_security *security)
{
    td_log("SIGHUP: reloading");
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, td_now_us());
    const char *stale = NULL;
    td_error error;
    if (td_options_check_current(service->options, &error) != TD_OK) {
        td_log("keeping the old configuration: %s", error.message);
        stale = "configuration";
    }
    if (!td_security_reload_certificate(service->options, security))
        stale = "certificate";
    if (!td_security_reload_tokens(security))
        stale = "tokens";
    td_repository_reload(service->repository, stale);
}

/* Reloads on each SIGHUP, until a signal comes that stops the daemon. Returns that signal. */
static int handle_signals(const td_service *service, td_security *security, const sigset_t *signals)
{
    for (;;) {
        int received = 0;
        sigwait(signals, &received);
        if (received == SIGHUP)
            reload(service, security);
        else if (received != NO_DEVICE_SIGNAL || !td_queue_ready(service->queue))
            return received;
    }
}

static td_code serve_until_stopped(const td_service *service, td_security *security, td_address *addresses,
                                   const sigset_t *signals, td_error *error)
{
    td_front *front = NULL;
    TD_TRY(td_front_start(service, security, addresses, &front, error));
    for (size_t i = 0; service->options->listen[i]; i++)
        td_log("listening on %s://%s", security->certificate ? "https" : "http", addresses[i].text);
    report_ready();
    const int received = handle_signals(service, security, signals);

    td_front_refuse_events(front);
    stopping = true;
    sd_notify(false, "STOPPING=1");
    td_log("%s: draining", received == SIGINT    ? "SIGINT"
                           : received == SIGTERM ? "SIGTERM"
                                                 : "no device is left");
    const int unanswered = td_front_drain(front, service->options->drain_timeout_s);
    if (unanswered > 0)
        td_log("drain_timeout_s passed with %d events unanswered; refusing those not finished", unanswered);
    td_queue_close(service->queue, td_now_us() + LAST_BATCHES_US);
    td_front_stop(front);
    if (received == NO_DEVICE_SIGNAL)
        return td_fail(error, TD_UNAVAILABLE, "stopped, because every device has failed");
    td_log("stopped");
    return TD_OK;
}

/* Clears `*can_exit_normally` if threads are left that cannot be stopped. */
static td_code serve(const td_options *options, bool *can_exit_normally, td_error *error)
{
    td_address addresses[TD_MAX_ADDRESSES];
    TD_TRY(td_log_start(options->log_format, error));
    const bool open_allowed =
        options->trusted_network || options->token_file || options->trusted_peers.count > 0;
    for (size_t i = 0; options->listen[i]; i++)
        TD_TRY(td_address_resolve(options->listen[i], open_allowed, &addresses[i], error));
    const sigset_t signals = block_signals();
    td_allow_all_descriptors();
    td_keep_freed_memory();
    td_spare_address_space();

    td_service service = {options};
    const td_repository_handlers handlers = {report_loss, report_ready};
    td_security security;
    td_code code = td_security_open(options, &security, error);
    if (code == TD_OK)
        code = td_repository_open(options, &handlers, &service.repository, error);
    if (code == TD_OK && options->check) {
        td_log("the configuration and its models are valid");
    } else if (code == TD_OK) {
        service.queue = td_repository_queue(service.repository);
        code = serve_until_stopped(&service, &security, addresses, &signals, error);
    }
    td_security_close(&security);
    *can_exit_normally = td_repository_close(service.repository);
    return code;
}

int main(int argc, char **argv)
{
    td_options options;
    td_error error = {0};
    int status = EXIT_SUCCESS;
    bool can_exit_normally = true;
    if (td_options_read(argc, argv, &options, &error) != TD_OK)
        status = TD_EXIT_USAGE;
    else if (options.to_print)
        fputs(options.to_print, stdout);
    else if (serve(&options, &can_exit_normally, &error) != TD_OK)
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        td_log("%s", error.message);
    td_log_flush();
    if (!can_exit_normally) /* CUDA's exit handlers would wait for a hung GPU */
        _exit(status);
    td_options_release(&options);
    return status;
}
