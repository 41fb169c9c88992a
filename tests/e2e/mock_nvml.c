/* Stands in for libnvidia-ml.so.1. Energy comes from the file that
 * MOCK_NVML_ENERGY names, in millijoules. The second GPU that is asked for gives no power or energy. */
#include <stdio.h>
#include <stdlib.h>

enum { NOT_SUPPORTED = 3 };

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* they are in NVIDIA's nvml.h */

static struct mock_gpu {
    unsigned number;
    const char *bus;
} gpus[64];
static unsigned found;

int nvmlInit_v2(void)
{
    return getenv("MOCK_NVML_ENERGY") ? 0 : NOT_SUPPORTED;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, struct mock_gpu **gpu)
{
    gpus[found] = (struct mock_gpu){found, bus};
    *gpu = &gpus[found++];
    return 0;
}

int nvmlDeviceGetUUID(const struct mock_gpu *gpu, char *uuid, unsigned size)
{
    snprintf(uuid, size, "GPU-%s", gpu->bus);
    return 0;
}

int nvmlDeviceGetUtilizationRates(const struct mock_gpu *gpu, unsigned rates[2])
{
    rates[0] = 75 + gpu->number;
    rates[1] = 10;
    return 0;
}

int nvmlDeviceGetPowerUsage(const struct mock_gpu *gpu, unsigned *milliwatts)
{
    *milliwatts = 212500;
    return gpu->number == 1 ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetEnforcedPowerLimit(const struct mock_gpu *gpu, unsigned *milliwatts)
{
    *milliwatts = 400000;
    return gpu->number == 1 ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetTotalEnergyConsumption(const struct mock_gpu *gpu, unsigned long long *millijoules)
{
    char text[32] = "";
    FILE *file = gpu->number == 1 ? NULL : fopen(getenv("MOCK_NVML_ENERGY"), "re");
    if (!file)
        return NOT_SUPPORTED;
    *millijoules = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return 0;
}

int nvmlDeviceGetMemoryInfo(const struct mock_gpu *gpu, unsigned long long total_free_used[3])
{
    total_free_used[0] = 80ULL << 30;
    total_free_used[2] = (1ULL + gpu->number) << 30;
    total_free_used[1] = total_free_used[0] - total_free_used[2];
    return 0;
}
