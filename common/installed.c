#include "common/installed.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What follows the configured prefix in a path; NULL if the path is elsewhere. */
static const char *within_prefix(const char *configured)
{
    return strncmp(configured, TD_PREFIX "/", sizeof TD_PREFIX) == 0 ? configured + strlen(TD_PREFIX) : NULL;
}

/* The prefix that this code's file lies in, if that is in a folder like the configured one for libraries. */
static char moved_prefix[PATH_MAX];

/* When the library is loaded, since its name may be relative to a working folder that the program then
 * leaves. */
__attribute__((constructor)) static void find_prefix(void)
{
    const char *libraries = within_prefix(TD_LIB_DIR);
    char folder[PATH_MAX];
    Dl_info own;
    if (!libraries || !dladdr(moved_prefix, &own) || !realpath(own.dli_fname, folder))
        return;
    *strrchr(folder, '/') = '\0';
    const size_t length = strlen(folder), tail = strlen(libraries);
    if (length > tail && strcmp(folder + length - tail, libraries) == 0)
        memcpy(moved_prefix, folder, length - tail);
}

td_path td_installed_path(const char *configured)
{
    const char *inner = moved_prefix[0] ? within_prefix(configured) : NULL;
    td_path path;
    if (!inner || snprintf(path.text, sizeof path.text, "%s%s", moved_prefix, inner) >= PATH_MAX)
        snprintf(path.text, sizeof path.text, "%s", configured);
    return path;
}
