/* Reads the magnetic field of a detector file, in either of its two forms. */
#ifndef TD_SRC_DETECTOR_FIELD_FILE_H
#define TD_SRC_DETECTOR_FIELD_FILE_H

#include "src/detector/detector.h"

/* Reads "field": a list of pairs of |z| in mm and the field in tesla. */
td_code td_read_field_points(json_t *points, td_detector *detector, td_error *error);

/* Reads "field_map": the field on an even grid in r and z. td_detector_free frees the grid, even after a
 * failure. */
td_code td_read_field_map(json_t *object, td_detector *detector, td_error *error);

#endif
