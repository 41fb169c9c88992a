/* The models and events of a load test, which are held in memory and sent over and over. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_EVENTS_H
#define TD_CLIENT_TRACKCTL_LOAD_EVENTS_H

#include "client/library/trackd.h"
#include "client/trackctl/base/model_needs.h"
#include "client/trackctl/formats/event_inputs.h"

/* Hashes of an answer that an event has had, against which its repeats are checked. */
typedef struct {
    uint64_t source;  /* of what may rightly change an answer, such as the model's version */
    uint64_t outputs; /* of the output tensors */
} load_answer;

typedef struct {
    int model;        /* its place among the test's models */
    const char *path; /* the file that it was read from, or NULL if it was made up */
    event_inputs content;
    void *made[2];                         /* made-up arrays that `content` points to, but does not free */
    trackd_tensor tensors[TD_MAX_TENSORS]; /* `content`, as libtrackd takes it */
    load_answer *answers;                  /* the first from each source */
    size_t answer_count;
} load_event;

typedef struct {
    const char *name;
    double weight;             /* its share of the events sent, relative to the other models' */
    trackd_metadata *metadata; /* owns what `needs` points to */
    model_needs needs;
    load_event *events;
    int event_count, event_room; /* the events that are filled in, and those allocated */
    int next;                    /* the event to send next */
} load_model;

#endif
