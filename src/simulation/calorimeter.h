/* A simulated calorimeter: layers of cells that are rectangles in eta and phi. docs/reference/calorimeter.md
 * describes its file. */
#ifndef TD_SRC_SIMULATION_CALORIMETER_H
#define TD_SRC_SIMULATION_CALORIMETER_H

#include <jansson.h>

#include "src/simulation/settings.h"

enum { TD_MAX_CALO_LAYERS = 16, TD_MAX_CALO_REGIONS = 8 };

/* The types of shower. */
enum { TD_PHOTON, TD_HADRON, TD_SHOWER_TYPES };

/* A band of eta in one layer, evenly divided into cells. They are numbered round phi from -pi, then up in
 * eta. */
typedef struct {
    double min_eta, max_eta;
    int eta_cells, phi_cells;
    float noise;        /* the standard deviation of a cell's noise, in GeV */
    int32_t first_cell; /* the id of its first cell, counting through the whole calorimeter */
} td_calo_region;

typedef struct {
    double shares[TD_SHOWER_TYPES]; /* the part of a shower's energy that this layer takes, by type */
    double widths[TD_SHOWER_TYPES]; /* the mean distance of that energy from the axis, in eta and phi */
    td_calo_region regions[2 * TD_MAX_CALO_REGIONS]; /* by rising eta, with no gaps */
    int region_count;
} td_calo_layer;

/* A calorimeter and its events. It has no pointers, so it needs no freeing. */
typedef struct {
    td_calo_layer layers[TD_MAX_CALO_LAYERS]; /* from the inside out */
    int layer_count;
    int32_t cell_count;
    double showers, mean_et; /* the mean number of showers from a collision, and their mean ET in GeV */
    double jets, jet_et;     /* the mean number of jets in an event, and their mean ET in GeV */
} td_calorimeter;

/* Reads a calorimeter file. A name with no slash or dot means an installed one. */
td_code td_calorimeter_load(const char *path_or_name, td_calorimeter *calorimeter, td_error *error);

typedef void td_calo_cell_visitor(void *context, int32_t cell, double eta, double phi, float noise);
typedef void td_calo_pair_visitor(void *context, int32_t cell, int32_t higher_cell);

/* Calls `visit` for each cell, in order of id, with its centre and its noise. */
void td_calorimeter_visit_cells(const td_calorimeter *calorimeter, td_calo_cell_visitor *visit,
                                void *context);

/* Calls `visit` once for each pair of neighbours. Those are cells of one layer that touch, even at a corner,
 * and cells of adjacent layers that overlap. */
void td_calorimeter_visit_pairs(const td_calorimeter *calorimeter, td_calo_pair_visitor *visit,
                                void *context);

/* Simulates one event, and writes each cell's energy in GeV to `energy`, which has room for `cell_count`.
 * `pileup` may be TD_USUAL_PILEUP. Of the simulation's effects, only TD_NOISE matters here. */
void td_simulate_showers(const td_calorimeter *calorimeter, const td_simulation *simulation, int pileup,
                         float *energy);

#endif
