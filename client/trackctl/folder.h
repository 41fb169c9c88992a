/* A folder that a command fills with a series of files, which must not be mixed with another run's. */
#ifndef TD_CLIENT_TRACKCTL_FOLDER_H
#define TD_CLIENT_TRACKCTL_FOLDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* Hashes of what decides a series. A run may add to one that has its `settings`. To replace a part of one, it
 * must have the same `source` too. */
typedef struct {
    uint64_t settings, source;
} series_origin;

typedef enum {
    NOT_OF_SERIES,
    WRITTEN_AGAIN,
    LEFT_AS_IT_IS,
    IN_THE_WAY /* it would pass for a part of what this run writes */
} file_fate;

typedef struct {
    const char *name; /* one folder may hold several series */
    series_origin origin;
    const void *context;
    file_fate (*fate)(const void *context, const char *file_name);
    bool may_share;       /* with a run of the same origin that is at work */
    bool trusts_unmarked; /* it may add to a series of unknown origin */
} file_series;

/* Makes a folder and its parents. */
td_code make_folder(const char *path, td_error *error);
/* Makes it, and keeps other runs out until this process ends. It marks the folder with the series' origin, in
 * an extended attribute. With no series, it fails only if another run is at work there. */
td_code claim_folder(const char *path, const file_series *series, td_error *error);

/* Adds to a hash of `series_origin`. */
uint64_t hash_more(uint64_t hash, const void *bytes, size_t size);

/* The series with a file EVENT`ending` for each of `files`. Its source is the folder of the first. */
td_code claim_result_folder(const char *path, const char *ending, uint64_t settings, char *const *files,
                            int file_count, td_error *error);

#endif
