/* What a survey is given, and what its stages fill in. */
#ifndef TD_SRC_ANALYSIS_SURVEY_INPUT_H
#define TD_SRC_ANALYSIS_SURVEY_INPUT_H

#include "src/datasets/labelled.h"

/* An event to measure from, with or without truth. */
typedef struct {
    td_labelled_event labelled;
    const float *var_r, *var_z; /* each hit's variances, in mm^2; or NULL */
    const int64_t *module_id;   /* or NULL */
} td_survey_event;

/* The events, and what the user already knows. Its pointers are borrowed. */
typedef struct {
    td_survey_event *events; /* those without truth are labelled with the tracks that are found in them */
    int event_count;
    const bool *is_strip_volume; /* by volume_id; NULL to judge that from the hits */
    bool has_field;              /* true if `tesla` is known; otherwise the field is measured if it can be */
    float tesla;                 /* the field at the centre, unless it is measured */
    float beam[2];               /* mm: x and y of the point about which to seek the beam, without truth */
    void (*progress)(int done, int total); /* called as the survey goes on; may be NULL */
} td_survey_input;

enum { TD_FEW_HITS = 200 }; /* a layer with fewer does not show where it ends */

/* The two directions within a layer: along phi; and along z in a barrel, or r on a disc. */
enum { TD_ACROSS, TD_ALONG, TD_DIRECTIONS };

enum { TD_PULL_BINS = 40, TD_MAX_PULL = 5 };

/* Counts of pulls, from -TD_MAX_PULL to TD_MAX_PULL. A pull is a hit's distance from where its track's other
 * hits put it, over the error that the measured detector gives that distance. */
typedef struct {
    int64_t bins[TD_PULL_BINS], total; /* the total includes those beyond the bins */
} td_pull_counts;

/* A survey's result. */
typedef struct {
    td_detector *detector;
    int sparse_layers;                      /* how many layers have fewer than TD_FEW_HITS */
    int64_t tracks;                         /* how many were measured with */
    bool has_truth;                         /* those were true tracks, and not found ones */
    bool is_field_assumed;                  /* the field at the centre was neither given nor measured */
    td_pull_counts (*pulls)[TD_DIRECTIONS]; /* by volume_id */
} td_survey;

#endif
