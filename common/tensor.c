#include "common/tensor.h"

#include <string.h>

static const struct {
    const char *name;
    size_t size;
    td_integer_range range;
} types[] = {
    [TD_NO_TYPE] = {"INVALID", 0},
    [TD_BOOL] = {"BOOL", 1, {0, 1}},
    [TD_UINT8] = {"UINT8", 1, {0, UINT8_MAX}},
    [TD_UINT16] = {"UINT16", 2, {0, UINT16_MAX}},
    [TD_UINT32] = {"UINT32", 4, {0, UINT32_MAX}},
    [TD_UINT64] = {"UINT64", 8, {0, INT64_MAX}},
    [TD_INT8] = {"INT8", 1, {INT8_MIN, INT8_MAX}},
    [TD_INT16] = {"INT16", 2, {INT16_MIN, INT16_MAX}},
    [TD_INT32] = {"INT32", 4, {INT32_MIN, INT32_MAX}},
    [TD_INT64] = {"INT64", 8, {INT64_MIN, INT64_MAX}},
    [TD_FP16] = {"FP16", 2},
    [TD_FP32] = {"FP32", 4},
    [TD_FP64] = {"FP64", 8},
};

const char *td_dtype_name(td_dtype dtype)
{
    return types[dtype].name;
}

td_dtype td_dtype_from_name(const char *name)
{
    for (size_t i = 0; i < TD_COUNT(types); i++)
        if (strcmp(name, types[i].name) == 0)
            return (td_dtype)i;
    return TD_NO_TYPE;
}

size_t td_dtype_size(td_dtype dtype)
{
    return types[dtype].size;
}

td_integer_range td_dtype_range(td_dtype dtype)
{
    return types[dtype].range;
}

int64_t td_tensor_elements(const td_tensor *tensor)
{
    int64_t elements = 1;
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->shape[i] < 0 || __builtin_mul_overflow(elements, tensor->shape[i], &elements))
            return -1;
    return elements > INT64_MAX / (int64_t)sizeof(double) ? -1 : elements;
}

size_t td_tensor_bytes(const td_tensor *tensor)
{
    return (size_t)td_tensor_elements(tensor) * td_dtype_size(tensor->dtype);
}

bool td_tensor_narrow(const td_tensor *tensor, int32_t *values)
{
    const int64_t *wide = tensor->data, count = td_tensor_elements(tensor);
    bool fits = true;
    for (int64_t i = 0; i < count; i++) {
        values[i] = (int32_t)wide[i];
        fits &= values[i] == wide[i];
    }
    return fits;
}

const td_tensor *td_tensor_find(const td_tensor *tensors, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(tensors[i].name, name) == 0)
            return &tensors[i];
    return NULL;
}
