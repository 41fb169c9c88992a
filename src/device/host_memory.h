/* How much of the host's memory this process may use. */
#ifndef TD_SRC_DEVICE_HOST_MEMORY_H
#define TD_SRC_DEVICE_HOST_MEMORY_H

#include <stddef.h>

/* In bytes, the least of the host's memory, the process's cgroup limits, and what `ulimit -v` and `ulimit -d`
 * leave. */
size_t td_host_memory(void);
/* The least memory limit, in bytes, of the process's cgroups and those above them, in either version of
 * cgroups; or SIZE_MAX. `root` goes before every path that it reads: "" for the real ones. */
size_t td_cgroup_memory(const char *root);

#endif
