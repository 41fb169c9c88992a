/* The sample: the events on which the planner tries its cuts. Each is a given or simulated event. To some,
 * more targets have been added, so that a few events measure an efficiency to a part in a thousand. */
#ifndef TD_SRC_ANALYSIS_PLANNING_SAMPLE_H
#define TD_SRC_ANALYSIS_PLANNING_SAMPLE_H

#include "src/analysis/planning/targets.h"

/* One event of the sample. It owns its arrays, which have a row for each hit. */
typedef struct {
    float *x, *y, *z;
    int32_t *volume_id, *layer_id;
    int32_t *owners;       /* the hit's target, numbered across the whole sample; or -1 */
    uint64_t *particle_id; /* 0 for noise or where it is not known. Added particles are numbered apart */
    int64_t count;
    int64_t own_count; /* the first this many hits are the original event's; the rest were added */
    float beam_spot[3];
    bool has_given_targets;
    bool shows_fakes; /* its truth is whole, and no targets were added */
} td_trial_event;

typedef struct {
    td_trial_event events[3 * TD_MAX_TRIAL_EVENTS];
    int event_count;
    uint8_t *types; /* the td_target_type of each target */
    int32_t target_count;
} td_sample;

/* A view of the event's hits. */
static inline td_hit_columns td_trial_hits(const td_trial_event *event)
{
    return (td_hit_columns){event->x, event->y, event->z, event->volume_id, event->layer_id, event->count};
}

/* Fills in a zeroed sample. Call td_sample_release afterwards, even on
 * failure. */
td_code td_sample_make(const td_planning *planning, td_sample *sample, td_error *error);
/* The same, but with no added targets. */
td_code td_sample_make_plain(const td_planning *planning, td_sample *sample, td_error *error);
void td_sample_release(td_sample *sample);

#endif
