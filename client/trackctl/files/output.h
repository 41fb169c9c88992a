/* Writes a file that appears whole or not at all: it is filled under a temporary name, and renamed at the
 * end. Only one may be open at a time, and only on the main thread. */
#ifndef TD_CLIENT_TRACKCTL_FILES_OUTPUT_H
#define TD_CLIENT_TRACKCTL_FILES_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "common/buffer.h"
#include "common/error.h"

/* An open output, which must not be moved. Only `stream` and `name` are for the caller. */
typedef struct {
    FILE *stream;     /* write to it without checking: output_commit reports any failure */
    const char *name; /* the path or "standard output", for messages */

    char target[PATH_MAX]; /* the final path; empty for a pipe or device, which is written in place */
    int descriptor;
    int failure; /* the errno of a write that failed, or 0 */
    bool compresses;
    td_buffer pending; /* text that is not yet compressed */
} output_file;

/* Starts a file, which is gzipped if `path` ends in .gz. A NULL path means standard output. The path is
 * borrowed until the output is committed or discarded. Fails if the file would replace a part of an event. */
td_code output_open(output_file *file, const char *path, td_error *error);
/* Appends a buffer's bytes. */
void output_write(output_file *file, const td_buffer *text);
/* Closes the file and gives it its name. If any write failed, it fails and leaves the path as it was. */
td_code output_commit(output_file *file, td_error *error);
/* Closes the file and leaves the path as it was. It does nothing to a zeroed or committed output. */
void output_discard(output_file *file);

/* Writes a whole file of exactly these bytes. Unlike output_open, it never compresses, and may replace a part
 * of an event. Fails if `content` is marked as failed. */
td_code output_save(const char *path, const td_buffer *content, td_error *error);

/* Records that `path` could not be written, for the reason in `errno`, and returns the code. */
td_code fail_to_write(const char *path, td_error *error);

#endif
