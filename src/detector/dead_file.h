/* Reads the "dead_modules" of a detector file. */
#ifndef TD_SRC_DETECTOR_DEAD_FILE_H
#define TD_SRC_DETECTOR_DEAD_FILE_H

#include "src/detector/detector.h"

/* Sets a detector's dead patches from `list`, which may be NULL. Its layers must be indexed already, and its
 * `module_table` set if the file names one. td_detector_free frees the patches, even after a failure. */
td_code td_read_dead_modules(json_t *list, td_detector *detector, td_error *error);

#endif
