#ifndef TD_COMMON_MACROS_H
#define TD_COMMON_MACROS_H

#define TD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TD_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TD_CEIL_DIV(n, step) (((n) + (step)-1) / (step))
#define TD_ROUND_UP(n, step) (TD_CEIL_DIV(n, step) * (step))

#ifdef __cplusplus
#define TD_BEGIN_C extern "C" {
#define TD_END_C }
#else
#define TD_BEGIN_C
#define TD_END_C
#endif

#endif
