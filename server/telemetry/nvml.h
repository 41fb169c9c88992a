/* The GPUs' load, power and memory, from NVIDIA's management library (NVML). The library comes with the
 * driver, so it is opened at run time. */
#ifndef TD_SERVER_TELEMETRY_NVML_H
#define TD_SERVER_TELEMETRY_NVML_H

#include <stddef.h>

#include "common/error.h"

typedef enum {
    TD_GPU_UTILISATION, /* the share of time in which a kernel ran, from 0 to 1 */
    TD_GPU_POWER_W,
    TD_GPU_POWER_LIMIT_W,
    TD_GPU_ENERGY_J,     /* used since td_nvml_open */
    TD_GPU_MEMORY_USED,  /* bytes, held by all processes */
    TD_GPU_MEMORY_TOTAL, /* bytes */
    TD_GPU_FIGURES,
} td_gpu_figure;

typedef struct {
    char uuid[96];
    double figures[TD_GPU_FIGURES]; /* by td_gpu_figure; NaN for those that the GPU does not give */
} td_gpu_reading;

typedef struct td_nvml td_nvml;

/* Starts a thread that reads the GPUs every second. Requests never call NVML themselves, since it can block
 * for long on a failing GPU. An id that NVML does not know, such as the CPU's empty one, gets no figures. */
td_code td_nvml_open(const char *const *pci_bus_ids, size_t count, td_nvml **nvml, td_error *error);
/* Stops the thread and frees the readings. Accepts NULL. */
void td_nvml_close(td_nvml *nvml);
/* Returns the latest reading of the GPU at `index` among the ids given at opening. Any thread may call it. */
td_gpu_reading td_nvml_read(td_nvml *nvml, size_t index);

#endif
