/* Tensors in the JSON form of the REST protocol. */
#ifndef TD_SERVER_HTTP_JSON_TENSOR_H
#define TD_SERVER_HTTP_JSON_TENSOR_H

#include "common/tensor.h"
#include "server/json.h"

/* The bytes after a request's JSON that have not yet been assigned to a tensor. */
typedef struct {
    const uint8_t *next;
    size_t left;
} td_binary_section;

/* Reads one item of a request's "inputs", taking its bytes from `binary` if it has "binary_data_size". The
 * tensor points into `binary` or `heap`, never into the JSON. */
td_code td_json_tensor_read(const json_t *object, td_binary_section *binary, td_heap *heap, td_tensor *tensor,
                            td_error *error);
/* Returns a new JSON object with the tensor's name, datatype and shape, or NULL if memory has run out. */
json_t *td_json_tensor_describe(const td_tensor *tensor);
/* Appends the tensor's elements to `out` as a flat list, with enough digits to give back the same bits. Fails
 * for FP16, NaN and infinity, which JSON cannot hold. */
td_code td_json_tensor_write_data(const td_tensor *tensor, td_buffer *out, td_error *error);

#endif
