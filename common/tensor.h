/* A tensor is a named array of up to four dimensions. Every input and output of a model is one. */
#ifndef TD_COMMON_TENSOR_H
#define TD_COMMON_TENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/macros.h"

TD_BEGIN_C

/* The type of a tensor's elements. The numbers are those of Triton's model configuration. */
typedef enum {
    TD_NO_TYPE,
    TD_BOOL,
    TD_UINT8,
    TD_UINT16,
    TD_UINT32,
    TD_UINT64,
    TD_INT8,
    TD_INT16,
    TD_INT32,
    TD_INT64,
    TD_FP16,
    TD_FP32,
    TD_FP64,
} td_dtype;

enum { TD_MAX_RANK = 4 };

/* A view of a row-major array. `data` is aligned for its type, and may be NULL if there are no elements. */
typedef struct {
    const char *name;
    td_dtype dtype;
    int rank;
    int64_t shape[TD_MAX_RANK];
    const void *data;
} td_tensor;

/* The protocol's name for a type, such as "FP32". */
const char *td_dtype_name(td_dtype dtype);
/* Returns the type that td_dtype_name calls `name`, or TD_NO_TYPE if there is none. */
td_dtype td_dtype_from_name(const char *name);
/* Returns the bytes in one element. */
size_t td_dtype_size(td_dtype dtype);

static inline bool td_dtype_is_integer(td_dtype dtype)
{
    return dtype >= TD_UINT8 && dtype <= TD_INT64;
}

typedef struct {
    int64_t least, most;
} td_integer_range;

/* Returns the least and greatest values of BOOL or an integer type. UINT64 is cut off at INT64_MAX. */
td_integer_range td_dtype_range(td_dtype dtype);

/* Returns the number of elements; or -1 if a dimension is negative, or the size in bytes would overflow. */
int64_t td_tensor_elements(const td_tensor *tensor);
/* Returns the size of the data. The shape must be one that td_tensor_elements accepts. */
size_t td_tensor_bytes(const td_tensor *tensor);
/* Returns element `at` of a tensor that is INT32 or INT64. */
static inline int64_t td_tensor_integer(const td_tensor *tensor, int64_t at)
{
    return tensor->dtype == TD_INT64 ? ((const int64_t *)tensor->data)[at]
                                     : ((const int32_t *)tensor->data)[at];
}
/* Copies an INT64 tensor's elements into `values`. Returns false if any does not fit. */
bool td_tensor_narrow(const td_tensor *tensor, int32_t *values);
/* Returns the first of `count` tensors that has that name, or NULL. */
const td_tensor *td_tensor_find(const td_tensor *tensors, size_t count, const char *name);

TD_END_C

#endif
