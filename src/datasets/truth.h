/* Reads an event's hits together with the truth in the files beside them. */
#ifndef TD_SRC_DATASETS_TRUTH_H
#define TD_SRC_DATASETS_TRUTH_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Reads the hits of a file's current event, and their truth: from TrackML's EVENT-truth and EVENT-particles
 * files, or from ACTS's simulated hits and particles. Fails if those are missing or do not fit the hits. The
 * caller frees `event` with td_labelled_event_free. On failure it is zeroed. */
td_code td_read_current_labelled_event(td_event_file *file, td_labelled_event *event, td_error *error);

/* Adds whatever truth there is to hits that td_read_current_hits has read. Without whole truth, an
 * EVENT-labels file gives partial truth. With neither, it succeeds and `particle_id` stays NULL. The caller
 * still frees the event after a failure. */
td_code td_read_current_truth(td_event_file *file, td_labelled_event *event, td_error *error);

/* Opens a file, reads it with td_read_current_labelled_event, and closes it. Fails if it holds several
 * events. */
td_code td_read_labelled_event(const char *hits_path, td_labelled_event *event, td_error *error);

#endif
