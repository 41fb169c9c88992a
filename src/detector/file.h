/* Reads detector files. docs/reference/detectors.md has their format. */
#ifndef TD_SRC_DETECTOR_FILE_H
#define TD_SRC_DETECTOR_FILE_H

#include <limits.h>

#include "src/detector/detector.h"

#define TD_DEFAULT_DETECTORS TD_DATA_DIR "/detectors"

/* Makes a detector from a detector file's JSON. `path` is the file that `object` came from, to which its
 * "module_table" is relative. If `path` is NULL, it may not have one. The caller frees `*detector` with
 * td_detector_free. On failure it is NULL. */
td_code td_detector_parse(json_t *object, const char *path, td_detector **detector, td_error *error);

/* Returns the path of a detector's file. A name with no slash or dot, such as "trackml", means an installed
 * detector, whose path is written to `installed`. Anything else is returned as it is. */
const char *td_detector_path(const char *path_or_name, char installed[PATH_MAX]);

/* Reads a detector from a file, or an installed one by its name. The caller frees `*detector` with
 * td_detector_free. On failure it is NULL. */
td_code td_detector_load(const char *path_or_name, td_detector **detector, td_error *error);

#endif
