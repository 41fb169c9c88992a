/* A calorimeter's files: an event's energies, and the model folder that holds its geometry. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_CALORIMETER_FILES_H
#define TD_CLIENT_TRACKCTL_FORMATS_CALORIMETER_FILES_H

#include "client/trackctl/formats/text.h"
#include "src/io/event_file.h"
#include "src/simulation/calorimeter.h"

/* Writes FOLDER/topo_clusters. */
td_code write_calorimeter_model(const td_calorimeter *calorimeter, const char *folder, bool force,
                                td_error *error);
void write_energies(text_buffer *text, const float *energy, int32_t count);

#endif
