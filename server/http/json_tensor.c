#include "server/http/json_tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/tensors.h"

enum {
    LIMIT_BYTES_PER_VALUE = 8, /* a coordinate is written in more, so a real event meets the size first */
    PARSED_BYTES_PER_LIMIT_BYTE = 16, /* a list of coordinates takes about 5 */
};

/* Three bytes of JSON can cost jansson two hundred, and it has one allocator for the whole process. */
static _Thread_local size_t parse_budget = SIZE_MAX;
static _Thread_local bool ran_out;

static void *allocate_within_budget(size_t size)
{
    parse_budget -= TD_MIN(size, parse_budget);
    void *memory = parse_budget > 0 ? malloc(size) : NULL;
    ran_out = ran_out || (!memory && parse_budget > 0);
    return memory;
}

__attribute__((constructor)) static void install_allocator(void)
{
    json_set_alloc_funcs(allocate_within_budget, free);
}

bool td_json_ran_out(void)
{
    const bool did = ran_out;
    ran_out = false;
    return did;
}

#define TOO_MANY_VALUES "the JSON has too many values for max_json_mib; send tensors as binary data"

/* What parsing would cost, in numbers, judged by the punctuation. */
static size_t count_values(const uint8_t *text, size_t size)
{
    static const uint8_t weights[UINT8_MAX + 1] = {[','] = 1, ['"'] = 1, [':'] = 2, ['['] = 3, ['{'] = 6};
    size_t values = 0;
    for (size_t i = 0; i < size; i++)
        values += weights[text[i]];
    return values;
}

td_code td_json_parse(const uint8_t *text, size_t size, size_t limit, json_t **value, td_error *error)
{
    if (count_values(text, size) > limit / LIMIT_BYTES_PER_VALUE)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, TOO_MANY_VALUES);
    json_error_t failure;
    parse_budget = PARSED_BYTES_PER_LIMIT_BYTE * limit;
    ran_out = false;
    *value = json_loadb(size ? (const char *)text : "", size, JSON_REJECT_DUPLICATES, &failure);
    const bool spent = parse_budget == 0;
    parse_budget = SIZE_MAX;
    if (ran_out) {
        json_decref(*value);
        *value = NULL;
        return td_fail_memory(error);
    }
    if (*value)
        return TD_OK;
    if (spent)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, TOO_MANY_VALUES);
    return td_fail(error, TD_INVALID_ARGUMENT, "the body is not valid JSON: %s, at byte %d", failure.text,
                   failure.position);
}

const json_t *td_json_optional(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

td_code td_json_text(const json_t *value, td_heap *heap, const char *what, const char **text, td_error *error)
{
    if (!json_is_string(value))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s must be a string", what);
    return td_text_copy(heap, json_string_value(value), json_string_length(value), what, text, error);
}

static int append(const char *text, size_t size, void *out)
{
    ran_out = ran_out || !td_buffer_append(out, text, size);
    return ran_out ? -1 : 0;
}

td_code td_json_write(json_t *value, td_buffer *out, td_error *error)
{
    ran_out = false;
    const int failed = json_dump_callback(value, append, out, JSON_COMPACT);
    json_decref(value);
    return failed ? td_fail_memory(error) : TD_OK;
}

static bool print_string(const char *text, td_buffer *out)
{
    if (!td_buffer_reserve(out, strlen("\\u0000") * strlen(text) + sizeof "\"\""))
        return false;
    char *at = (char *)out->bytes + out->size;
    *at++ = '"';
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            at += snprintf(at, sizeof "\\u0000", "\\u%04x", *text);
        else
            *at++ = *text;
    }
    *at++ = '"';
    out->size = (size_t)(at - (char *)out->bytes);
    return true;
}

static bool print_integer(intmax_t value, td_buffer *out)
{
    char digits[sizeof "-9223372036854775808"];
    return td_buffer_append(out, digits, (size_t)snprintf(digits, sizeof digits, "%jd", value));
}

td_code td_json_print(td_buffer *out, td_error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    bool written = true;
    while (written && *format) {
        const size_t plain = strcspn(format, "%");
        if (plain > 0) {
            written = td_buffer_append(out, format, plain);
            format += plain;
        } else if (format[1] == 's') {
            written = print_string(va_arg(values, const char *), out);
            format += strlen("%s");
        } else {
            written = print_integer(va_arg(values, intmax_t), out);
            format += strlen("%jd");
        }
    }
    va_end(values);
    return written ? TD_OK : td_fail_memory(error);
}

json_t *td_json_with_item(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *td_json_with_member(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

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
    } else if (number == trunc(number) && fabs(number) < 0x1p53) { /* above which digits may have been lost */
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

enum { NUMBER_ROOM = 32 };

/* The length of the text, or -1 if JSON cannot hold the value. */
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
