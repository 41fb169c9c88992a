/* Stands in for the CUDA module. Each letter of MOCK_GPUS is a GPU that is really the CPU: 'g' works, and 'b'
 * fails its start-up event. */
#include "config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/device/cpu.h"

static const char *letters(void)
{
    const char *text = getenv("MOCK_GPUS");
    return text ? text : "";
}

static td_code count_gpus(int *count, td_error *error)
{
    (void)error;
    *count = (int)strlen(letters());
    return TD_OK;
}

static td_code refuse_lane(td_device *device, td_lane **lane, td_error *error)
{
    (void)device, (void)lane;
    return td_fail(error, TD_INTERNAL, "this GPU is broken");
}

static td_code open_gpu(int index, td_device **device, td_error *error)
{
    TD_TRY(td_cpu_open(NULL, 1, device, error));
    snprintf((*device)->name, sizeof(*device)->name, "cuda:%d", index);
    snprintf((*device)->pci_bus_id, sizeof(*device)->pci_bus_id, "0000:%02X:00.0", (unsigned)index);
    (*device)->is_cpu = false;
    if (letters()[index] == 'b') {
        static td_device_ops broken;
        broken = *(*device)->ops;
        broken.lane_open = refuse_lane;
        (*device)->ops = &broken;
    }
    return TD_OK;
}

const td_device_module td_cuda_module = {PACKAGE_VERSION, count_gpus, open_gpu};
