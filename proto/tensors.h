/* Tensors to and from the wire. A message about one starts with its `role`: "input" or "output". */
#ifndef TD_PROTO_TENSORS_H
#define TD_PROTO_TENSORS_H

#include "common/tensor.h"
#include "proto/wire.h"

/* For every encoding. Each checks what a peer has said about a tensor that has its name. */

td_code td_tensor_set_type(td_tensor *tensor, const char *datatype, size_t rank, td_error *error);
td_code td_tensor_check_shape(const td_tensor *tensor, td_error *error);
/* Borrows `bytes` if they are aligned, and otherwise copies them. */
td_code td_tensor_set_raw(td_tensor *tensor, const void *bytes, size_t size, td_heap *heap, td_error *error);
/* Sets one element of an array of integers or BOOL. */
td_code td_integer_store(td_dtype dtype, void *array, size_t index, int64_t value, td_error *error);
/* Puts the role and the name before the message of a failure of those above. */
td_code td_tensor_context(const td_tensor *tensor, const char *role, td_error *error);

/* The repeated fields of a message that together hold its tensors. */
typedef struct {
    Inference__Tensor **items;
    size_t count;
    ProtobufCBinaryData *raw;
    size_t raw_count;
} td_wire_tensors;

typedef enum { TD_WITH_DATA, TD_WITHOUT_DATA } td_tensor_detail;

/* The result borrows from `tensors`. */
td_code td_tensors_encode(const td_tensor *tensors, size_t count, td_tensor_detail detail, td_heap *heap,
                          td_wire_tensors *wire, td_error *error);
/* Gives `wire->count` tensors, which borrow from `wire`. Typed contents may be overwritten. */
td_code td_tensors_decode(const td_wire_tensors *wire, td_tensor_detail detail, const char *role,
                          td_heap *heap, const td_tensor **tensors, td_error *error);

#endif
