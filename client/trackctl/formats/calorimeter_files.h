/* A calorimeter's files: an event's energies, and the model folder that holds its geometry. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_CALORIMETER_FILES_H
#define TD_CLIENT_TRACKCTL_FORMATS_CALORIMETER_FILES_H

#include "common/buffer.h"
#include "src/io/event_file.h"
#include "src/simulation/calorimeter.h"

/* Writes the model folder FOLDER/topo_clusters for a calorimeter. Unless `force`, it fails if any of that
 * model's files exists. */
td_code write_calorimeter_model(const td_calorimeter *calorimeter, const char *folder, bool force,
                                td_error *error);
/* Appends an event's CSV file to `text`: a row for each of `count` cells, with its energy in GeV. */
void write_energies(td_buffer *text, const float *energy, int32_t count);

#endif
