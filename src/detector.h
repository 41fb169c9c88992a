/* A tracking detector, as a list of layers in a solenoid field. */
#ifndef TD_SRC_DETECTOR_H
#define TD_SRC_DETECTOR_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

#define TD_DEFAULT_DETECTORS TD_DATA_DIR "/detectors"

enum { TD_MAX_LAYERS = 512, TD_MAX_FIELD_POINTS = 64 };
enum { TD_MAX_VOLUME_ID = 255, TD_MAX_LAYER_ID = 4095 }; /* what an ACTS geometry id holds */

/* How far outside its layer's extents td_detector_check_hits lets a hit lie, in mm. */
#define TD_HIT_TOLERANCE 15.0F

/* The longest path through a layer's material, in thicknesses. */
#define TD_MAX_SLANT 30.0F

/* Lengths in mm. The extents bound every hit of the layer, module thickness and stagger included. */
typedef struct {
    int volume_id, layer_id;
    bool is_barrel; /* or else a disc, or one ring of a disc */
    bool is_pixel;  /* or else strips */
    float r_min, r_max, z_min, z_max;

    float material;      /* radiation lengths, at normal incidence */
    float scattering;    /* if above 0, the radiation lengths that scatter a track at any incidence */
    float phi_shift;     /* of hits from their tracks, on average */
    float resolution[2]; /* along phi; then along z in a barrel, or r on a disc */
    float efficiency;    /* the chance that a crossing leaves a hit */
    float overlap;       /* the mean number of further modules that a crossing meets */
    float noise;         /* hits per event */
} td_detector_layer;

/* What one collision makes. dN/dpT is proportional to pT (1 + pT / pt_scale)^-pt_exponent. */
typedef struct {
    float particles; /* charged, within the limits below; the mean */
    float max_eta, min_pt, pt_scale, pt_exponent;
    float secondaries; /* charged particles made per radiation length that a primary crosses */
} td_collision_settings;

typedef struct {
    td_detector_layer *layers; /* sorted by volume_id, then layer_id */
    int layer_count;
    td_detector_layer *supports; /* material without sensors, such as the beam pipe */
    int support_count;

    float field[TD_MAX_FIELD_POINTS][2]; /* |z|, rising, and tesla */
    int field_count;
    float beam_spot[3], beam_size[3]; /* the centre and standard deviations of the collision points */
    td_collision_settings collisions;

    int16_t *index; /* [volume_limit][layer_limit] */
    uint32_t volume_limit, layer_limit;
} td_detector;

td_code td_detector_parse(json_t *object, td_detector **detector, td_error *error);
/* A name with no slash or dot, such as "trackml", is an installed detector, whose path is put in `installed`.
 */
const char *td_detector_path(const char *path_or_name, char installed[PATH_MAX]);
td_code td_detector_load(const char *path_or_name, td_detector **detector, td_error *error);
/* Accepts NULL. */
void td_detector_free(td_detector *detector);

/* The layer's index, or -1. Constant time. */
int td_detector_find_layer(const td_detector *detector, int32_t volume_id, int32_t layer_id);
/* The field that bends a track at this z, in tesla. */
float td_detector_field(const td_detector *detector, float z);

/* The required hit columns, `count` rows each. */
typedef struct {
    const float *x, *y, *z;
    const int32_t *volume_id, *layer_id;
    int64_t count;
} td_hit_columns;

/* Fails, naming the row, on a layer that the detector does not have, or on a hit far from its layer. */
td_code td_detector_check_hits(const td_detector *detector, const td_hit_columns *hits, td_error *error);

#endif
