/* A track trigger: it accepts an event if enough of its fitted tracks are prompt, that is, come from the
 * interaction point. docs/reference/trigger.md describes it. */
#ifndef TD_SRC_TRACKS_TRIGGER_H
#define TD_SRC_TRACKS_TRIGGER_H

#include "src/core/model.h"

typedef struct {
    int min_tracks; /* the prompt tracks that an event needs; 0 if the model has no trigger */
    int min_hits;   /* a shorter track is not counted, since it is easily made by chance */
    /* A prompt track is above this pT in GeV, and within these mm of the beam spot. That rejects the beam's
     * background, which starts elsewhere. */
    float min_pt, max_d0, max_z0;
} td_trigger;

/* Reads a model's "trigger", and declares the outputs `accept` and `prompt_tracks` after the model's
 * others. */
td_code td_trigger_load(td_trigger *trigger, td_model *model, json_t *settings, td_error *error);

/* Appends `accept` and `prompt_tracks` to an event whose track offsets and parameters are on the host. A
 * failure is left in the event's error. */
void td_trigger_decide(const td_trigger *trigger, td_event *event);

#endif
