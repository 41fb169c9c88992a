/* The events on which plans are tried. Each is a given or simulated event, with more targets added to it, so
 * that a few events show an efficiency to a part in a thousand. */
#ifndef TD_SRC_ANALYSIS_PLANNING_SAMPLE_H
#define TD_SRC_ANALYSIS_PLANNING_SAMPLE_H

#include "src/analysis/planning/targets.h"

typedef struct {
    float *x, *y, *z;
    int32_t *volume_id, *layer_id;
    int32_t *owners; /* of each hit: a target, numbered across the sample; or -1 */
    int64_t count;
    int64_t own_count; /* the first hits, which it had before any were added */
    float beam_spot[3];
} td_trial_event;

typedef struct {
    td_trial_event events[TD_MAX_TRIAL_EVENTS];
    int event_count;
    uint8_t *sorts; /* a td_target_type for each target */
    int32_t target_count;
} td_sample;

static inline td_hit_columns td_trial_hits(const td_trial_event *event)
{
    return (td_hit_columns){event->x, event->y, event->z, event->volume_id, event->layer_id, event->count};
}

/* Fills in a zeroed sample. Release it afterwards, even on failure. */
td_code td_sample_make(const td_planning *planning, td_sample *sample, td_error *error);
void td_sample_release(td_sample *sample);

#endif
