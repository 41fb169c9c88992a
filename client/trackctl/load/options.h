/* The command line of trackctl load. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_OPTIONS_H
#define TD_CLIENT_TRACKCTL_LOAD_OPTIONS_H

#include "client/trackctl/load/drive.h"
#include "client/trackctl/load/table.h"
#include "client/trackctl/remote.h"

typedef struct {
    float values[MAX_STEPS];
    int count;
} level_list;

typedef struct {
    remote_options remote;
    workload_options work;
    load_plan plan;            /* with no level of load yet */
    level_list clients, rates; /* at most one has entries */
    int attempt_ms;
    const char *json_path, *plot_path;
} load_options;

/* Exits after a usage message if the command line is wrong. */
void load_options_parse(load_options *options, int argc, char **argv);

#endif
