/* Finds the files that were installed with trackd. */
#ifndef TD_COMMON_INSTALLED_H
#define TD_COMMON_INSTALLED_H

#include <limits.h>

typedef struct {
    char text[PATH_MAX];
} td_path;

/* Returns where a path that was compiled in, such as TD_DATA_DIR, is now. It differs only in a shared library
 * whose whole prefix has been moved since it was installed. */
td_path td_installed_path(const char *configured);

#endif
