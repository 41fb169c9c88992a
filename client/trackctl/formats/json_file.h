/* Writes settings, such as a detector file or a model.json, as JSON that is laid out for people to edit. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_JSON_FILE_H
#define TD_CLIENT_TRACKCTL_FORMATS_JSON_FILE_H

#include <jansson.h>

#include "common/error.h"

/* Writes `value` to FOLDER/NAME, and drops the reference to it. A NULL value is reported as a lack of memory,
 * so the result of json_pack can be passed unchecked. */
td_code write_json(const char *folder, const char *name, json_t *value, td_error *error);

#endif
