/* Wraps each kernel of kernels/list.h in a loop over its items. It is compiled once for each instruction
 * set. */
#include "kernels/cpu_kernels.h"

#include "kernels/bodies.h"

/* The arguments are copied so that the compiler knows that no store changes them. */
#define ITEM_LOOP(name, arguments, grain)                                                                    \
    static void run_##name(const void *args, int64_t begin, int64_t end, int worker)                         \
    {                                                                                                        \
        (void)worker;                                                                                        \
        const arguments own = *(const arguments *)args;                                                      \
        for (int64_t item = begin; item < end; item++)                                                       \
            td_##name(&own, item);                                                                           \
    }
#define WIDE_LOOP(name, arguments, grain, scratch_type)                                                      \
    static void run_##name(const void *args, int64_t begin, int64_t end, int worker)                         \
    {                                                                                                        \
        (void)worker;                                                                                        \
        const arguments own = *(const arguments *)args;                                                      \
        _Alignas(64) scratch_type scratch;                                                                   \
        for (int64_t item = begin; item < end; item++)                                                       \
            td_##name(&own, item, &scratch);                                                                 \
    }
TD_KERNELS(ITEM_LOOP, WIDE_LOOP)

#define LOOP_OF(name, ...) run_##name,
#define GRAIN_OF(name, arguments, grain, ...) grain,

const td_cpu_loops TD_FOR_ISA(td_cpu_loops) = {{TD_KERNELS(LOOP_OF, LOOP_OF)},
                                               {TD_KERNELS(GRAIN_OF, GRAIN_OF)}};
