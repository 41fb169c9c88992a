/* A tracking detector: barrels and discs about a beam that runs along z, in a solenoid field. This header has
 * its description and the questions that can be asked of it. src/detector/file.h reads one from a file.
 *
 * Lengths are in mm, momenta in GeV, fields in tesla and angles in radians. A detector does not change once
 * it is loaded, so any number of threads may use it. */
#ifndef TD_SRC_DETECTOR_DETECTOR_H
#define TD_SRC_DETECTOR_DETECTOR_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"
#include "kernels/envelope.h"
#include "kernels/fit/field_map.h"
#include "kernels/fit/strip_ring.h"

/* The most layers, points in a "field", and nodes along one axis of a "field_map". */
enum { TD_MAX_LAYERS = 512, TD_MAX_FIELD_POINTS = 64, TD_MAX_FIELD_NODES = 1024 };
enum { TD_MAX_LENGTH = 100000 }; /* mm: the largest coordinate that a detector file may give */
enum { TD_MAX_PILEUP = 2000 };   /* collisions in one simulated event */
enum { TD_MAX_DEAD_MODULES = 16384, TD_NO_MODULE = -1 };
enum { TD_MAX_VOLUME_ID = 255, TD_MAX_LAYER_ID = 4095 }; /* the largest that an ACTS geometry id can hold */

/* How far outside its layer's extents a hit may lie, in mm. It is loose enough for extents that were measured
 * from few hits, and tight enough to catch hits in other units or from another detector. */
#define TD_HIT_TOLERANCE 15.0F

/* Below this field, in tesla, scattering turns a track between pixel layers about as much as bending does. A
 * track's curvature then says little about its momentum. */
#define TD_WEAK_FIELD 0.5F

/* The longest path through a layer, in units of its thickness. It keeps the material of a grazing track
 * finite. */
#define TD_MAX_SLANT 30.0F

/* The most rings of modules in a layer, and the most cells along either axis of a module. */
enum { TD_MAX_MODULE_RINGS = 32, TD_MAX_MODULE_CELLS = 1 << 15 };

/* A layer's modules, if they are all alike. They lie in rings about the beam, which are evenly spaced along z
 * in a barrel, or along r on a disc. */
typedef struct {
    int ring_count;                  /* 0 if the detector file does not describe the layer's modules */
    int around[TD_MAX_MODULE_RINGS]; /* the number of modules in each ring */
    /* A module's number of cells and a cell's size, along phi and then along z or r; and the sensor's
     * thickness. */
    double cells[2], pitch[2], thickness;
} td_module_rings;

/* One barrel or disc of sensors. A support, which has material but no sensors, uses the same type. */
typedef struct {
    int volume_id, layer_id;
    bool is_barrel;                   /* false for a disc, or for one ring of a disc */
    bool is_pixel;                    /* false for strips */
    float r_min, r_max, z_min, z_max; /* bound every hit, with the modules' thickness and stagger */

    float material;      /* radiation lengths, at normal incidence */
    float scattering;    /* if above 0, replaces `material` for scattering, at any angle of incidence */
    float phi_shift;     /* mm along phi from a track to its hit, on average, as from Lorentz drift */
    float resolution[2]; /* a hit's errors: along phi; then along z in a barrel, or r on a disc */
    float depth_error;   /* its error through the sensor, as from modules that are out of place */
    float efficiency;    /* the chance that a crossing leaves a hit */
    float overlap;       /* the mean number of extra hits that a crossing leaves where modules overlap */
    float noise;         /* the mean number of noise hits in an event */
    td_module_rings modules;
    int strip_ring_count; /* 0 unless it is a disc whose strips do not all run along r */
    td_strip_ring strip_rings[TD_MAX_STRIP_RINGS]; /* from the inside out */
} td_detector_layer;

/* A part of a layer that gives no hits. A track that crosses it has no hole there. */
typedef struct {
    int layer;           /* index into the detector's layers */
    int32_t module_id;   /* the module that the patch bounds, or TD_NO_MODULE if it was given as ranges */
    float phi, half_phi; /* the patch's middle in phi, and half of its width */
    float ends[2];       /* its range of z in a barrel, or of r on a disc */
} td_dead_patch;

/* For the simulator: the particles that one collision makes. They are flat in eta and phi, and dN/dpT is
 * proportional to pT (1 + pT / pt_scale)^-pt_exponent. */
typedef struct {
    float particles; /* the mean number of charged particles within max_eta and above min_pt */
    float max_eta, min_pt, pt_scale, pt_exponent;
    float secondaries; /* charged particles made per radiation length that a primary crosses */
    int pileup;        /* collisions in an event, unless the caller chooses */
} td_collision_settings;

/* For the simulator: charged particles that no collision made, as from beam losses. */
typedef struct {
    float particles;  /* the mean number in an event */
    float r[2], z[2]; /* the ranges over which they start, evenly */
    float pt_scale;   /* the rest of their spectrum is that of a collision */
} td_background_settings;

/* A detector owns everything that it points to. Free it with td_detector_free. */
typedef struct td_detector {
    td_detector_layer *layers; /* sorted by volume_id, then layer_id */
    int layer_count;
    td_detector_layer *supports; /* material without sensors, such as the beam pipe */
    int support_count;

    float field[TD_MAX_FIELD_POINTS][2]; /* pairs of |z|, rising, and the field there */
    int field_count;
    td_field_map field_map; /* replaces `field` if its `tesla` is not NULL */
    float ionisation; /* the GeV that a particle loses in a radiation length, at the speed where that is least
                       */
    float beam_spot[3]; /* the centre of the collision points */
    float beam_size[3]; /* their standard deviations in x, y and z */
    td_collision_settings collisions;
    td_background_settings background;

    char *module_table;  /* the absolute path of the file that lists its modules, or NULL */
    td_dead_patch *dead; /* sorted by layer */
    int dead_count;
    /* Layer i has the patches from first_dead[i] up to first_dead[i + 1]. */
    int32_t first_dead[TD_MAX_LAYERS + 1];
    json_t *layer_pairs, *middle_layers; /* defaults for the seeder's settings, not yet checked; or NULL */

    int16_t *index;                     /* [volume_id][layer_id]: an index into `layers`, or -1 */
    uint32_t volume_limit, layer_limit; /* the two dimensions of `index` */
} td_detector;

/* Frees a detector and all that it owns. Accepts NULL. */
void td_detector_free(td_detector *detector);

/* Returns the index in `layers` of the layer with these ids, or -1 if there is none. Any ids may be given,
 * and it takes constant time. */
int td_detector_find_layer(const td_detector *detector, int32_t volume_id, int32_t layer_id);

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

/* The index of the layer that lies wholly nearest to the z axis. */
int td_innermost_layer(const td_detector *detector);

/* The region in which a hit of this layer is accepted: its extents, widened by TD_HIT_TOLERANCE. */
td_envelope td_layer_envelope(const td_detector_layer *layer);

/* Whether a line along z through `point`, which is x and y, lies inside every layer, as a beam must. */
bool td_detector_surrounds(const td_detector *detector, const float point[2]);

/* Whether every layer has module rings, so that its modules can be laid out without a module table. */
bool td_detector_has_modules(const td_detector *detector);

/* The field that bends a track at this place, in tesla, with its sign. */
float td_detector_field(const td_detector *detector, float r, float z);

/* How far a finder must assume a track's momentum instead of measuring it. This is 0 in a field of
 * TD_WEAK_FIELD or more, and rises linearly to 1 in no field. */
float td_field_weakness(float tesla);

/* Finds `value` on one axis of a field map. Returns the node at or below it, and sets `*share` to how far it
 * lies towards the next node, from 0 to 1. A value beyond the axis counts as being at its end. */
int td_field_axis_interval(td_field_axis axis, float value, float *share);

/* Whether a hit at `point` would be on a dead part of the layer with index `layer`. Modules that the detector
 * file lists by id are matched by `module_id`. If that is TD_NO_MODULE, they are matched by position, as
 * other patches are. */
bool td_detector_is_dead(const td_detector *detector, int layer, int32_t module_id, const float point[3]);

/* Where the straight line through two points (r, z) crosses the middle surface of a layer: 0 at `from`, 1 at
 * `to`, and outside that range beyond them. Returns NAN if the line passes more than `margin` beyond the
 * layer's ends. A negative margin asks for a crossing that far inside them. */
double td_layer_crossing(const td_detector_layer *layer, const double from[2], const double to[2],
                         double margin);

/* A layer that a line crosses, by its index, and the radius at which it does. */
typedef struct {
    double r;
    int layer;
} td_line_crossing;

/* Lists in `met` the layers that the line z = z0 + tau r crosses, from the beam outwards, and returns their
 * number. `margin` lengthens each layer at both ends. */
int td_detector_cross(const td_detector *detector, double z0, double tau, double margin,
                      td_line_crossing met[TD_MAX_LAYERS]);

/* What to divide a layer's number of hits by to get their density. For a barrel it is the area, in mm^2. A
 * disc's hits thin out as 1 / r^2, so its value has no unit, and must be multiplied by r^2 at the place in
 * question. */
float td_layer_area(const td_detector_layer *layer);

/* How far a layer's hits may lie from its middle surface, in mm. */
float td_layer_half_thickness(const td_detector_layer *layer);

/* The angle from the radius to a layer's strips at this place, anticlockwise. It is 0 unless the layer has
 * strip rings. */
double td_strip_tilt(const td_detector_layer *layer, double r, double phi);

/* A view of the five columns that every event of hits has. Each has `count` rows. */
typedef struct {
    const float *x, *y, *z;
    const int32_t *volume_id, *layer_id;
    int64_t count;
} td_hit_columns;

/* Checks that the hits suit the detector. Fails, naming the first bad row, if a hit's ids are those of no
 * layer, or if it is outside its layer's envelope. Kernels rely on this to index their tables by a hit's
 * ids. */
td_code td_detector_check_hits(const td_detector *detector, const td_hit_columns *hits, td_error *error);

#endif
