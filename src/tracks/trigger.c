#include "src/tracks/trigger.h"

#include <math.h>

#include "src/core/settings.h"
#include "src/fit/fitter.h"

enum { ACCEPT, PROMPT_TRACKS, OUTPUTS };

static const td_tensor_spec outputs[OUTPUTS] = {
    [ACCEPT] = {"accept", TD_BOOL, 1, {1}},
    [PROMPT_TRACKS] = {"prompt_tracks", TD_INT32, 1, {1}},
};

td_code td_trigger_load(td_trigger *trigger, td_model *model, json_t *settings, td_error *error)
{
    *trigger = (td_trigger){.min_tracks = 2, .min_hits = 4, .max_d0 = 0.5F, .max_z0 = 1.5F};
    const td_setting fields[] = {
        {"min_tracks", TD_SETTING_INT, &trigger->min_tracks, 1, 1000000},
        {"min_hits", TD_SETTING_INT, &trigger->min_hits, 3, 1000},
        {"min_pt", TD_SETTING_FLOAT, &trigger->min_pt, 0, 1e30},
        {"max_d0", TD_SETTING_FLOAT, &trigger->max_d0, 0, 1e30},
        {"max_z0", TD_SETTING_FLOAT, &trigger->max_z0, 0, 1e30},
    };
    TD_TRY(td_settings_read_section("trigger", settings, fields, TD_COUNT(fields), error));
    for (int i = 0; i < OUTPUTS; i++)
        model->outputs[model->output_count++] = outputs[i];
    return TD_OK;
}

/* The cut on pT is multiplied out, so that a track with a q/p of 0 passes it. */
static int32_t count_prompt_tracks(const td_trigger *trigger, const td_event *event)
{
    const int32_t *offsets = event->outputs[TD_TRACK_OFFSETS].data;
    const float *params = event->outputs[TD_TRACK_PARAMS].data, beam_z = event->beam.spot[2];
    int32_t count = 0;
    for (int64_t track = 0; track < event->outputs[TD_TRACK_PARAMS].shape[0];
         track++, params += TD_PARAMETERS)
        count += offsets[track + 1] - offsets[track] >= trigger->min_hits &&
                 fabsf(params[TD_D0]) <= trigger->max_d0 &&
                 fabsf(params[TD_Z0] - beam_z) <= trigger->max_z0 &&
                 sin((double)params[TD_THETA]) >= trigger->min_pt * fabs((double)params[TD_Q_OVER_P]);
    return count;
}

void td_trigger_decide(const td_trigger *trigger, td_event *event)
{
    uint8_t *accept = td_event_add_output(event, &outputs[ACCEPT], 1);
    int32_t *count = accept ? td_event_add_output(event, &outputs[PROMPT_TRACKS], 1) : NULL;
    if (!count)
        return;
    *count = count_prompt_tracks(trigger, event);
    *accept = *count >= trigger->min_tracks;
}
