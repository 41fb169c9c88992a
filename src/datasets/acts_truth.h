/* The truth that ACTS writes beside its space points and measurements. */
#ifndef TD_SRC_DATASETS_ACTS_TRUTH_H
#define TD_SRC_DATASETS_ACTS_TRUTH_H

#include "src/datasets/labelled.h"
#include "src/io/event_file.h"

/* Where the simulated hits would be. False unless the file is named as ACTS names those two. */
bool td_find_acts_hits(const char *path, char simulated_path[PATH_MAX]);
/* Gives each of the event's hits the particle and the position of a simulated hit, and reads the particles.
 */
td_code td_read_acts_truth(td_event_file *file, const char *simulated_path, td_labelled_event *event,
                           td_error *error);

#endif
