/* The models of a load test, their events, and the answers that those have had. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_WORKLOAD_H
#define TD_CLIENT_TRACKCTL_LOAD_WORKLOAD_H

#include "client/trackctl/formats/request.h"
#include "src/simulation/random.h"

enum { MAX_MODELS = 16 };

typedef struct {
    const char *models[MAX_MODELS];
    float weights[MAX_MODELS];
    int model_count;
    char **files;
    int file_count;
    /* For a model with no files. */
    const char *detector; /* NULL to go by the model's name */
    int pileup, events;
    int64_t bytes;
    uint64_t seed;
} workload_options;

typedef struct {
    uint64_t source, outputs; /* hashes */
} load_answer;

typedef struct {
    int model;
    const char *path; /* NULL if it was made up */
    request content;
    void *made[2]; /* arrays of `content` that it does not own */
    trackd_tensor tensors[TD_MAX_TENSORS];
    load_answer *answers;
    size_t answer_count;
} load_event;

typedef struct {
    const char *name;
    double weight;
    trackd_metadata *metadata;
    model_needs needs;
    load_event *events;
    int event_count, event_room, next;
} load_model;

typedef struct {
    load_model models[MAX_MODELS];
    int model_count;
    double total_weight;
    td_random random;
} workload;

/* Call workload_close afterwards, even on failure. */
td_code workload_open(workload *work, const workload_options *options, trackd_client *client, int timeout_ms,
                      td_error *error);
void workload_close(workload *work);
/* Picks a model by weight, and takes its events in turn. */
load_event *workload_next(workload *work);
/* False if the event has had another answer from a source that must agree with this one. */
bool workload_check(const workload *work, load_event *event, const trackd_reply *reply);

#endif
