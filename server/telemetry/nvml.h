/* What NVIDIA's management library says about the GPUs. It comes with the driver, and is opened at run time.
 */
#ifndef TD_SERVER_TELEMETRY_NVML_H
#define TD_SERVER_TELEMETRY_NVML_H

#include <stddef.h>

#include "common/error.h"

typedef enum {
    TD_GPU_UTILISATION, /* from 0 to 1 */
    TD_GPU_POWER_W,
    TD_GPU_POWER_LIMIT_W,
    TD_GPU_ENERGY_J, /* since td_nvml_open */
    TD_GPU_MEMORY_USED,
    TD_GPU_MEMORY_TOTAL,
    TD_GPU_FIGURES,
} td_gpu_figure;

typedef struct {
    char uuid[96];
    double figures[TD_GPU_FIGURES]; /* NaN for those that the GPU does not give */
} td_gpu_reading;

typedef struct td_nvml td_nvml;

/* Starts a thread that reads the GPUs every second, since a call to a sick one can block for long. An id that
 * NVML does not know, such as the CPU's empty one, gets no figures. */
td_code td_nvml_open(const char *const *pci_bus_ids, size_t count, td_nvml **nvml, td_error *error);
/* Accepts NULL. */
void td_nvml_close(td_nvml *nvml);
/* The latest reading of a GPU, by its place among the ids. Any thread may call it. */
td_gpu_reading td_nvml_read(td_nvml *nvml, size_t index);

#endif
