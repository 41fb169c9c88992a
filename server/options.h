/* The daemon's options. The configuration file overrides the defaults, and the command line overrides
 * both. */
#ifndef TD_SERVER_OPTIONS_H
#define TD_SERVER_OPTIONS_H

#include <jansson.h>
#include <stdbool.h>

#include "server/networks.h"

/* Converts an option in MiB to bytes. */
#define TD_MIB(count) ((size_t)(count) << 20)

/* The largest value of max_batch_events. The metrics keep a count for each size of batch up to this. */
enum { TD_MAX_BATCH_EVENTS = 1024 };
/* The most addresses that the daemon listens on. */
enum { TD_MAX_ADDRESSES = 16 };

typedef enum { TD_LOG_TEXT, TD_LOG_JSON } td_log_format;

/* Each member but the last group is the configuration key of the same name, which docs/reference/daemon.md
 * describes. */
typedef struct {
    const char *listen[TD_MAX_ADDRESSES + 1]; /* ends with NULL */
    const char *models, *device;
    int threads; /* for computing on the CPU; 0 means one for each CPU */
    bool trusted_network, public_metrics;
    td_networks trusted_peers;
    const char *token_file, *tls_cert, *tls_key; /* NULL if not given */
    td_log_format log_format;
    bool log_requests;

    int max_request_mib, max_json_mib, max_decoded_mib, max_inflated_mib;
    int max_queue_events, max_queue_mib;
    int max_batch_events, batch_delay_us;
    int max_batch_ms, device_timeout_ms, idle_release_s;
    int gpu_lanes;                      /* 0 leaves the number to the device */
    int gpu_memory_mib, cpu_memory_mib; /* 0 means 90% of a GPU's memory, and half of the host's */
    int gpu_pinned_mib;                 /* host memory to pin for each GPU */
    /* libmicrohttpd's buffer for each connection. A smaller one slows large bodies. A larger one slows small
     * ones, since it is cleared for each request. */
    int connection_kib;
    int max_streams, max_calls, max_resets_per_s; /* for HTTP/2 */
    int http_threads, max_connections, idle_timeout_s, transfer_timeout_s, stall_timeout_ms, drain_timeout_s;

    const char *to_print; /* the text for --help or --version, to print instead of serving; or NULL */
    bool check;           /* --check was given */
    const char *config;   /* the configuration file's path; NULL if there is none that can be read again */
    json_t *file, *given; /* the keys from the file and from the command line, which own the strings above */
} td_options;

/* Reads the command line and any configuration file that it names. `argv` must outlive the options. Call
 * td_options_release even after a failure. */
td_code td_options_read(int argc, char **argv, td_options *options, td_error *error);
/* Reads the configuration file again, and fails if it is unreadable or a key in effect has changed. The
 * daemon cannot apply such a change without a restart, so a reload reports it. */
td_code td_options_check_current(const td_options *options, td_error *error);
void td_options_release(td_options *options);

#endif
