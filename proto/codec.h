/* The messages that hold tensors, in plain C, and their protobuf form.
 *
 * Encoders append to `out`, and use `heap` for scratch. What a decoder gives has been checked, lives in
 * `heap` and does not point into `in`: the one copy that unpacking makes is also what aligns each tensor. */
#ifndef TD_PROTO_CODEC_H
#define TD_PROTO_CODEC_H

#include "common/tensor.h"
#include "proto/memory.h"

#define TD_DEFAULT_ADDRESS "127.0.0.1:8000"
/* A model has one version. Its hash tells one set of weights from another. */
#define TD_MODEL_VERSION "1"
/* Where a model's configuration has that hash. CMS's SONIC compares with its local copy the entries whose
 * keys start with its `modelVersion` and a slash. That version is empty by default. */
#define TD_HASH_AGENT "checksum"
#define TD_UNVERSIONED_HASH_KEY "/model_hash"
#define TD_HASH_KEY TD_MODEL_VERSION TD_UNVERSIONED_HASH_KEY

typedef struct {
    const char *model, *version, *id; /* may be NULL when encoding */
    const td_tensor *inputs;
    size_t input_count;
    const char *model_hash; /* which the model must have; NULL for any */
    int64_t priority;       /* 1 is the highest; 0 for the default */
    /* These are only decoded. */
    const char **wanted; /* names of outputs; none means all */
    size_t wanted_count;
    int64_t timeout_us; /* 0 for none */
} td_infer_request;

typedef struct {
    const char *name;
    const char *text; /* NULL if it is a number */
    int64_t number;
} td_parameter;

typedef struct {
    const char *model, *id;
    const td_parameter *parameters;
    size_t parameter_count;
    const td_tensor *outputs;
    size_t output_count;
} td_infer_reply;

/* The tensors have no data, and a size that varies is -1. */
typedef struct {
    const char *name, *kind;
    const td_tensor *inputs, *outputs;
    size_t input_count, output_count;
    const td_parameter *properties; /* each has text */
    size_t property_count;
} td_model_info;

/* Takes one of a request's parameters, however it was encoded. A value that is neither text nor a whole
 * number is given as -1. Names that mean nothing here are passed over: Triton's clients send several unasked.
 */
td_code td_request_set_parameter(td_infer_request *request, const td_parameter *parameter, td_error *error);

/* Likewise for a parameter of the input or output `name`; `role` says which. It refuses those that would
 * change what the tensor holds, or where. */
td_code td_request_check_tensor_parameter(const char *role, const char *name, const td_parameter *parameter,
                                          td_error *error);

td_code td_request_encode(const td_infer_request *request, td_heap *heap, td_buffer *out, td_error *error);
td_code td_request_decode(const td_buffer *in, td_heap *heap, td_infer_request *request, td_error *error);

td_code td_reply_encode(const td_infer_reply *reply, td_heap *heap, td_buffer *out, td_error *error);
/* Parameters that are neither integers nor text are left out. */
td_code td_reply_decode(const td_buffer *in, td_heap *heap, td_infer_reply *reply, td_error *error);

td_code td_model_info_encode(const td_model_info *info, td_heap *heap, td_buffer *out, td_error *error);
td_code td_model_info_decode(const td_buffer *in, td_heap *heap, td_model_info *info, td_error *error);

#endif
