/* Reads an event's hits together with the truth in the files beside them. */
#ifndef TD_SRC_DATASETS_TRUTH_H
#define TD_SRC_DATASETS_TRUTH_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Likewise, with the EVENT-truth and EVENT-particles files beside them; or with ACTS's simulated hits and
 * particles. Particles come without their hit counts, and with a charge of 0 if the file has no column q. */
td_code td_read_current_labelled_event(td_event_file *file, td_labelled_event *event, td_error *error);
/* Adds to an event's hits whatever truth is beside them: as above, or partial truth from an EVENT-labels
 * file. If there is none, `particle_id` stays NULL. */
td_code td_read_current_truth(td_event_file *file, td_labelled_event *event, td_error *error);

td_code td_read_labelled_event(const char *hits_path, td_labelled_event *event, td_error *error);

#endif
