#ifndef TD_CLIENT_TRACKCTL_FORMATS_JSON_FILE_H
#define TD_CLIENT_TRACKCTL_FORMATS_JSON_FILE_H

#include <jansson.h>

#include "common/error.h"

/* Writes FOLDER/NAME, laid out for people. Takes the reference; NULL stands for a lack of memory. */
td_code write_json(const char *folder, const char *name, json_t *value, td_error *error);

#endif
