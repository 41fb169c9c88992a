/* The CPU's `sort` (src/device/device.h): a radix sort, from the least significant digit, on one thread. */
#ifndef TD_SRC_DEVICE_RADIX_SORT_H
#define TD_SRC_DEVICE_RADIX_SORT_H

#include <stddef.h>

#include "kernels/sort_args.h"

/* The size of the workspace for sorting this many rows. */
size_t td_radix_sort_bytes(int32_t rows);
/* `workspace` must have td_radix_sort_bytes bytes, aligned for any type. */
void td_radix_sort(const td_sort_args *sort, void *workspace);

#endif
