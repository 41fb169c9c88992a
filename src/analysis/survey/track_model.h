/* A track as a linear model. Its hits' residuals from a path without scattering are a sum of effects: a
 * change of its own parameters, of the field or of the beam, and random ones such as a kink or a hit's error.
 * A Kalman filter fits the same model faster, but cannot say which effect a misfit is due to. */
#ifndef TD_SRC_ANALYSIS_SURVEY_TRACK_MODEL_H
#define TD_SRC_ANALYSIS_SURVEY_TRACK_MODEL_H

#include "src/analysis/survey/tracks.h"

/* The nodes of a measured field map, in r and |z|. */
enum { TD_R_NODES = 6, TD_Z_NODES = 13, TD_NODES = TD_R_NODES * TD_Z_NODES };

/* Each hit has two residuals, in mm: to the track's left in x-y, and in z. */
enum { TD_MAX_RESIDUALS = 2 * TD_SURVEY_HITS };
enum { TD_MAX_KINKS = 2 * TD_SURVEY_HITS, TD_MAX_NOISES = 3 * TD_SURVEY_HITS + 2 * TD_MAX_KINKS + 1 };

/* What a random effect is due to. A hit's errors within its layer are TD_ACROSS and TD_ALONG. */
typedef enum {
    TD_DEPTH = TD_DIRECTIONS,
    TD_SCATTERING_KINK,
    TD_LAYER_SOURCES, /* the number of those that belong to a layer */
    TD_BEAM_WIDTH = TD_LAYER_SOURCES,
    TD_GIVEN_ERROR, /* a hit's own variance, which is not measured */
} td_noise_source;

/* What one standard deviation of a random effect adds to the residuals from `first` up to `end`. */
typedef struct {
    double shifts[TD_MAX_RESIDUALS];
    int first, end;
    td_noise_source source;
    int surface;  /* a layer's index, or the number of layers plus a support's */
    double slant; /* of a kink: the path through the surface, in thicknesses */
} td_noise;

typedef struct {
    int count; /* of residuals */
    double residuals[TD_MAX_RESIDUALS];
    double by_start[TD_START_PARAMETERS][TD_MAX_RESIDUALS]; /* what one unit of each parameter adds */
    double by_origin[TD_MAX_RESIDUALS];                     /* and 1 mm of the origin to the track's left */
    double by_node[TD_NODES][TD_MAX_RESIDUALS];             /* and one tesla at a node that it `feels` */
    bool feels[TD_NODES];
    double by_ionisation[TD_MAX_RESIDUALS]; /* and one unit of the detector's `ionisation` */
    td_noise noises[TD_MAX_NOISES];
    int noise_count;
} td_track_model;

/* Models a track in the detector as it stands. `grid` has the axes of the field's nodes. Returns false if the
 * path does not come near the hits. */
bool td_model_track(const td_surveyor *surveyor, const td_survey_track *track, const td_field_map *grid,
                    td_track_model *model);

/* A surface by its number in a td_noise. */
static inline td_detector_layer *td_surface_at(const td_detector *detector, int surface)
{
    return surface < detector->layer_count ? &detector->layers[surface]
                                           : &detector->supports[surface - detector->layer_count];
}

#endif
