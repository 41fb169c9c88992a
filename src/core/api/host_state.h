/* Shields the engine from the state of its caller's thread. A framework may trap floating-point exceptions,
 * flush tiny numbers to zero, or write decimals with a comma, and none of that may change an answer. */
#ifndef TD_SRC_CORE_API_HOST_STATE_H
#define TD_SRC_CORE_API_HOST_STATE_H

#include <fenv.h>
#include <locale.h>

typedef struct {
    fenv_t arithmetic;
    locale_t locale;
} td_host_state;

/* Gives the thread C's default arithmetic and locale, and returns what it had. A thread that is started
 * meanwhile inherits that arithmetic. */
static inline td_host_state td_host_state_set_aside(void)
{
    /* glibc returns one static object for the "C" locale, so this cannot fail. */
    td_host_state saved = {.locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0))};
    fegetenv(&saved.arithmetic);
    fesetenv(FE_DFL_ENV);
    return saved;
}

/* Also forgets the exception flags that the engine raised, which some frameworks report as faults. */
static inline void td_host_state_restore(const td_host_state *saved)
{
    fesetenv(&saved->arithmetic);
    freelocale(uselocale(saved->locale));
}

#endif
