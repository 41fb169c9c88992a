/* What a survey is given, and what its stages fill in. */
#ifndef TD_SRC_ANALYSIS_SURVEY_INPUT_H
#define TD_SRC_ANALYSIS_SURVEY_INPUT_H

#include "src/datasets/labelled.h"

/* An event to measure from. With hits alone it shows the layers. With truth it also shows the beam, field and
 * material. */
typedef struct {
    td_labelled_event labelled;
    const float *var_r, *var_z; /* each hit's variances, in mm^2; or NULL */
} td_survey_event;

/* The events, and what the user already knows. Its pointers are borrowed. */
typedef struct {
    const td_survey_event *events;
    int event_count;
    const bool *is_strip_volume; /* by volume_id; NULL to judge that from the hits */
    bool has_field;              /* true if `tesla` is known; otherwise the field is measured if it can be */
    float tesla;                 /* the even field to use unless one is measured */
} td_survey_input;

enum { TD_FEW_HITS = 200 }; /* a layer with fewer does not show where it ends */

/* A survey's result. */
typedef struct {
    td_detector *detector;
    int sparse_layers;     /* how many layers have fewer than TD_FEW_HITS */
    int64_t tracks;        /* how many true tracks were used */
    bool is_field_assumed; /* the field was neither given nor measured */
} td_survey;

#endif
