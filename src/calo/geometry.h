/* A calorimeter's cells and their neighbours, read from the files that a topo_clusters model names. */
#ifndef TD_SRC_CALO_GEOMETRY_H
#define TD_SRC_CALO_GEOMETRY_H

#include "kernels/calo/args.h"
#include "src/core/model.h"
#include "src/device/device.h"

/* Fills in a zeroed geometry from two CSV files, whose paths are relative to the model's folder: one of
 * cells, and one of pairs of neighbours. Call td_calo_geometry_release afterwards, even on failure. */
td_code td_calo_geometry_load(td_model *model, const char *cells, const char *neighbours,
                              td_calo_geometry *geometry, td_error *error);
void td_calo_geometry_release(td_calo_geometry *geometry);

/* Fills in `placed` as a copy of the geometry with its arrays on a device. Call td_calo_geometry_evict
 * afterwards, even on failure. */
td_code td_calo_geometry_place(const td_calo_geometry *geometry, td_device *device, td_calo_geometry *placed,
                               td_error *error);
void td_calo_geometry_evict(td_device *device, td_calo_geometry *placed);

#endif
