#ifndef TD_SRC_IO_FILES_H
#define TD_SRC_IO_FILES_H

#include <jansson.h>
#include <limits.h>
#include <stddef.h>

#include "common/error.h"

/* Reads a whole file, plain or gzipped. The caller frees `*bytes`, which has a NUL after its `*size` bytes.
 */
td_code td_file_read(const char *path, char **bytes, size_t *size, td_error *error);
/* Reads a file that holds a JSON object. The caller drops the reference. */
td_code td_file_read_json(const char *path, json_t **object, td_error *error);

/* FOLDER/PATH; or PATH, if it is absolute or `folder` is NULL. */
td_code td_join_path(const char *folder, const char *path, char joined[PATH_MAX], td_error *error);

#endif
