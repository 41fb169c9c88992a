/* Runs a model on one event, again and again, with its settings changed. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_EXPERIMENT_H
#define TD_SRC_ANALYSIS_EXPLAINING_EXPERIMENT_H

#include "src/analysis/explaining/watch.h"
#include "src/analysis/scoring/track_score.h"
#include "src/core/model.h"

/* Set the first four members, and zero the rest. All four are borrowed. */
typedef struct {
    const char *folder;      /* the model's */
    const td_tensor *inputs; /* the event's. A column with a value for each hit must have one dimension */
    size_t input_count;
    const td_traced_particle *particle; /* or NULL, to watch none */

    td_device *device;
    td_lane *lane;
    td_watch watch;
    bool is_crowded; /* every run has the model's settings for crowded events, as the whole event would */
    float beam[3];   /* the beam spot that the last answer used */
} td_experiment;

/* Call td_experiment_close afterwards, even on failure. The experiment must not move in between. */
td_code td_experiment_open(td_experiment *experiment, td_error *error);
void td_experiment_close(td_experiment *experiment);

/* What a model did with the whole event. Zero it to start. */
typedef struct {
    td_model *model;
    json_t *numbers;      /* its settings that are numbers, as td_settings_record gives them */
    td_track_list tracks; /* a seed is a track of three hits here */
    bool passed[TD_CHECKPOINTS];
    float path_score; /* as in td_watch */
} td_watched_answer;

/* Runs the event as `trackctl run` would, if `changes` were merged into the model.json. It replaces what
 * `answer` held. Call td_watched_answer_release at the end, even on failure. */
td_code td_experiment_answer(td_experiment *experiment, json_t *changes, td_watched_answer *answer,
                             td_error *error);
void td_watched_answer_release(td_watched_answer *answer);

/* Sets `*passes` to whether the particle gets through a checkpoint with these changes, about the beam of the
 * last answer. It does not if the model refuses the changes or the event. With `is_alone`, the event is only
 * the particle's own hits. */
td_code td_experiment_try(td_experiment *experiment, json_t *changes, td_checkpoint checkpoint, bool is_alone,
                          bool *passes, td_error *error);

#endif
