/* The entries of td_device_ops that run a network's stages. A stage is fused into one kernel if it can be,
 * and otherwise goes through cuBLAS: see kernels/network/stage_cuda.h. */
#ifndef TD_SRC_CUDA_STAGE_H
#define TD_SRC_CUDA_STAGE_H

#include "src/device/device.h"

td_code td_gpu_stage_load(td_device *device, const td_stage *stage, void **loaded, td_error *error);
void td_gpu_stage_free(td_device *device, void *loaded);
void td_gpu_stage_run(td_lane *lane, const void *loaded, const td_stage_args *args);
bool td_gpu_stage_can_pack(const void *loaded);
bool td_gpu_stage_can_project(const void *loaded, const void *projection);
void td_gpu_stage_project(td_lane *lane, const void *loaded, const td_stage_args *args,
                          const td_projections *projections);

#endif
