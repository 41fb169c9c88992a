/* Makes up events for a model that a load test has no files for. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_MADE_UP_EVENTS_H
#define TD_CLIENT_TRACKCTL_LOAD_MADE_UP_EVENTS_H

#include "client/trackctl/load/events.h"
#include "src/simulation/random.h"

/* The options --detector, --pileup, --events, --bytes and --seed. */
typedef struct {
    const char *detector; /* a detector or calorimeter; NULL for the one that the model names */
    int pileup;           /* collisions in each event */
    int events;           /* different events for each model */
    int64_t bytes;        /* the size of an event for a model that takes bytes */
    uint64_t seed;
} made_up_options;

/* Fills in `event`, a zeroed element of `model->events`, with the sort of event that the model takes. Fails
 * if the server does not say which that is, or if the model's detector is neither installed nor given. */
td_code make_up_event(const load_model *model, const made_up_options *options, td_random *random,
                      load_event *event, td_error *error);

#endif
