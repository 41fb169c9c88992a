/* Lists a calorimeter's cells, and which of them are neighbours. */
#include "src/simulation/calorimeter.h"

#include <math.h>

static double eta_at(const td_calo_region *region, double row)
{
    return region->min_eta + (region->max_eta - region->min_eta) * row / region->eta_cells;
}

void td_calorimeter_visit_cells(const td_calorimeter *calorimeter, td_calo_cell_visitor *visit, void *context)
{
    for (const td_calo_layer *layer = calorimeter->layers;
         layer < calorimeter->layers + calorimeter->layer_count; layer++)
        for (const td_calo_region *region = layer->regions; region < layer->regions + layer->region_count;
             region++)
            for (int i = 0; i < region->eta_cells * region->phi_cells; i++) {
                const int row = i / region->phi_cells, column = i % region->phi_cells;
                visit(context, region->first_cell + i, eta_at(region, row + 0.5),
                      2 * M_PI * (column + 0.5) / region->phi_cells - M_PI, region->noise);
            }
}

typedef struct {
    td_calo_pair_visitor *visit;
    void *context;
    /* In cells: how far a cell is widened before it is compared. Just above 0 pairs cells that touch, and
     * just below 0 only those that overlap. */
    double margin;
} pairing;

/* Visits the pairs between one row of eta in `own` and the cells of `other` that have higher ids. */
static void pair_row(const pairing *pairs, const td_calo_region *own, int row, const td_calo_region *other)
{
    const double rows_per_eta = other->eta_cells / (other->max_eta - other->min_eta);
    const double low = (eta_at(own, row) - other->min_eta) * rows_per_eta - pairs->margin;
    const double high = (eta_at(own, row + 1) - other->min_eta) * rows_per_eta + pairs->margin;
    const int first_row = (int)fmax(floor(low), 0), last_row = (int)fmin(floor(high), other->eta_cells - 1);
    const double ratio = (double)other->phi_cells / own->phi_cells;
    for (int column = 0; first_row <= last_row && column < own->phi_cells; column++) {
        const int32_t cell = own->first_cell + row * own->phi_cells + column;
        const int first = (int)floor(column * ratio - pairs->margin),
                  last = (int)floor((column + 1) * ratio + pairs->margin);
        for (int their_row = first_row; their_row <= last_row; their_row++)
            for (int at = first; at <= last; at++) {
                const int32_t theirs = other->first_cell + their_row * other->phi_cells +
                                       (at + other->phi_cells) % other->phi_cells;
                if (theirs > cell)
                    pairs->visit(pairs->context, cell, theirs);
            }
    }
}

static void pair_layers(const pairing *pairs, const td_calo_layer *a, const td_calo_layer *b)
{
    for (const td_calo_region *own = a->regions; own < a->regions + a->region_count; own++)
        for (const td_calo_region *other = b->regions; other < b->regions + b->region_count; other++)
            for (int row = 0; row < own->eta_cells; row++)
                pair_row(pairs, own, row, other);
}

void td_calorimeter_visit_pairs(const td_calorimeter *calorimeter, td_calo_pair_visitor *visit, void *context)
{
    const double rounding = 1e-6;
    for (int i = 0; i < calorimeter->layer_count; i++) {
        const td_calo_layer *layer = &calorimeter->layers[i];
        pair_layers(&(pairing){visit, context, rounding}, layer, layer);
        if (i + 1 < calorimeter->layer_count)
            pair_layers(&(pairing){visit, context, -rounding}, layer, layer + 1);
    }
}
