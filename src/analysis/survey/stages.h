/* The stages of a survey, in the order in which they run. Each adds to the detector that the first one
 * makes. */
#ifndef TD_SRC_ANALYSIS_SURVEY_STAGES_H
#define TD_SRC_ANALYSIS_SURVEY_STAGES_H

#include "src/analysis/survey/input.h"

/* A quantity that has fewer than TD_MIN_SAMPLES measurements keeps its default. */
enum { TD_VOLUMES = TD_MAX_VOLUME_ID + 1, TD_MIN_SAMPLES = 20 };

/* How a true track bends at one of its hits, as seen from that hit and the points before and after it. The
 * turn is the sum of the field's bending, scattering, and the errors of the three points. */
typedef struct {
    int layer;               /* the hit's, as an index into the detector's layers */
    bool ends_in_volume;     /* the point after the hit is in the same volume */
    float r, z;              /* mm: the mean of the three points */
    float turn;              /* radians in phi, from the chord that arrives to the one that leaves */
    float turn_per_tesla;    /* the turn that each tesla of field would give */
    float turn_per_highland; /* the RMS turn from scattering, over td_highland of the material */
    float turn_per_mm;       /* the RMS turn from each mm of error along phi; 0 for true positions */
    float slant;             /* the track's path through the layer, in thicknesses */
    float long_error;        /* mm: the error in z (barrel) or r (disc) that would explain its kink in r-z */
} td_bend;

typedef struct {
    td_bend *items;
    int64_t count;
} td_bends;

/* Makes `survey->detector`, with a layer for each pair of ids that has a hit. It finds their shapes and
 * extents, and sets the input's field. */
td_code td_survey_layers(const td_survey_input *input, td_survey *survey, td_error *error);

/* Follows the true tracks, if there are any. It measures the beam spot and each layer's efficiency, overlap
 * and noise, and lists the tracks' bends. The caller frees `bends->items`, even on failure. */
td_code td_survey_tracks(const td_survey_input *input, td_survey *survey, td_bends *bends, td_error *error);

/* Measures each volume's resolution, and decides whether it has pixels or strips. */
td_code td_survey_sensors(const td_survey_input *input, const td_bends *bends, td_detector *detector,
                          td_error *error);

/* Fits the field to the bends, of which there must be TD_MIN_SAMPLES. It gives a map only if that fits
 * clearly better than an even field. */
td_code td_survey_field(const td_bends *bends, td_detector *detector, td_error *error);

/* Measures each volume's material, from how the bends scatter about the field's. A volume with few bends
 * keeps the default. */
td_code td_survey_material(const td_bends *bends, td_detector *detector, td_error *error);

/* Sets the detector's "layer_pairs" and "middle_layers", from which layers follow which along straight lines
 * from the beam. */
td_code td_survey_paths(td_detector *detector, td_error *error);

/* Where the volume of layer `first` ends: the index of the next layer in another volume, or else the number
 * of layers. */
static inline int td_volume_end(const td_detector *detector, int first)
{
    int end = first + 1;
    while (end < detector->layer_count &&
           detector->layers[end].volume_id == detector->layers[first].volume_id)
        end++;
    return end;
}

/* The index among the detector's layers of the layer that a hit is on. */
static inline int td_layer_of(const td_detector *detector, const td_hit_columns *hits, int64_t row)
{
    return td_detector_find_layer(detector, hits->volume_id[row], hits->layer_id[row]);
}

#endif
