/* Converts tensors to and from the wire, and checks what a peer says about them. A `role` is "input" or
 * "output", and starts the message of an error about a tensor. */
#ifndef TD_PROTO_TENSORS_H
#define TD_PROTO_TENSORS_H

#include "common/tensor.h"
#include "proto/wire.h"

/* The JSON and the protobuf decoders both build a tensor with the next five functions. */

/* Sets a tensor's type from the protocol's name for it, such as "FP32", and its rank. Fails if either is not
 * supported. */
td_code td_tensor_set_type(td_tensor *tensor, const char *datatype, size_t rank, td_error *error);
/* Fails if the tensor's shape has a negative size, or more elements than can be counted. */
td_code td_tensor_check_shape(const td_tensor *tensor, td_error *error);
/* Sets a tensor's data, and fails unless `size` matches its type and shape. The tensor borrows `bytes` if
 * they are aligned for its type, and otherwise gets a copy in `heap`. */
td_code td_tensor_set_raw(td_tensor *tensor, const void *bytes, size_t size, td_heap *heap, td_error *error);
/* Sets one element of an array of an integer type or BOOL. Fails if `value` does not fit that type. */
td_code td_integer_store(td_dtype dtype, void *array, size_t index, int64_t value, td_error *error);
/* Puts the tensor's role and name before the message of a failure, and returns its code. A malformed input's
 * name also goes in `error->tensor`. */
td_code td_tensor_context(const td_tensor *tensor, const char *role, td_error *error);

/* The two repeated fields of a protobuf message that hold its tensors: their descriptions, and their
 * bytes. */
typedef struct {
    Inference__Tensor **items;
    size_t count;
    ProtobufCBinaryData *raw;
    size_t raw_count;
} td_wire_tensors;

/* Requests and replies have tensors with data. A model's metadata has only their names, types and shapes. */
typedef enum { TD_WITH_DATA, TD_WITHOUT_DATA } td_tensor_detail;

/* Builds the fields for `count` tensors in `heap`. The fields borrow the tensors' names, shapes and data. */
td_code td_tensors_encode(const td_tensor *tensors, size_t count, td_tensor_detail detail, td_heap *heap,
                          td_wire_tensors *wire, td_error *error);
/* Checks the fields and builds `wire->count` tensors in `heap`, which borrow their data from `wire`. Typed
 * contents of under 32 bits are narrowed in place, so `wire` cannot be decoded twice. */
td_code td_tensors_decode(const td_wire_tensors *wire, td_tensor_detail detail, const char *role,
                          td_heap *heap, const td_tensor **tensors, td_error *error);

#endif
