/* Reads whole files, and finds the paths of related ones. */
#ifndef TD_SRC_IO_FILES_H
#define TD_SRC_IO_FILES_H

#include <jansson.h>
#include <limits.h>
#include <stddef.h>

#include "common/error.h"

/* Reads a whole file, and inflates it if it is gzipped. It must hold less than 1 GiB. The caller frees
 * `*bytes`, which has a NUL after its `*size` bytes. */
td_code td_file_read(const char *path, char **bytes, size_t *size, td_error *error);
/* Reads a file that holds a JSON object. The caller drops the reference. */
td_code td_file_read_json(const char *path, json_t **object, td_error *error);

/* Sets `joined` to FOLDER/PATH; or to PATH alone, if that is absolute or `folder` is NULL. Fails if it is too
 * long. */
td_code td_join_path(const char *folder, const char *path, char joined[PATH_MAX], td_error *error);
/* Given the path of EVENT-`from`.csv[.gz], sets `beside` to that of EVENT-`to`.csv, with or without .gz
 * according to which exists. Returns false if `path` is not so named. The file need not exist. */
bool td_path_beside(const char *path, const char *from, const char *to, char beside[PATH_MAX]);
/* If there is no file at `path`, but there is one with .gz added or removed, changes `path` to that. Returns
 * whether either exists. */
bool td_find_either_form(char path[PATH_MAX]);

#endif
