/* Finds the files that were installed with trackd. */
#ifndef TD_COMMON_INSTALLED_H
#define TD_COMMON_INSTALLED_H

#include <limits.h>

typedef struct {
    char text[PATH_MAX];
} td_path;

/* Where a path that was configured, such as TD_DATA_DIR, is now. It has moved if this code is in the shared
 * library, and the whole prefix was moved with that. */
td_path td_installed_path(const char *configured);

#endif
