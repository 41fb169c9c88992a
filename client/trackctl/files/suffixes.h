/* Refuses an output's name that promises another format than the one that is written, such as tracks.root for
 * a CSV file. */
#ifndef TD_CLIENT_TRACKCTL_FILES_SUFFIXES_H
#define TD_CLIENT_TRACKCTL_FILES_SUFFIXES_H

#include "common/error.h"

/* Fails if `path` ends in the suffix of a known format other than `own`, perhaps followed by .gz. `own` is
 * the suffix of what is written, such as ".csv", or NULL for a folder. An unknown suffix passes, and so do no
 * suffix and a NULL path. */
td_code check_suffix(const char *path, const char *own, td_error *error);

#endif
