/* Reads the "dead_modules" of a detector file. */
#ifndef TD_SRC_DETECTOR_DEAD_FILE_H
#define TD_SRC_DETECTOR_DEAD_FILE_H

#include "src/detector/detector.h"

td_code td_read_dead_modules(json_t *list, td_detector *detector, td_error *error);

#endif
