/* A file that appears whole or not at all. Only one may be open at a time. */
#ifndef TD_CLIENT_TRACKCTL_OUTPUT_H
#define TD_CLIENT_TRACKCTL_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <zlib.h>

#include "client/trackctl/formats/text.h"
#include "common/error.h"

typedef struct {
    gzFile stream; /* compresses if the name ends in .gz. A failure to write is reported on closing */
    const char *name;
    char target[PATH_MAX]; /* empty for a pipe or device, which is written in place */
} output_file;

/* A NULL `path` means standard output. The path is borrowed. It refuses to replace an event's file. */
td_code output_open(output_file *file, const char *path, td_error *error);
void output_write(output_file *file, const text_buffer *text);
td_code output_commit(output_file *file, td_error *error);
/* Leaves whatever was at the path before. Accepts a zeroed or committed output. */
void output_discard(output_file *file);

/* Writes a whole file, of just these bytes whatever its name and whatever was there. */
td_code output_save(const char *path, const text_buffer *content, td_error *error);

/* Records the failure in `errno`. */
td_code fail_to_write(const char *path, td_error *error);
bool has_suffix(const char *text, const char *suffix);

#endif
