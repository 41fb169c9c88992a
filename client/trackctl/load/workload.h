/* What a load test sends: a mix of models, each with events that were read from files or made up. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_WORKLOAD_H
#define TD_CLIENT_TRACKCTL_LOAD_WORKLOAD_H

#include "client/trackctl/load/events.h"
#include "client/trackctl/load/made_up_events.h"

/* The most models in a mix. */
enum { MAX_MODELS = 16 };

/* The mix and its events, as the command line gives them. */
typedef struct {
    const char *models[MAX_MODELS];
    float weights[MAX_MODELS]; /* each model's relative share of the events sent */
    int model_count;
    char **files;
    int file_count;
    made_up_options made_up; /* for a model that takes none of the files */
} workload_options;

typedef struct {
    load_model models[MAX_MODELS];
    int model_count;
    double total_weight;
    td_random random; /* draws made-up events, and then the mix */
} workload;

/* Asks the server what each model takes, and reads or makes up its events. Call workload_close afterwards,
 * even after a failure. */
td_code workload_open(workload *work, const workload_options *options, trackd_client *client, int timeout_ms,
                      td_error *error);
void workload_close(workload *work);
/* Returns the event to send next. It picks a model at random, by weight, and takes that model's events in
 * turn. */
load_event *workload_next(workload *work);

#endif
