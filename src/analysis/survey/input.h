/* What a survey is given, and what its stages fill in. */
#ifndef TD_SRC_ANALYSIS_SURVEY_INPUT_H
#define TD_SRC_ANALYSIS_SURVEY_INPUT_H

#include "src/datasets/labelled.h"

typedef struct {
    td_labelled_event labelled; /* with or without truth */
    const float *var_r, *var_z; /* or NULL */
} td_survey_event;

typedef struct {
    const td_survey_event *events;
    int event_count;
    const bool *is_strip_volume; /* by volume_id; NULL to judge from the hits */
    bool has_field;              /* or else it is measured, if the truth allows */
    float tesla;
} td_survey_input;

enum { TD_FEW_HITS = 200 }; /* too few to show where a layer ends */

typedef struct {
    td_detector *detector;
    int sparse_layers;     /* that have fewer than TD_FEW_HITS */
    int64_t tracks;        /* that were measured with */
    bool is_field_assumed; /* it was neither given nor measured */
} td_survey;

#endif
