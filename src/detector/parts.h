/* The readers of a detector file's larger sections. td_detector_free releases what they leave. */
#ifndef TD_SRC_DETECTOR_PARTS_H
#define TD_SRC_DETECTOR_PARTS_H

#include "src/detector/detector.h"

enum { TD_MAX_LENGTH = 100000 }; /* mm */

td_code td_read_field_points(json_t *points, td_detector *detector, td_error *error);
td_code td_read_field_map(json_t *object, td_detector *detector, td_error *error);
/* The layers must be indexed, and `module_table` set if the file has one. */
td_code td_read_dead_modules(json_t *list, td_detector *detector, td_error *error);

#endif
