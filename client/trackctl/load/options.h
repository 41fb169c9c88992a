/* The command line of trackctl load. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_OPTIONS_H
#define TD_CLIENT_TRACKCTL_LOAD_OPTIONS_H

#include "client/trackctl/backend/remote.h"
#include "client/trackctl/load/drive.h"
#include "client/trackctl/load/summary.h"
#include "client/trackctl/load/workload.h"

/* The levels of load in a sweep: numbers of clients, or events a second. */
typedef struct {
    float values[MAX_STEPS];
    int count;
} level_list;

typedef struct {
    remote_options remote;
    workload_options work;
    load_settings settings;            /* what every step shares; each adds its own level of load */
    level_list clients, rates;         /* --concurrency and --rate, of which at most one has entries */
    int attempt_ms;                    /* --attempt-timeout; 0 for no limit */
    const char *json_path, *plot_path; /* NULL unless they were given */
} load_options;

/* Fills in `options`, or exits with a usage message if the command line is wrong. */
void load_options_parse(load_options *options, int argc, char **argv);

#endif
