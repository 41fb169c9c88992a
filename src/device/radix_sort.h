/* The CPU's `sort`. */
#ifndef TD_SRC_DEVICE_RADIX_SORT_H
#define TD_SRC_DEVICE_RADIX_SORT_H

#include <stddef.h>

#include "kernels/sort_args.h"

size_t td_radix_sort_bytes(int32_t rows);
/* `workspace` has that many bytes, aligned for any type. */
void td_radix_sort(const td_sort_args *sort, void *workspace);

#endif
