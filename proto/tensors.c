#include "proto/tensors.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "raw contents are used as they arrive");

td_code td_tensor_set_type(td_tensor *tensor, const char *datatype, size_t rank, td_error *error)
{
    tensor->dtype = td_dtype_from_name(datatype);
    if (tensor->dtype == TD_NO_TYPE)
        return td_fail(error, TD_INVALID_ARGUMENT, "the datatype '%.40s' is not supported", datatype);
    if (rank > TD_MAX_RANK)
        return td_fail(error, TD_INVALID_ARGUMENT, "its shape has %zu dimensions, but the most is %d", rank,
                       TD_MAX_RANK);
    tensor->rank = (int)rank;
    return TD_OK;
}

td_code td_tensor_check_shape(const td_tensor *tensor, td_error *error)
{
    if (td_tensor_elements(tensor) < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "its shape has a negative or impossibly large size");
    return TD_OK;
}

td_code td_tensor_set_raw(td_tensor *tensor, const void *bytes, size_t size, td_heap *heap, td_error *error)
{
    if (size != td_tensor_bytes(tensor))
        return td_fail(error, TD_INVALID_ARGUMENT, "it has %zu bytes, but its shape and datatype need %zu",
                       size, td_tensor_bytes(tensor));
    tensor->data = bytes;
    if ((uintptr_t)bytes % td_dtype_size(tensor->dtype) != 0) {
        char *aligned = NULL;
        TD_HEAP_TRY(heap, aligned, size, error);
        tensor->data = memcpy(aligned, bytes, size);
    }
    return TD_OK;
}

td_code td_integer_store(td_dtype dtype, void *array, size_t index, int64_t value, td_error *error)
{
    const td_integer_range range = td_dtype_range(dtype);
    if (value < range.least || value > range.most)
        return td_fail(error, TD_INVALID_ARGUMENT, "value %zu is %" PRId64 ", which does not fit %s", index,
                       value, td_dtype_name(dtype));
    const size_t size = td_dtype_size(dtype);
    memcpy((char *)array + index * size, &value, size);
    return TD_OK;
}

td_code td_tensor_context(const td_tensor *tensor, const char *role, td_error *error)
{
    td_error_context(error, "%s '%.100s'", role, tensor->name);
    const bool blames_input = error->code == TD_INVALID_ARGUMENT && strcmp(role, "input") == 0;
    return blames_input ? td_error_place(error, tensor->name, TD_NO_ROW) : error->code;
}

td_code td_tensors_encode(const td_tensor *tensors, size_t count, td_tensor_detail detail, td_heap *heap,
                          td_wire_tensors *wire, td_error *error)
{
    *wire = (td_wire_tensors){.count = count, .raw_count = detail == TD_WITH_DATA ? count : 0};
    Inference__Tensor *items = NULL;
    TD_HEAP_TRY(heap, items, count, error);
    TD_HEAP_TRY(heap, wire->items, count, error);
    TD_HEAP_TRY(heap, wire->raw, wire->raw_count, error);
    for (size_t i = 0; i < count; i++) {
        inference__tensor__init(&items[i]);
        items[i].name = td_wire_bytes(tensors[i].name);
        items[i].datatype = td_wire_bytes(td_dtype_name(tensors[i].dtype));
        items[i].n_shape = (size_t)tensors[i].rank;
        items[i].shape = (int64_t *)tensors[i].shape;
        wire->items[i] = &items[i];
        if (detail == TD_WITHOUT_DATA)
            continue;
        /* Even an empty tensor has its entry: Triton's clients index this list unchecked. */
        const size_t bytes = td_tensor_bytes(&tensors[i]);
        wire->raw[i] = (ProtobufCBinaryData){bytes, (uint8_t *)(bytes ? tensors[i].data : "")};
    }
    return TD_OK;
}

typedef struct {
    void *values;
    size_t count;
} typed_list;

static typed_list list_for(const Inference__Contents *contents, td_dtype dtype)
{
    switch (dtype) {
    case TD_BOOL:
        return (typed_list){contents->bools, contents->n_bools};
    case TD_INT8:
    case TD_INT16:
    case TD_INT32:
        return (typed_list){contents->int32s, contents->n_int32s};
    case TD_UINT8:
    case TD_UINT16:
    case TD_UINT32:
        return (typed_list){contents->uint32s, contents->n_uint32s};
    case TD_INT64:
        return (typed_list){contents->int64s, contents->n_int64s};
    case TD_UINT64:
        return (typed_list){contents->uint64s, contents->n_uint64s};
    case TD_FP32:
        return (typed_list){contents->floats, contents->n_floats};
    case TD_FP64:
        return (typed_list){contents->doubles, contents->n_doubles};
    default:
        return (typed_list){NULL, 0}; /* FP16 can only be raw */
    }
}

static size_t typed_count(const Inference__Contents *contents)
{
    return contents->n_bools + contents->n_int32s + contents->n_int64s + contents->n_uint32s +
           contents->n_uint64s + contents->n_floats + contents->n_doubles;
}

static td_code set_typed(td_tensor *tensor, const Inference__Contents *contents, td_error *error)
{
    const typed_list list = list_for(contents, tensor->dtype);
    if (list.count != typed_count(contents))
        return td_fail(error, TD_INVALID_ARGUMENT, "its contents are not of its datatype, %s",
                       td_dtype_name(tensor->dtype));
    if ((int64_t)list.count != td_tensor_elements(tensor))
        return td_fail(error, TD_INVALID_ARGUMENT, "it has %zu values, but its shape needs %" PRId64,
                       list.count, td_tensor_elements(tensor));
    tensor->data = list.values;
    if (td_dtype_size(tensor->dtype) >= sizeof(int32_t))
        return TD_OK;
    /* Narrowed in place: each element lands at or before the place that it was read from. */
    const bool is_signed = tensor->dtype == TD_INT8 || tensor->dtype == TD_INT16;
    for (size_t i = 0; i < list.count; i++) {
        const uint32_t bits = ((const uint32_t *)list.values)[i];
        const int64_t value = is_signed ? (int64_t)(int32_t)bits : (int64_t)bits;
        TD_TRY(td_integer_store(tensor->dtype, list.values, i, value, error));
    }
    return TD_OK;
}

static bool is_empty(const Inference__Tensor *item)
{
    bool empty = false;
    for (size_t i = 0; i < item->n_shape; i++)
        empty = empty || item->shape[i] == 0;
    return empty;
}

/* `raw` is NULL for a tensor that has no raw contents. */
static td_code decode_one(const Inference__Tensor *item, const ProtobufCBinaryData *raw,
                          td_tensor_detail detail, td_heap *heap, td_tensor *tensor, td_error *error)
{
    const char *datatype = NULL;
    TD_TRY(td_wire_text(heap, item->datatype, "its datatype", &datatype, error));
    TD_TRY(td_tensor_set_type(tensor, datatype, item->n_shape, error));
    for (int i = 0; i < tensor->rank; i++)
        tensor->shape[i] = item->shape[i];
    if (detail == TD_WITHOUT_DATA)
        return TD_OK;

    TD_TRY(td_tensor_check_shape(tensor, error));
    static const Inference__Contents none = INFERENCE__CONTENTS__INIT;
    const Inference__Contents *contents = item->contents ? item->contents : &none;
    if (!raw)
        return set_typed(tensor, contents, error);
    if (typed_count(contents) > 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "it has both raw and typed contents");
    return td_tensor_set_raw(tensor, raw->data, raw->len, heap, error);
}

td_code td_tensors_decode(const td_wire_tensors *wire, td_tensor_detail detail, const char *role,
                          td_heap *heap, const td_tensor **tensors, td_error *error)
{
    /* Triton's Python client may send no raw contents for an empty input, so those may all be missing. */
    size_t filled = 0;
    for (size_t i = 0; i < wire->count; i++)
        filled += !is_empty(wire->items[i]);
    if (wire->raw_count != 0 && wire->raw_count != wire->count && wire->raw_count != filled)
        return td_fail(error, TD_INVALID_ARGUMENT, "there are %zu %ss, but %zu raw contents", wire->count,
                       role, wire->raw_count);
    td_tensor *decoded = NULL;
    TD_HEAP_TRY(heap, decoded, wire->count, error);
    for (size_t i = 0, next_raw = 0; i < wire->count; i++) {
        const bool is_raw =
            wire->raw_count == wire->count || (wire->raw_count > 0 && !is_empty(wire->items[i]));
        const ProtobufCBinaryData *raw = is_raw ? &wire->raw[next_raw++] : NULL;
        decoded[i] = (td_tensor){0};
        TD_TRY(td_wire_text(heap, wire->items[i]->name, "a tensor's name", &decoded[i].name, error));
        if (decode_one(wire->items[i], raw, detail, heap, &decoded[i], error) != TD_OK)
            return td_tensor_context(&decoded[i], role, error);
    }
    *tensors = decoded;
    return TD_OK;
}
