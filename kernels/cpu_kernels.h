/* The tables through which the CPU device calls the kernels. The kernels are compiled once for each
 * instruction set, and each has its own tables. */
#ifndef TD_KERNELS_CPU_KERNELS_H
#define TD_KERNELS_CPU_KERNELS_H

#include <stddef.h>

#include "kernels/list.h"

/* Runs items `begin` to `end` - 1. Threads that run at once have different `worker` numbers. */
typedef void td_cpu_kernel(const void *args, int64_t begin, int64_t end, int worker);

/* The `args` of td_cpu_stage_kernels.run. */
typedef struct {
    const void *packed; /* the stage's weights, from `pack` */
    const td_stage_args *args;
    void *workspace; /* workspace_bytes for each worker */
} td_cpu_stage_call;

/* Runs the stages of a network (kernels/network/stage.h). `pack` rewrites a stage's weights in the order that
 * `run` reads them. Packed weights and workspaces must be aligned to 64 bytes. */
typedef struct {
    size_t (*packed_bytes)(const td_stage *stage);
    void (*pack)(const td_stage *stage, void *packed);
    size_t (*workspace_bytes)(const void *packed);
    td_cpu_kernel *run; /* its items are rows, and its `args` a td_cpu_stage_call */
    int64_t grain;      /* the rows that a thread takes at a time */
} td_cpu_stage_kernels;

/* Each kernel of kernels/list.h, and the number of its items that a thread takes at a time. */
typedef struct {
    td_cpu_kernel *run[TD_KERNEL_COUNT];
    int64_t grain[TD_KERNEL_COUNT];
} td_cpu_loops;

/* There are no loops for AVX-512 BF16, since only a network's stages have a use for those instructions. */
extern const td_cpu_loops td_cpu_loops_baseline, td_cpu_loops_avx2, td_cpu_loops_avx512;
extern const td_cpu_stage_kernels td_cpu_stage_baseline, td_cpu_stage_avx2, td_cpu_stage_avx512,
    td_cpu_stage_avx512bf16;

/* TD_FOR_ISA(name) is name_avx2, for example. The build defines TD_ISA as the instruction set's name. */
#define TD_PASTE(a, b) a##_##b
#define TD_EXPAND_AND_PASTE(a, b) TD_PASTE(a, b)
#define TD_FOR_ISA(name) TD_EXPAND_AND_PASTE(name, TD_ISA)

#endif
