/* A simulated calorimeter: layers of cells that are rectangles in eta and phi. docs/reference/calorimeter.md
 * describes its file. */
#ifndef TD_SRC_SIMULATION_CALORIMETER_H
#define TD_SRC_SIMULATION_CALORIMETER_H

#include <jansson.h>

#include "src/simulation/settings.h"

enum { TD_MAX_CALO_LAYERS = 16, TD_MAX_CALO_REGIONS = 8 };
enum { TD_PHOTON, TD_HADRON, TD_SHOWER_TYPES };

/* Its cells are numbered round phi from -pi, then up in eta. */
typedef struct {
    double min_eta, max_eta;
    int eta_cells, phi_cells;
    float noise; /* GeV */
    int32_t first_cell;
} td_calo_region;

typedef struct {
    double shares[TD_SHOWER_TYPES];                  /* of a shower's energy; each sort's add up to 1 */
    double widths[TD_SHOWER_TYPES];                  /* the mean distance from its axis, in eta and phi */
    td_calo_region regions[2 * TD_MAX_CALO_REGIONS]; /* by rising eta, with no gaps */
    int region_count;
} td_calo_layer;

/* It owns nothing. */
typedef struct {
    td_calo_layer layers[TD_MAX_CALO_LAYERS]; /* from the inside out */
    int layer_count;
    int32_t cell_count;
    double showers, mean_et; /* of each collision, and each of its showers */
    double jets, jet_et;     /* likewise, of each event */
} td_calorimeter;

/* A name with no slash or dot is that of an installed calorimeter. */
td_code td_calorimeter_load(const char *path_or_name, td_calorimeter *calorimeter, td_error *error);

typedef void td_calo_cell_visitor(void *context, int32_t cell, double eta, double phi, float noise);
typedef void td_calo_pair_visitor(void *context, int32_t cell, int32_t higher_cell);

/* In order of id. */
void td_calorimeter_visit_cells(const td_calorimeter *calorimeter, td_calo_cell_visitor *visit,
                                void *context);
/* Each pair once: cells of a layer that touch, even at a corner, and cells of adjacent layers that overlap.
 */
void td_calorimeter_visit_pairs(const td_calorimeter *calorimeter, td_calo_pair_visitor *visit,
                                void *context);

/* Fills `energy` for each cell. Of the effects, only TD_NOISE counts. */
void td_simulate_showers(const td_calorimeter *calorimeter, const td_simulation *simulation, int pileup,
                         float *energy);

#endif
