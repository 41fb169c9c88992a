/* Reads an event's hits, from TrackML's CSV or ACTS's space points or measurements, and their truth. */
#ifndef TD_SRC_DATASETS_READ_H
#define TD_SRC_DATASETS_READ_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Reads the hits of the event in hand and their ids, and the further columns that `more` names, if it is not
 * NULL. The caller releases that, and frees `event`, which is zeroed on failure. */
td_code td_take_hits(td_event_file *file, td_labelled_event *event, td_table *more, td_error *error);
/* Likewise, with the EVENT-truth and EVENT-particles files beside them; or with ACTS's simulated hits and
 * particles. Particles come without their hit counts, and with a charge of 0 if the file has no column q. */
td_code td_take_labelled_event(td_event_file *file, td_labelled_event *event, td_error *error);
/* Adds to an event's hits whatever truth is beside them: as above, or partial truth from an EVENT-labels
 * file. If there is none, `particle_id` stays NULL. */
td_code td_take_any_truth(td_event_file *file, td_labelled_event *event, td_error *error);

/* The same, for a file that must hold one event. */
td_code td_read_hits_and_columns(const char *path, td_labelled_event *event, td_table *more, td_error *error);
td_code td_read_hits(const char *path, td_labelled_event *event, td_error *error);
td_code td_read_labelled_event(const char *hits_path, td_labelled_event *event, td_error *error);

#endif
