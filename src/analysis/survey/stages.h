/* What the stages of a survey share. */
#ifndef TD_SRC_ANALYSIS_SURVEY_STAGES_H
#define TD_SRC_ANALYSIS_SURVEY_STAGES_H

#include "src/analysis/survey/input.h"

enum { TD_VOLUMES = TD_MAX_VOLUME_ID + 1, TD_MIN_SAMPLES = 20 };

/* A hit of a true track, with the points before and after it. */
typedef struct {
    int layer;
    bool ends_in_volume; /* the point after is in the same volume */
    float r, z;          /* the middle of the three */
    float turn;          /* from chord to chord, in phi */
    float turn_per_tesla;
    float turn_per_highland; /* how far a scatter turns it, over td_scattering_power */
    float turn_per_mm;       /* how far errors of position do; 0 if the points are the true ones */
    float slant;             /* its path through the layer, in thicknesses */
    float miss; /* the error in z (barrel) or r (disc) of each point that would explain its kink */
} td_bend;

typedef struct {
    td_bend *items;
    int64_t count;
} td_bends;

/* Layers with their shapes and extents, in the input's field. */
td_code td_survey_layers(const td_survey_input *input, td_survey *survey, td_error *error);
/* Follows the true tracks, for the beam spot, efficiencies, overlaps and noise. The caller frees the bends.
 */
td_code td_survey_tracks(const td_survey_input *input, td_survey *survey, td_bends *bends, td_error *error);
/* Resolutions, and pixel or strip. */
td_code td_survey_sensors(const td_survey_input *input, const td_bends *bends, td_detector *detector,
                          td_error *error);
/* These two need TD_MIN_SAMPLES bends. */
td_code td_survey_field(const td_bends *bends, td_detector *detector, td_error *error);
td_code td_survey_material(const td_bends *bends, td_detector *detector, td_error *error);
/* Which layers follow which, and the middle layers. */
td_code td_survey_paths(td_detector *detector, td_error *error);

/* The first layer after `first` that is in another volume, or the number of layers. */
static inline int td_volume_end(const td_detector *detector, int first)
{
    int end = first + 1;
    while (end < detector->layer_count &&
           detector->layers[end].volume_id == detector->layers[first].volume_id)
        end++;
    return end;
}

static inline int td_layer_of(const td_detector *detector, const td_hit_columns *hits, int64_t row)
{
    return td_detector_find_layer(detector, hits->volume_id[row], hits->layer_id[row]);
}

#endif
