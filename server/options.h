/* The daemon's settings: the defaults, then the configuration file, then the command line. */
#ifndef TD_SERVER_OPTIONS_H
#define TD_SERVER_OPTIONS_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

#define TD_MIB(count) ((size_t)(count) << 20)

typedef struct {
    const char *listen, *models, *device;
    int threads; /* 0: one for each CPU */
    bool trusted_network;

    int max_request_mib, max_json_mib;
    int max_queue_events, max_queue_mib;
    int max_batch_events, batch_delay_us;
    int max_batch_ms, device_timeout_ms, idle_release_s;
    int gpu_memory_mib, cpu_memory_mib; /* 0: a share of what there is */
    int http_threads, max_connections, idle_timeout_s, drain_timeout_s;

    const char *to_print; /* set by --help and --version */
    json_t *file;         /* owns the strings that came from the file */
    char *models_beside_file;
} td_options;

/* The options borrow from `argv`. Release them even after a failure. */
td_code td_options_read(int argc, char **argv, td_options *options, td_error *error);
void td_options_release(td_options *options);

#endif
