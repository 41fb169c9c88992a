#include "src/core/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "src/core/settings.h"

/* In td_dtype's order, from TD_BOOL. */
static const char *const type_names[] = {"BOOL", "U8",  "U16", "U32", "U64", "I8", "I16",
                                         "I32",  "I64", "F16", "F32", "F64", NULL};

static td_code parse_tensor(json_t *entry, const char *data, size_t size, td_tensor *tensor, td_error *error)
{
    int type = 0;
    json_t *shape = NULL;
    double range[2] = {0};
    const td_setting fields[] = {
        {"dtype", TD_SETTING_CHOICE, &type, .choices = type_names, .required = true},
        {"shape", TD_SETTING_ARRAY, &shape, .required = true},
        {"data_offsets", TD_SETTING_DOUBLE, range, 0, 0x1p52, .count = 2, .required = true},
    };
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields), error));
    tensor->dtype = (td_dtype)(TD_BOOL + type);
    if (json_array_size(shape) > TD_MAX_RANK)
        return td_fail(error, TD_INVALID_ARGUMENT, "has more than %d dimensions", TD_MAX_RANK);
    for (; (size_t)tensor->rank < json_array_size(shape); tensor->rank++) {
        json_t *dimension = json_array_get(shape, tensor->rank);
        tensor->shape[tensor->rank] = json_is_integer(dimension) ? json_integer_value(dimension) : -1;
    }

    const size_t begin = (size_t)range[0], end = (size_t)range[1];
    if (end > size)
        return td_fail(error, TD_INVALID_ARGUMENT, "ends past the end of the file, which may be cut short");
    if (td_tensor_elements(tensor) < 0 || begin > end || td_tensor_bytes(tensor) != end - begin)
        return td_fail(error, TD_INVALID_ARGUMENT, "its shape does not match its size in the file");
    if (begin < end && begin % td_dtype_size(tensor->dtype) != 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "is not aligned for its type; save it with the safetensors library");
    tensor->data = begin < end ? data + begin : data;
    return TD_OK;
}

td_code td_safetensors_parse(char *bytes, size_t size, td_safetensors *file, td_error *error)
{
    *file = (td_safetensors){.bytes = bytes};
    uint64_t header_size = 0;
    memcpy(&header_size, bytes, TD_MIN(size, sizeof header_size));
    if (size >= sizeof header_size && header_size <= size - sizeof header_size)
        file->header = json_loadb(bytes + sizeof header_size, header_size, JSON_REJECT_DUPLICATES, NULL);
    if (!json_is_object(file->header))
        return td_fail(error, TD_INVALID_ARGUMENT, "is not a safetensors file, or is cut short");

    const size_t data_size = size - sizeof header_size - header_size;
    memmove(bytes, bytes + size - data_size, data_size); /* aligned, whatever the header's length */
    json_object_del(file->header, "__metadata__");
    file->tensors = calloc(json_object_size(file->header) + 1, sizeof *file->tensors);
    if (!file->tensors)
        return td_fail_memory(error);
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (file->header, name, entry) {
        td_tensor *tensor = &file->tensors[file->count++];
        tensor->name = name;
        if (parse_tensor(entry, bytes, data_size, tensor, error) != TD_OK)
            return td_error_context(error, "tensor '%.100s'", name);
    }
    return TD_OK;
}

void td_safetensors_release(td_safetensors *file)
{
    free(file->tensors);
    json_decref(file->header);
    free(file->bytes);
    *file = (td_safetensors){0};
}

char *td_safetensors_header(const td_tensor *tensors, size_t count, json_t *metadata, size_t *size)
{
    json_t *header = json_pack("{so}", "__metadata__", metadata);
    bool failed = false;
    json_int_t at = 0;
    for (const td_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        json_t *shape = json_array();
        for (int i = 0; i < tensor->rank; i++)
            failed |= json_array_append_new(shape, json_integer(tensor->shape[i])) != 0;
        const json_int_t begin = at, end = at += (json_int_t)td_tensor_bytes(tensor);
        failed |= json_object_set_new(header, tensor->name,
                                      json_pack("{sssos[II]}", "dtype", type_names[tensor->dtype - TD_BOOL],
                                                "shape", shape, "data_offsets", begin, end)) != 0;
    }
    const uint64_t length = TD_ROUND_UP(json_dumpb(header, NULL, 0, JSON_COMPACT), sizeof length);
    *size = sizeof length + length;
    char *bytes = failed || length == 0 ? NULL : malloc(*size);
    if (bytes) {
        memcpy(bytes, &length, sizeof length);
        memset(bytes + sizeof length, ' ', length);
        json_dumpb(header, bytes + sizeof length, length, JSON_COMPACT);
    }
    json_decref(header);
    return bytes;
}
