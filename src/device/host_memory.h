/* How much of the host's memory this process may use. */
#ifndef TD_SRC_DEVICE_HOST_MEMORY_H
#define TD_SRC_DEVICE_HOST_MEMORY_H

#include <stddef.h>

/* The least of the host's memory, its cgroups' limits, and what `ulimit -v` and `ulimit -d` leave it. */
size_t td_host_memory(void);
/* The least limit on its cgroups, of either version, and on those above them; or SIZE_MAX. `root` goes before
 * every path. */
size_t td_cgroup_memory(const char *root);

#endif
