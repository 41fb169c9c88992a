/* A tracking detector, as a list of layers in a solenoid field. */
#ifndef TD_SRC_DETECTOR_DETECTOR_H
#define TD_SRC_DETECTOR_DETECTOR_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"
#include "kernels/envelope.h"
#include "kernels/fit/field_map.h"

enum { TD_MAX_LAYERS = 512, TD_MAX_FIELD_POINTS = 64, TD_MAX_FIELD_NODES = 1024 };
enum { TD_MAX_LENGTH = 100000 }; /* mm */
enum { TD_MAX_PILEUP = 2000 };
enum { TD_MAX_DEAD_MODULES = 16384, TD_NO_MODULE = -1 };
enum { TD_MAX_VOLUME_ID = 255, TD_MAX_LAYER_ID = 4095 }; /* what an ACTS geometry id holds */

/* How far outside its layer's extents td_detector_check_hits lets a hit lie, in mm. */
#define TD_HIT_TOLERANCE 15.0F

/* In tesla. In a weaker field, scattering turns a track between pixel layers about as much as bending does.
 */
#define TD_WEAK_FIELD 0.5F

/* The longest path through a layer's material, in thicknesses. */
#define TD_MAX_SLANT 30.0F

enum { TD_MAX_MODULE_RINGS = 32, TD_MAX_MODULE_CELLS = 1 << 15 }; /* the second, along either axis */

/* A layer's modules, all alike, in rings that are spread evenly along a barrel or out over a disc. */
typedef struct {
    int ring_count, around[TD_MAX_MODULE_RINGS]; /* no rings: the layer does not say what modules it has */
    double cells[2], pitch[2], thickness;        /* along phi, and then along z or r; in mm */
} td_module_rings;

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
    td_module_rings modules;
} td_detector_layer;

/* A part of a layer that gives no hits. */
typedef struct {
    int layer;
    int32_t module_id;   /* that it bounds, or TD_NO_MODULE */
    float phi, half_phi; /* its middle, and half of its width */
    float ends[2];       /* z in a barrel, r on a disc */
} td_dead_patch;

/* What one collision makes. dN/dpT is proportional to pT (1 + pT / pt_scale)^-pt_exponent. */
typedef struct {
    float particles; /* charged, within the limits below; the mean */
    float max_eta, min_pt, pt_scale, pt_exponent;
    float secondaries; /* charged particles made per radiation length that a primary crosses */
    int pileup;        /* collisions in a usual event */
} td_collision_settings;

/* Charged particles that no collision made, as from beam losses. They start evenly over the ranges. */
typedef struct {
    float particles; /* in an event; the mean */
    float r[2], z[2];
    float pt_scale; /* the rest of their spectrum is that of a collision */
} td_background_settings;

typedef struct td_detector {
    td_detector_layer *layers; /* sorted by volume_id, then layer_id */
    int layer_count;
    td_detector_layer *supports; /* material without sensors, such as the beam pipe */
    int support_count;

    float field[TD_MAX_FIELD_POINTS][2]; /* |z|, rising, and tesla */
    int field_count;
    td_field_map field_map;           /* a detector has either this or `field` */
    float beam_spot[3], beam_size[3]; /* the centre and standard deviations of the collision points */
    td_collision_settings collisions;
    td_background_settings background;

    char *module_table;  /* an absolute path, or NULL */
    td_dead_patch *dead; /* by layer */
    int dead_count;
    int32_t first_dead[TD_MAX_LAYERS + 1];
    json_t *layer_pairs, *middle_layers; /* the seeder's defaults, which it checks; or NULL */

    int16_t *index; /* [volume_limit][layer_limit] */
    uint32_t volume_limit, layer_limit;
} td_detector;

/* Accepts NULL. */
void td_detector_free(td_detector *detector);

/* The layer's index, or -1. Constant time. */
int td_detector_find_layer(const td_detector *detector, int32_t volume_id, int32_t layer_id);
td_envelope td_layer_envelope(const td_detector_layer *layer);
/* Whether a line along z through `point` lies inside every layer, as a beam must. */
bool td_detector_surrounds(const td_detector *detector, const float point[2]);
/* Whether every layer says what modules it has. */
bool td_detector_has_modules(const td_detector *detector);
/* The field that bends a track there, in tesla. */
float td_detector_field(const td_detector *detector, float r, float z);
/* Below TD_WEAK_FIELD, a track's bend says less and less of its momentum. This is 0 above it, and rises to 1
 * in no field: the share of a momentum that finders assume, and do not measure. */
float td_field_weakness(float tesla);
/* The cell of a map's axis that holds `value`, and how far through it that is. */
int td_field_axis_interval(td_field_axis axis, float value, float *share);
/* Whether a hit would be on a dead module. With a `module_id`, modules that are listed by id go by that. */
bool td_detector_is_dead(const td_detector *detector, int layer, int32_t module_id, const float point[3]);

/* Where the line from one point (r, z) to another crosses the middle of a layer, from 0 at the first to 1 at
 * the second. NAN if it passes more than `margin` beyond the layer's ends. */
double td_layer_crossing(const td_detector_layer *layer, const double from[2], const double to[2],
                         double margin);

typedef struct {
    double r;
    int layer;
} td_line_crossing;

/* Lists the layers that the line z = z0 + tau r crosses, from the beam outwards, and returns their number. */
int td_detector_cross(const td_detector *detector, double z0, double tau, double margin,
                      td_line_crossing met[TD_MAX_LAYERS]);
/* Of a barrel, in mm^2; for a disc, whose hits thin out as 1 / r^2, per r^2. */
float td_layer_area(const td_detector_layer *layer);
/* How far its hits may lie from its middle, in mm. */
float td_layer_half_thickness(const td_detector_layer *layer);

/* The required hit columns, `count` rows each. */
typedef struct {
    const float *x, *y, *z;
    const int32_t *volume_id, *layer_id;
    int64_t count;
} td_hit_columns;

/* Fails, naming the row, on a layer that the detector does not have, or on a hit far from its layer. */
td_code td_detector_check_hits(const td_detector *detector, const td_hit_columns *hits, td_error *error);

#endif
