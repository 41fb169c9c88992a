#include "server/telemetry/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#include "proto/clock.h"
#include "server/ticker.h"

/* The part of nvml.h that is used, so that building needs no toolkit. Each call gives 0 for success. */
typedef struct {
    unsigned gpu, memory; /* per cent */
} nvml_utilisation;

typedef struct {
    unsigned long long total, free, used;
} nvml_memory;

typedef struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*find)(const char *pci_bus_id, void **gpu);
    int (*uuid)(void *gpu, char *uuid, unsigned size);
    int (*utilisation)(void *gpu, nvml_utilisation *rates);
    int (*power)(void *gpu, unsigned *milliwatts);
    int (*power_limit)(void *gpu, unsigned *milliwatts);
    int (*energy)(void *gpu, unsigned long long *millijoules);
    int (*memory)(void *gpu, nvml_memory *bytes);
} nvml_calls;

typedef struct {
    void *handle;          /* NULL if NVML does not know it */
    double first_energy_j; /* NVML counts from the loading of the driver */
    td_gpu_reading reading;
} known_gpu;

struct td_nvml {
    nvml_calls calls;
    td_ticker ticker;
    pthread_mutex_t lock; /* guards the readings */
    size_t count;
    known_gpu gpus[];
};

static td_code load(nvml_calls *calls, td_error *error)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW); /* never closed: it may leave threads behind */
    if (!library)
        return td_fail(error, TD_NOT_FOUND, "%s", dlerror());
    const struct {
        const char *name;
        void *target;
    } symbols[] = {
        {"nvmlInit_v2", &calls->init},
        {"nvmlShutdown", &calls->shutdown},
        {"nvmlDeviceGetHandleByPciBusId_v2", &calls->find},
        {"nvmlDeviceGetUUID", &calls->uuid},
        {"nvmlDeviceGetUtilizationRates", &calls->utilisation},
        {"nvmlDeviceGetPowerUsage", &calls->power},
        {"nvmlDeviceGetEnforcedPowerLimit", &calls->power_limit},
        {"nvmlDeviceGetTotalEnergyConsumption", &calls->energy},
        {"nvmlDeviceGetMemoryInfo", &calls->memory},
    };
    for (size_t i = 0; i < TD_COUNT(symbols); i++) {
        void *symbol = dlsym(library, symbols[i].name);
        if (!symbol)
            return td_fail(error, TD_NOT_FOUND, "NVML has no %s", symbols[i].name);
        *(void **)symbols[i].target = symbol;
    }
    const int failure = calls->init();
    return failure ? td_fail(error, TD_UNAVAILABLE, "NVML did not start: error %d", failure) : TD_OK;
}

static void measure(const nvml_calls *calls, known_gpu *gpu, double figures[TD_GPU_FIGURES])
{
    nvml_utilisation rates;
    if (calls->utilisation(gpu->handle, &rates) == 0)
        figures[TD_GPU_UTILISATION] = rates.gpu / 100.0;
    unsigned milliwatts = 0;
    if (calls->power(gpu->handle, &milliwatts) == 0)
        figures[TD_GPU_POWER_W] = milliwatts / 1e3;
    if (calls->power_limit(gpu->handle, &milliwatts) == 0)
        figures[TD_GPU_POWER_LIMIT_W] = milliwatts / 1e3;
    unsigned long long millijoules = 0;
    if (calls->energy(gpu->handle, &millijoules) == 0) {
        gpu->first_energy_j = fmin(gpu->first_energy_j, (double)millijoules / 1e3);
        figures[TD_GPU_ENERGY_J] = (double)millijoules / 1e3 - gpu->first_energy_j;
    }
    nvml_memory bytes;
    if (calls->memory(gpu->handle, &bytes) == 0) {
        figures[TD_GPU_MEMORY_USED] = (double)bytes.used;
        figures[TD_GPU_MEMORY_TOTAL] = (double)bytes.total;
    }
}

static void measure_all(void *context)
{
    td_nvml *nvml = context;
    for (known_gpu *gpu = nvml->gpus; gpu < nvml->gpus + nvml->count; gpu++) {
        td_gpu_reading reading = gpu->reading;
        for (int i = 0; i < TD_GPU_FIGURES; i++)
            reading.figures[i] = NAN;
        if (gpu->handle)
            measure(&nvml->calls, gpu, reading.figures);
        pthread_mutex_lock(&nvml->lock);
        gpu->reading = reading;
        pthread_mutex_unlock(&nvml->lock);
    }
}

td_code td_nvml_open(const char *const *pci_bus_ids, size_t count, td_nvml **nvml, td_error *error)
{
    nvml_calls calls;
    TD_TRY(load(&calls, error));
    td_nvml *made = calloc(1, sizeof *made + count * sizeof *made->gpus);
    if (!made) {
        calls.shutdown();
        return td_fail_memory(error);
    }
    *made = (td_nvml){calls, {measure_all, made, TD_US_PER_S}, PTHREAD_MUTEX_INITIALIZER, count};
    for (size_t i = 0; i < count; i++) {
        known_gpu *gpu = &made->gpus[i];
        gpu->first_energy_j = INFINITY;
        if (!*pci_bus_ids[i] || calls.find(pci_bus_ids[i], &gpu->handle) != 0 ||
            calls.uuid(gpu->handle, gpu->reading.uuid, sizeof gpu->reading.uuid) != 0)
            gpu->handle = NULL;
    }
    measure_all(made);
    const td_code code = td_ticker_start(&made->ticker, error);
    if (code == TD_OK)
        *nvml = made;
    else
        td_nvml_close(made);
    return code;
}

void td_nvml_close(td_nvml *nvml)
{
    if (!nvml || !td_ticker_stop(&nvml->ticker))
        return;
    nvml->calls.shutdown();
    free(nvml);
}

td_gpu_reading td_nvml_read(td_nvml *nvml, size_t index)
{
    pthread_mutex_lock(&nvml->lock);
    const td_gpu_reading reading = nvml->gpus[index].reading;
    pthread_mutex_unlock(&nvml->lock);
    return reading;
}
