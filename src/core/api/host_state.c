#include "src/core/api/host_state.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

/* These are the driver's calls, and not the runtime's, because cudaSetDevice would make a context of some
 * hundred MB on GPU 0 for a caller that has never used CUDA. */
static int (*get_cuda_context)(void **context), (*set_cuda_context)(void *context);

static void find_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (driver) {
        get_cuda_context = dlsym(driver, "cuCtxGetCurrent");
        set_cuda_context = dlsym(driver, "cuCtxSetCurrent");
    }
}

td_host_state td_host_state_set_aside(bool may_use_gpu)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* glibc returns one static object for the "C" locale, so this cannot fail. */
    td_host_state saved = {.locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0))};
    fegetenv(&saved.arithmetic);
    fesetenv(FE_DFL_ENV);
    saved.has_cuda_context = may_use_gpu && pthread_once(&once, find_driver) == 0 && get_cuda_context;
    if (saved.has_cuda_context)
        get_cuda_context(&saved.cuda_context); /* fails if CUDA has not started, and then there is none */
    return saved;
}

void td_host_state_restore(const td_host_state *saved)
{
    if (saved->has_cuda_context)
        set_cuda_context(saved->cuda_context);
    fesetenv(&saved->arithmetic);
    freelocale(uselocale(saved->locale));
}
