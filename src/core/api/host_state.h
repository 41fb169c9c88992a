/* Keeps the engine and its caller's thread from disturbing each other. A framework may trap floating-point
 * exceptions, flush tiny numbers to zero, or write decimals with a comma, and none of that may change an
 * answer. It may also have chosen a GPU for its own CUDA calls, and must find that choice as it left it. */
#ifndef TD_SRC_CORE_API_HOST_STATE_H
#define TD_SRC_CORE_API_HOST_STATE_H

#include <fenv.h>
#include <locale.h>
#include <stdbool.h>

typedef struct {
    fenv_t arithmetic;
    locale_t locale;
    bool has_cuda_context; /* `cuda_context` is to be restored, even if it is NULL */
    void *cuda_context;
} td_host_state;

/* Gives the thread C's default arithmetic and locale, and returns what it had. A thread that is started
 * meanwhile inherits that arithmetic. Only if `may_use_gpu` is NVIDIA's driver loaded, to note the thread's
 * GPU. */
td_host_state td_host_state_set_aside(bool may_use_gpu);

/* Puts the thread's state back. That also forgets the exception flags that the engine raised, which some
 * frameworks report as faults. */
void td_host_state_restore(const td_host_state *saved);

#endif
