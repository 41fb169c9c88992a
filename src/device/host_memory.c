#include "src/device/host_memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/macros.h"

enum { LINE_BYTES = 2 * PATH_MAX };

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number after `key` at the start of a line. SIZE_MAX if there is none, as when a limit is "max". */
static size_t read_number(const char *folder, const char *name, const char *key)
{
    FILE *file = open_in(folder, name);
    size_t number = SIZE_MAX;
    for (char line[256]; file && number == SIZE_MAX && fgets(line, sizeof line, file);) {
        char *start = line + strlen(key), *end = start;
        const size_t found = strncmp(line, key, strlen(key)) == 0 ? strtoull(start, &end, 10) : 0;
        number = end > start ? found : SIZE_MAX;
    }
    if (file)
        fclose(file);
    return number;
}

/* The least limit in one cgroup's folder. memory.high counts, because a process beyond it is slowed to a
 * crawl. Version 1's memory.stat also covers the groups above the mount. */
static size_t limit_of_group(const char *folder)
{
    static const char *const sources[][2] = {{"memory.max", ""},
                                             {"memory.high", ""},
                                             {"memory.limit_in_bytes", ""},
                                             {"memory.stat", "hierarchical_memory_limit "}};
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < TD_COUNT(sources); i++) {
        const size_t limit = read_number(folder, sources[i][0], sources[i][1]);
        least = TD_MIN(least, limit);
    }
    return least;
}

static bool lists_memory(char *controllers)
{
    for (const char *name = NULL; (name = strsep(&controllers, ",\n"));)
        if (strcmp(name, "memory") == 0)
            return true;
    return false;
}

/* mountinfo writes a space or a backslash in a path as three octal digits. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        const bool is_escape = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = is_escape ? (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0')) : *from;
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return path;
}

/* The least limit of `group` and the groups above it, as far as the mount in one line of mountinfo shows
 * them. */
static size_t limit_in_mount(const char *root, char *line, const char *group, bool is_unified)
{
    char *fields[5] = {NULL}, *rest = strstr(line, " - ");
    for (size_t i = 0; i < TD_COUNT(fields); i++)
        fields[i] = strsep(&line, " ");
    if (!rest || !line)
        return SIZE_MAX;
    rest += strlen(" - ");
    const char *type = strsep(&rest, " ");
    strsep(&rest, " ");
    if (is_unified ? strcmp(type, "cgroup2") != 0 : strcmp(type, "cgroup") != 0 || !lists_memory(rest))
        return SIZE_MAX;

    /* A container is shown only its own part of the tree. */
    const char *top = unescape(fields[3]), *mount = unescape(fields[4]);
    const size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top);
    char folder[PATH_MAX];
    if (strncmp(group, top, hidden) != 0 || (group[hidden] && group[hidden] != '/') ||
        snprintf(folder, sizeof folder, "%s%s%s/", root, mount, group + hidden) >= PATH_MAX)
        return SIZE_MAX;
    size_t least = SIZE_MAX;
    for (char *slash = NULL; (slash = strrchr(folder + strlen(root) + strlen(mount), '/'));) {
        *slash = '\0';
        const size_t limit = limit_of_group(folder);
        least = TD_MIN(least, limit);
    }
    return least;
}

static size_t limit_in_hierarchy(const char *root, const char *group, bool is_unified)
{
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    size_t least = SIZE_MAX;
    for (char line[LINE_BYTES]; mounts && fgets(line, sizeof line, mounts);) {
        const size_t limit = limit_in_mount(root, line, group, is_unified);
        least = TD_MIN(least, limit);
    }
    if (mounts)
        fclose(mounts);
    return least;
}

size_t td_cgroup_memory(const char *root)
{
    FILE *groups = open_in(root, "proc/self/cgroup");
    size_t least = SIZE_MAX;
    for (char line[LINE_BYTES]; groups && fgets(line, sizeof line, groups);) {
        char *rest = line; /* NUMBER:CONTROLLERS:GROUP */
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const bool is_unified = rest && !*controllers;
        if (!rest || !(is_unified || lists_memory(controllers)))
            continue;
        const size_t limit = limit_in_hierarchy(root, strsep(&rest, "\n"), is_unified);
        least = TD_MIN(least, limit);
    }
    if (groups)
        fclose(groups);
    return least;
}

/* The bytes left under a resource limit. `used_key` names the usage in /proc/self/status. */
static size_t left_under(int resource, const char *used_key)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    const size_t used_kib = read_number("/proc/self", "status", used_key);
    const size_t used = used_kib == SIZE_MAX ? 0 : used_kib << 10;
    return limit.rlim_cur - TD_MIN(used, limit.rlim_cur);
}

size_t td_host_memory(void)
{
    const size_t limits[] = {td_cgroup_memory(""), left_under(RLIMIT_AS, "VmSize:"),
                             left_under(RLIMIT_DATA, "VmData:")};
    size_t least = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < TD_COUNT(limits); i++)
        least = TD_MIN(least, limits[i]);
    return TD_MAX(least, 1 << 20); /* a budget of 0 would mean no limit */
}
