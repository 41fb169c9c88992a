/* Reads the magnetic field of a detector file, in either of its two forms. */
#ifndef TD_SRC_DETECTOR_FIELD_FILE_H
#define TD_SRC_DETECTOR_FIELD_FILE_H

#include "src/detector/detector.h"

td_code td_read_field_points(json_t *points, td_detector *detector, td_error *error);
td_code td_read_field_map(json_t *object, td_detector *detector, td_error *error);

#endif
