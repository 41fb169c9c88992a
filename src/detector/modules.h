/* The flat sensors of a detector, from a table such as TrackML's or ACTS's detectors.csv. */
#ifndef TD_SRC_DETECTOR_MODULES_H
#define TD_SRC_DETECTOR_MODULES_H

#include "common/ids.h"
#include "src/detector/detector.h"

enum { TD_MAX_MODULES = 1 << 20 };

/* A trapezoid. */
typedef struct {
    int layer; /* in the detector */
    int32_t id;
    double phi, centre[3];
    double axes[3][3];                  /* u, v, and the normal */
    double half_widths[2], half_length; /* along u at either end of v; along v */
    double size;                        /* from the centre to the furthest corner */
    double thickness, pitch[2];         /* 0 or less if the table has none */
    int32_t partner_id; /* the other side of a stereo pair, in the same layer; or a negative number */
    int32_t partner;    /* its place in the table, or -1 */
} td_sensor_module;

typedef struct {
    const td_sensor_module *modules; /* by rising phi */
    int32_t count;
    double reach; /* in phi, from a module's centre to its furthest corner */
} td_module_layer;

typedef struct {
    td_sensor_module *modules;
    td_module_layer layers[TD_MAX_LAYERS]; /* as in the detector */
    int32_t count;
    uint64_t *keys;
    td_id_index index; /* of the keys */
} td_module_table;

/* Every module must lie in a layer of the detector, but ACTS's in other layers are passed over. A layer with
 * none is never hit. */
td_code td_module_table_load(const char *path, const td_detector *detector, td_module_table **table,
                             td_error *error);
/* Lays out the modules that the detector describes, and tiles its other layers. With `stereo`, strip layers
 * have stereo pairs of long strips in place of short strips.
 */
td_code td_module_table_make(const td_detector *detector, bool stereo, td_module_table **table,
                             td_error *error);
/* For those two: sorts the modules, and finds their layers and partners. */
td_code td_module_table_index(td_module_table *table, const td_detector *detector, td_error *error);
/* Fails unless every module is divided into cells. */
td_code td_module_table_check_cells(const td_module_table *table, td_error *error);
/* Accepts NULL. */
void td_module_table_free(td_module_table *table);

/* The module's place in the table, or -1. */
int32_t td_module_find(const td_module_table *table, int32_t volume_id, int32_t layer_id, int32_t module_id);
/* Of the rectangle around a module, which its cells tile: along u for axis 0, and v for 1. */
double td_module_half_size(const td_sensor_module *module, int axis);
int32_t td_module_cells(const td_sensor_module *module, int axis);

/* The first module at or after `phi`, going round. The layer must have one. */
int32_t td_module_after_phi(const td_module_layer *layer, double phi);
/* The point at `along` times half the length, and `across` times half the width there. */
void td_module_point(const td_sensor_module *module, double across, double along, double point[3]);
/* The part of `point - centre` along one of the axes. */
double td_module_offset(const td_sensor_module *module, int axis, const double point[3]);
/* Whether a point in the module's plane is within its edges. */
bool td_module_covers(const td_sensor_module *module, const double point[3]);

#endif
