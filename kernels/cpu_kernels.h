/* The kernels as built for one CPU instruction set. */
#ifndef TD_KERNELS_CPU_KERNELS_H
#define TD_KERNELS_CPU_KERNELS_H

#include <stddef.h>

#include "kernels/list.h"

/* Runs items `begin` to `end` - 1. Threads that run at once have different `worker` numbers. */
typedef void td_cpu_kernel(const void *args, int64_t begin, int64_t end, int worker);

typedef struct {
    const void *packed;
    const td_stage_args *args;
    void *workspace; /* workspace_bytes for each worker */
} td_cpu_stage_call;

/* Packed weights and workspaces are aligned to 64 bytes. */
typedef struct {
    size_t (*packed_bytes)(const td_stage *stage);
    void (*pack)(const td_stage *stage, void *packed);
    size_t (*workspace_bytes)(const void *packed);
    td_cpu_kernel *run; /* over rows, with a td_cpu_stage_call */
    int64_t grain;
} td_cpu_stage_kernels;

/* The kernels of kernels/list.h. */
typedef struct {
    td_cpu_kernel *run[TD_KERNEL_COUNT];
    int64_t grain[TD_KERNEL_COUNT];
} td_cpu_loops;

/* Only stages have a use for BF16 instructions. */
extern const td_cpu_loops td_cpu_loops_baseline, td_cpu_loops_avx2, td_cpu_loops_avx512;
extern const td_cpu_stage_kernels td_cpu_stage_baseline, td_cpu_stage_avx2, td_cpu_stage_avx512,
    td_cpu_stage_avx512bf16;

/* The build defines TD_ISA as the instruction set's name, once for each. */
#define TD_PASTE(a, b) a##_##b
#define TD_EXPAND_AND_PASTE(a, b) TD_PASTE(a, b)
#define TD_FOR_ISA(name) TD_EXPAND_AND_PASTE(name, TD_ISA)

#endif
