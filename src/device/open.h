/* Opens the devices that a user names, and loads the CUDA module if they include a GPU. */
#ifndef TD_SRC_DEVICE_OPEN_H
#define TD_SRC_DEVICE_OPEN_H

#include "src/device/device.h"

enum { TD_MAX_GPUS = 63, TD_MAX_DEVICES = TD_MAX_GPUS + 1 };

typedef struct {
    td_device *devices[TD_MAX_DEVICES];
    size_t count;
    td_error why_no_gpu;   /* set if "auto" chose the CPU */
    td_error why_left_out; /* set if "auto" found some GPUs that open, and one that does not */
} td_devices;

/* Opens the devices that `choice` names:
 *   auto       every GPU, or the CPU if there is none
 *   cpu        with the best instruction set that it has; or cpu:avx2 and so on, for a given one
 *   cuda       every GPU; or cuda:0,1 and so on
 * "auto" and "cuda" may end in ",cpu" or ",cpu:avx2", which adds the CPU as the last device.
 * `threads` counts CPU compute threads; 0 means one for each CPU that the process may use.
 * The variable TRACKD_CUDA_MODULE, if set, is the path of the CUDA module. */
td_code td_devices_open(const char *choice, int threads, td_devices *devices, td_error *error);
/* The same, but it stops at the first device that opens. An open GPU costs memory even if it is never used.
 */
td_code td_devices_open_first(const char *choice, int threads, td_devices *devices, td_error *error);
/* The total of all the devices' lanes. */
size_t td_devices_lanes(const td_devices *devices);
/* Closes every device. Their lanes, and the model instances on them, must have been freed first. */
void td_devices_close(td_devices *devices);

#endif
