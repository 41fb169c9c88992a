/* The daemon's settings: the defaults, then the configuration file, then the command line. */
#ifndef TD_SERVER_OPTIONS_H
#define TD_SERVER_OPTIONS_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"
#include "server/telemetry/log.h"

#define TD_MIB(count) ((size_t)(count) << 20)

enum { TD_MAX_BATCH_EVENTS = 1024 };

typedef struct {
    const char *listen, *models, *device;
    int threads; /* 0: one for each CPU */
    bool trusted_network;
    const char *token_file, *tls_cert, *tls_key; /* NULL if not given */
    td_log_format log_format;
    bool log_requests;

    int max_request_mib, max_json_mib, max_decoded_mib, max_inflated_mib;
    int max_queue_events, max_queue_mib;
    int max_batch_events, batch_delay_us;
    int max_batch_ms, device_timeout_ms, idle_release_s;
    int gpu_lanes;                      /* 0: the device's own choice */
    int gpu_memory_mib, cpu_memory_mib; /* 0: a share of what there is */
    int gpu_pinned_mib;                 /* for each GPU */
    int connection_kib; /* less slows large bodies; more slows small ones, as it is cleared for each */
    int http_threads, max_connections, idle_timeout_s, transfer_timeout_s, stall_timeout_ms, drain_timeout_s;

    const char *to_print; /* set by --help and --version */
    bool check;           /* set by --check */
    const char *config;   /* the file's path; NULL if there is none, or it was a pipe */
    json_t *file, *given; /* own the strings from the file and from the command line */
} td_options;

/* Release the options even after a failure. */
td_code td_options_read(int argc, char **argv, td_options *options, td_error *error);
/* Fails if the configuration file no longer says what these options do. */
td_code td_options_check_current(const td_options *options, td_error *error);
void td_options_release(td_options *options);

#endif
