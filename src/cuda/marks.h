/* The entries of td_device_ops that time a lane's work, with CUDA events. */
#ifndef TD_SRC_CUDA_MARKS_H
#define TD_SRC_CUDA_MARKS_H

#include "src/device/device.h"

void *td_gpu_mark(td_lane *lane);
double td_gpu_ms_between(td_lane *lane, void *start, void *end);

#endif
