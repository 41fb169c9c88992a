/* A detector in the form that the Kalman filter's kernels read: its surfaces, field and dead modules, on a
 * device. */
#ifndef TD_SRC_FIT_GEOMETRY_H
#define TD_SRC_FIT_GEOMETRY_H

#include "kernels/fit/args.h"
#include "src/detector/detector.h"
#include "src/detector/species.h"
#include "src/device/device.h"

typedef struct {
    td_fit_geometry geometry; /* for kernels; it points at the arrays below */
    /* Device memory, which this owns. */
    void *surfaces, *field, *layer_index, *field_map, *dead_patches, *first_dead, *strip_rings;
} td_placed_geometry;

/* Fills in a zeroed `placed`. Call td_fit_geometry_evict afterwards, even on failure. */
td_code td_fit_geometry_place(const td_detector *detector, td_species particle, td_device *device,
                              td_placed_geometry *placed, td_error *error);
void td_fit_geometry_evict(td_device *device, td_placed_geometry *placed);

#endif
