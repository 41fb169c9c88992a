/* A name must not promise another format than the one that is written. */
#ifndef TD_CLIENT_TRACKCTL_SUFFIXES_H
#define TD_CLIENT_TRACKCTL_SUFFIXES_H

#include "common/error.h"

/* Fails if the name ends in the suffix of a known format, perhaps with .gz after it, that is not `own`: such
 * as
 * ".csv", or NULL for a new folder. Other suffixes, and none, are the user's affair. `path` may be NULL. */
td_code check_suffix(const char *path, const char *own, td_error *error);

#endif
