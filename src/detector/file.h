/* Reads detector files. docs/reference/detectors.md has their format. */
#ifndef TD_SRC_DETECTOR_FILE_H
#define TD_SRC_DETECTOR_FILE_H

#include <limits.h>

#include "src/detector/detector.h"

#define TD_DEFAULT_DETECTORS TD_DATA_DIR "/detectors"

/* `path` is the file that `object` came from. If it is NULL, the object may name no other file. */
td_code td_detector_parse(json_t *object, const char *path, td_detector **detector, td_error *error);
/* A name with no slash or dot, such as "trackml", is an installed detector, whose path is put in `installed`.
 */
const char *td_detector_path(const char *path_or_name, char installed[PATH_MAX]);
td_code td_detector_load(const char *path_or_name, td_detector **detector, td_error *error);

#endif
