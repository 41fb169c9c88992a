/* Keeps the files of different runs from being mixed in one output folder. A series is the set of files that
 * one command writes there, such as one model's results. docs/reference/trackctl.md gives the rules. */
#ifndef TD_CLIENT_TRACKCTL_FILES_FOLDER_H
#define TD_CLIENT_TRACKCTL_FILES_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* Hashes of what decides the content of a series. A run may add files to a series that has the same
 * `settings`. To replace only some of its files, it must have the same `source` too. */
typedef struct {
    uint64_t settings, source;
} series_origin;

/* What a run would do to a file that is in the folder already. */
typedef enum {
    NOT_OF_SERIES, /* it is unrelated, and does not matter */
    WRITTEN_AGAIN, /* it is of the series, and this run replaces it */
    LEFT_AS_IT_IS, /* it is of the series, and this run does not touch it */
    IN_THE_WAY     /* it is not replaced, yet would pass for a part of what this run writes */
} file_fate;

/* The series that a run is about to write. */
typedef struct {
    const char *name; /* tells it from other series in the same folder */
    series_origin origin;
    const void *context; /* is passed to `fate` */
    file_fate (*fate)(const void *context, const char *file_name);
    bool may_share;       /* another run of the same origin may write there at the same time */
    bool trusts_unmarked; /* the run may add to files whose origin the folder does not record */
} file_series;

/* Makes a folder and its parents, unless they exist. */
td_code make_folder(const char *path, td_error *error);
/* Makes a folder, checks that the series may be written there, and locks other runs out until this process
 * ends. The origin is recorded in an extended attribute of the folder. With a NULL series, it fails only if
 * another run holds the lock. */
td_code claim_folder(const char *path, const file_series *series, td_error *error);
/* Calls claim_folder for a series with one file, named EVENT and then `ending`, for each of `files`. The
 * series' source is the folder of the first of them. */
td_code claim_result_folder(const char *path, const char *ending, uint64_t settings, char *const *files,
                            int file_count, td_error *error);

/* Returns `hash` with more bytes mixed in, for building a series_origin. Start from 0. */
uint64_t hash_more(uint64_t hash, const void *bytes, size_t size);

#endif
