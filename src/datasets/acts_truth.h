/* Reads the truth that ACTS writes beside its space points and measurements. */
#ifndef TD_SRC_DATASETS_ACTS_TRUTH_H
#define TD_SRC_DATASETS_ACTS_TRUTH_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Sets `simulated_path` to where ACTS's simulated hits would be for the file at `path`. They need not exist.
 * Returns false unless `path` is named as ACTS names its space points or measurements. */
bool td_find_acts_hits(const char *path, char simulated_path[PATH_MAX]);

/* Gives each of the event's hits the particle and true position of its simulated hit, and reads the
 * particles. Fails if the files seem to be of different events, or cut short. What it adds is freed with the
 * event, even on failure. */
td_code td_read_acts_truth(td_event_file *file, const char *simulated_path, td_labelled_event *event,
                           td_error *error);

#endif
