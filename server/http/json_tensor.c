#include "server/http/json_tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "proto/tensors.h"

static td_code store_number(const json_t *value, td_dtype dtype, void *array, size_t index, td_error *error)
{
    if (dtype == TD_BOOL && json_is_boolean(value))
        return td_integer_store(dtype, array, index, json_is_true(value), error);
    if (!json_is_number(value))
        return td_fail(error, TD_INVALID_ARGUMENT, "value %zu is not a number", index);
    const double number = json_number_value(value);
    if (dtype == TD_FP64) {
        ((double *)array)[index] = number;
        return TD_OK;
    }
    if (dtype == TD_FP32) {
        ((float *)array)[index] = (float)number;
        if (isfinite((float)number))
            return TD_OK;
    } else if (json_is_integer(value)) {
        return td_integer_store(dtype, array, index, json_integer_value(value), error);
    } else if (number == trunc(number) && fabs(number) < 0x1p53) { /* a larger double may have lost digits */
        return td_integer_store(dtype, array, index, (int64_t)number, error);
    }
    return td_fail(error, TD_INVALID_ARGUMENT, "value %zu is %.15g, which does not fit %s", index, number,
                   td_dtype_name(dtype));
}

static bool follows_shape(const json_t *list, const int64_t *shape, int rank)
{
    bool follows = json_is_array(list) && (int64_t)json_array_size(list) == shape[0];
    for (size_t i = 0; follows && rank > 1 && i < json_array_size(list); i++)
        follows = follows_shape(json_array_get(list, i), shape + 1, rank - 1);
    return follows;
}

static td_code store_lists(const json_t *list, int depth, td_dtype dtype, void *array, size_t *stored,
                           td_error *error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        TD_TRY(depth > 1 ? store_lists(item, depth - 1, dtype, array, stored, error)
                         : store_number(item, dtype, array, (*stored)++, error));
    }
    return TD_OK;
}

static bool has_values(const json_t *data)
{
    return data && (!json_is_array(data) || json_array_size(data) > 0);
}

/* The values are one flat list, or lists nested exactly as the shape says. */
static td_code read_data(const json_t *data, td_heap *heap, td_tensor *tensor, td_error *error)
{
    if (td_tensor_elements(tensor) == 0 && !has_values(data))
        return TD_OK;
    if (!json_is_array(data))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "it needs a list 'data', or the parameter 'binary_data_size'");
    if (tensor->dtype == TD_FP16)
        return td_fail(error, TD_INVALID_ARGUMENT, "FP16 can only be sent as binary data");
    const bool nested = tensor->rank > 1 && json_is_array(json_array_get(data, 0));
    if (nested && !follows_shape(data, tensor->shape, tensor->rank))
        return td_fail(error, TD_INVALID_ARGUMENT, "its lists are not nested as its shape says");
    if (!nested && (int64_t)json_array_size(data) != td_tensor_elements(tensor))
        return td_fail(error, TD_INVALID_ARGUMENT, "it has %zu values, but its shape needs %" PRId64,
                       json_array_size(data), td_tensor_elements(tensor));
    char *array = NULL;
    TD_HEAP_TRY(heap, array, td_tensor_bytes(tensor), error);
    tensor->data = array;
    size_t stored = 0;
    return store_lists(data, nested ? tensor->rank : 1, tensor->dtype, array, &stored, error);
}

static td_code read_binary(const json_t *size, td_binary_section *binary, td_heap *heap, td_tensor *tensor,
                           td_error *error)
{
    if (!json_is_integer(size) || json_integer_value(size) < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "'binary_data_size' must be a number of bytes");
    const size_t bytes = (size_t)json_integer_value(size);
    if (bytes > binary->left)
        return td_fail(error, TD_INVALID_ARGUMENT, "'binary_data_size' is %zu, but only %zu bytes are left",
                       bytes, binary->left);
    TD_TRY(td_tensor_set_raw(tensor, bytes ? binary->next : NULL, bytes, heap, error));
    binary->next += bytes;
    binary->left -= bytes;
    return TD_OK;
}

static td_code read_named(const json_t *object, td_binary_section *binary, td_heap *heap, td_tensor *tensor,
                          td_error *error)
{
    const char *datatype = NULL;
    TD_TRY(td_json_text(json_object_get(object, "datatype"), heap, "'datatype'", &datatype, error));
    const json_t *shape = json_object_get(object, "shape");
    TD_TRY(td_tensor_set_type(tensor, datatype, json_array_size(shape), error));
    bool is_shape = json_is_array(shape);
    for (int i = 0; is_shape && i < tensor->rank; i++) {
        is_shape = json_is_integer(json_array_get(shape, (size_t)i));
        tensor->shape[i] = json_integer_value(json_array_get(shape, (size_t)i));
    }
    if (!is_shape)
        return td_fail(error, TD_INVALID_ARGUMENT, "'shape' must be a list of whole numbers");
    TD_TRY(td_tensor_check_shape(tensor, error));

    const json_t *data = td_json_optional(object, "data");
    const json_t *size = td_json_optional(json_object_get(object, "parameters"), "binary_data_size");
    if (has_values(data) && size)
        return td_fail(error, TD_INVALID_ARGUMENT, "it has both 'data' and 'binary_data_size'");
    return size ? read_binary(size, binary, heap, tensor, error) : read_data(data, heap, tensor, error);
}

td_code td_json_tensor_read(const json_t *object, td_binary_section *binary, td_heap *heap, td_tensor *tensor,
                            td_error *error)
{
    *tensor = (td_tensor){0};
    TD_TRY(td_json_text(json_object_get(object, "name"), heap, "an input's 'name'", &tensor->name, error));
    const td_code code = read_named(object, binary, heap, tensor, error);
    return code == TD_OK ? TD_OK : td_tensor_context(tensor, "input", error);
}

json_t *td_json_tensor_describe(const td_tensor *tensor)
{
    json_t *shape = json_array();
    for (int i = 0; i < tensor->rank; i++)
        shape = td_json_with_item(shape, json_integer(tensor->shape[i]));
    return json_pack("{ss ss so}", "name", tensor->name, "datatype", td_dtype_name(tensor->dtype), "shape",
                     shape);
}

enum { NUMBER_ROOM = 32 }; /* bytes; the longest number is a double, of 24 characters */

/* Returns the length of the text, or -1 if JSON cannot hold the value. */
static int print_real(char *text, double value, int digits)
{
    if (value == 0) /* parsers read "-0" as an integer, and lose its sign */
        return snprintf(text, NUMBER_ROOM, "%.1f", value);
    return isfinite(value) ? snprintf(text, NUMBER_ROOM, "%.*g", digits, value) : -1;
}

static int print_element(char *text, const td_tensor *tensor, int64_t index)
{
    const size_t size = td_dtype_size(tensor->dtype);
    const int spare_bits = 64 - 8 * (int)size;
    uint64_t bits = 0;
    memcpy(&bits, (const char *)tensor->data + (size_t)index * size, size);
    switch (tensor->dtype) {
    case TD_FP16:
        return -1;
    case TD_FP32:
        return print_real(text, ((const float *)tensor->data)[index], __FLT_DECIMAL_DIG__);
    case TD_FP64:
        return print_real(text, ((const double *)tensor->data)[index], __DBL_DECIMAL_DIG__);
    case TD_BOOL:
        return snprintf(text, NUMBER_ROOM, "%s", bits ? "true" : "false");
    case TD_INT8:
    case TD_INT16:
    case TD_INT32:
    case TD_INT64:
        return snprintf(text, NUMBER_ROOM, "%" PRId64, (int64_t)(bits << spare_bits) >> spare_bits);
    default:
        return snprintf(text, NUMBER_ROOM, "%" PRIu64, bits);
    }
}

td_code td_json_tensor_write_data(const td_tensor *tensor, td_buffer *out, td_error *error)
{
    const int64_t count = td_tensor_elements(tensor);
    bool written = td_buffer_append(out, "[", 1);
    for (int64_t i = 0; written && i < count; i++) {
        char text[NUMBER_ROOM + 1];
        int length = print_element(text, tensor, i);
        if (length < 0)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "JSON cannot hold value %" PRId64 " of output '%s'; ask for binary data", i,
                           tensor->name);
        if (i + 1 < count)
            text[length++] = ',';
        written = td_buffer_append(out, text, (size_t)length);
    }
    return written && td_buffer_append(out, "]", 1) ? TD_OK : td_fail_memory(error);
}
