/* A detector's modules: its flat sensors, each with a position and a grid of cells. They come from a table
 * such as TrackML's or ACTS's detectors.csv, or are laid out from the detector's layers. Lengths are in
 * mm. */
#ifndef TD_SRC_DETECTOR_MODULES_H
#define TD_SRC_DETECTOR_MODULES_H

#include "common/ids.h"
#include "src/detector/detector.h"

enum { TD_MAX_MODULES = 1 << 20 };

/* One module: a flat trapezoid with local axes u and v. Its parallel sides run along u. */
typedef struct {
    int layer;                  /* index into the detector's layers */
    int32_t id;                 /* its module_id, which is unique within its layer */
    double phi, centre[3];      /* phi is that of the centre */
    double axes[3][3];          /* unit vectors along u, v and the normal */
    double half_widths[2];      /* along u, at the low and high ends of v */
    double half_length;         /* along v */
    double size;                /* from the centre to the furthest corner */
    double thickness, pitch[2]; /* pitch is a cell's size along u and v; 0 or less if not known */
    int32_t partner_id; /* the module_id of the other side of its stereo pair; negative if it has none */
    int32_t partner;    /* that module's index in the table, or -1 */
} td_sensor_module;

/* The modules of one layer: a view into the table's. */
typedef struct {
    const td_sensor_module *modules; /* by rising phi */
    int32_t count;
    double reach; /* the greatest angle in phi between any module's centre and its corners */
} td_module_layer;

/* All of a detector's modules. It owns its arrays. */
typedef struct {
    td_sensor_module *modules;             /* sorted by layer, then by phi */
    td_module_layer layers[TD_MAX_LAYERS]; /* by the detector's index of the layer */
    int32_t count;
    uint64_t *keys;    /* for each module, its volume_id, layer_id and module_id packed together */
    td_id_index index; /* finds a module by its key */
} td_module_table;

/* Reads a CSV table of modules. Each must lie in a layer of the detector; but ACTS lists its whole geometry,
 * so its modules in other layers are passed over. A layer may have no modules. The caller frees `*table` with
 * td_module_table_free. On failure it is NULL. */
td_code td_module_table_load(const char *path, const td_detector *detector, td_module_table **table,
                             td_error *error);

/* Makes a table without a file. A layer with module rings gets the modules that they describe, and any other
 * is tiled with modules like TrackML's. With `stereo`, tiled strip layers get stereo pairs of long strips in
 * place of short strips. The caller frees `*table` with td_module_table_free. On failure it is NULL. */
td_code td_module_table_make(const td_detector *detector, bool stereo, td_module_table **table,
                             td_error *error);

/* Finishes a table of which only `modules` and `count` are set: sorts the modules, and finds their layers,
 * keys and partners. Fails on a repeated id, or on a stereo pair whose sides do not name each other or are
 * parallel. */
td_code td_module_table_index(td_module_table *table, const td_detector *detector, td_error *error);

/* Checks that every module has a pitch, a thickness and a number of cells that can be used to make or cluster
 * cells. */
td_code td_module_table_check_cells(const td_module_table *table, td_error *error);

/* Frees a table and its arrays. Accepts NULL. */
void td_module_table_free(td_module_table *table);

/* Returns the index in the table of the module with these ids, or -1 if there is none. */
int32_t td_module_find(const td_module_table *table, int32_t volume_id, int32_t layer_id, int32_t module_id);

/* Half the size of the rectangle around a module, which its cells tile: along u if `axis` is 0, or along v if
 * it is 1. */
double td_module_half_size(const td_sensor_module *module, int axis);

/* The number of a module's cells along u if `axis` is 0, or along v if it is 1. Its pitch must be above 0. */
int32_t td_module_cells(const td_sensor_module *module, int axis);

/* The index within `layer` of the first module whose centre is at or after `phi`, wrapping round at pi. The
 * layer must have a module. */
int32_t td_module_after_phi(const td_module_layer *layer, double phi);

/* Sets `point` to the global position of a place on a module. `across` and `along` run from -1 at one edge to
 * 1 at the other, along u and v. */
void td_module_point(const td_sensor_module *module, double across, double along, double point[3]);

/* A global point's local coordinate: along u, v or the normal, for an `axis` of 0, 1 or 2. */
double td_module_offset(const td_sensor_module *module, int axis, const double point[3]);
/* Whether a point in the module's plane is within its edges. */
bool td_module_covers(const td_sensor_module *module, const double point[3]);

#endif
