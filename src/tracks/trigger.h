/* Accepts an event if enough of its fitted tracks come from the interaction point. */
#ifndef TD_SRC_TRACKS_TRIGGER_H
#define TD_SRC_TRACKS_TRIGGER_H

#include "src/core/model.h"

typedef struct {
    int min_tracks; /* 0 if the model has no trigger */
    int min_hits;
    float min_pt, max_d0, max_z0;
} td_trigger;

/* Reads a model's "trigger", and appends its outputs to those that the model has declared. */
td_code td_trigger_load(td_trigger *trigger, td_model *model, json_t *settings, td_error *error);
/* Appends those outputs to an event that has its track columns. */
void td_trigger_decide(const td_trigger *trigger, td_event *event);

#endif
