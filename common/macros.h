/* Small macros for general use. They may evaluate an argument more than once. */
#ifndef TD_COMMON_MACROS_H
#define TD_COMMON_MACROS_H

/* The number of elements in an array, which must not be a pointer. */
#define TD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TD_MAX(a, b) ((a) > (b) ? (a) : (b))
/* `n` / `step` rounded up, and `n` rounded up to a multiple of `step`, for integers that are not negative. */
#define TD_CEIL_DIV(n, step) (((n) + (step)-1) / (step))
#define TD_ROUND_UP(n, step) (TD_CEIL_DIV(n, step) * (step))

/* These enclose the declarations of a header that C++ or CUDA code includes too. */
#ifdef __cplusplus
#define TD_BEGIN_C extern "C" {
#define TD_END_C }
#else
#define TD_BEGIN_C
#define TD_END_C
#endif

#endif
