/* The protocol's messages that hold tensors, as plain C structs, and their conversion to and from protobuf.
 *
 * An encoder appends to `out`, and uses `heap` for scratch. A decoder checks the message and builds its
 * result in `heap`. The result never points into `in`, so `in` may be freed at once, and every tensor is
 * aligned. */
#ifndef TD_PROTO_CODEC_H
#define TD_PROTO_CODEC_H

#include "common/tensor.h"
#include "proto/memory.h"

/* Where the daemon listens, and clients connect, unless told otherwise. */
#define TD_DEFAULT_ADDRESS "127.0.0.1:8000"
/* The protocol gives models versions, and every model here has just this one. Its hash, not its version,
 * tells one set of settings and weights from another. */
#define TD_MODEL_VERSION "1"
/* A model's Triton configuration gives the hash as parameters of a "checksum" agent. CMS's SONIC client
 * checks those whose key starts with its `modelVersion` and a slash. That version is empty by default, so the
 * hash is given under both keys. */
#define TD_HASH_AGENT "checksum"
#define TD_UNVERSIONED_HASH_KEY "/model_hash"
#define TD_HASH_KEY TD_MODEL_VERSION TD_UNVERSIONED_HASH_KEY

/* A request to run one event through a model. */
typedef struct {
    const char *model, *version, *id; /* the encoder takes NULL as "", and the decoder never gives NULL */
    const td_tensor *inputs;
    size_t input_count;
    const char *model_hash; /* the hash that the model must have; NULL accepts any */
    int64_t priority;       /* 1 is the highest; 0 asks for the default */
    /* The decoder sets the rest, and the encoder ignores them. */
    const char **wanted; /* the names of the outputs to send; an empty list means all */
    size_t wanted_count;
    int64_t timeout_us; /* 0 for no deadline */
} td_infer_request;

/* A named value, which is text or a whole number. */
typedef struct {
    const char *name;
    const char *text; /* NULL if the value is `number` */
    int64_t number;
} td_parameter;

/* The answer to a td_infer_request. */
typedef struct {
    const char *model, *id;         /* as in the request */
    const td_parameter *parameters; /* facts about the run, such as "device" and "compute_us" */
    size_t parameter_count;
    const td_tensor *outputs;
    size_t output_count;
} td_infer_reply;

/* A model's metadata. Its tensors have no data, and a size that varies from event to event is -1. */
typedef struct {
    const char *name, *kind; /* the protocol calls the kind "platform" */
    const td_tensor *inputs, *outputs;
    size_t input_count, output_count;
    const td_parameter *properties; /* "takes", and "detector" if the model has one; the values are text */
    size_t property_count;
} td_model_info;

/* Applies one parameter to a request, from either JSON or protobuf. Pass a value that is neither text nor a
 * whole number as -1. An unknown name is ignored, since Triton's clients add several of their own. */
td_code td_request_set_parameter(td_infer_request *request, const td_parameter *parameter, td_error *error);

/* Checks a parameter of the tensor `name`, whose `role` is "input" or "output". It refuses Triton's
 * parameters for shared memory and classification, since ignoring those would give a wrong answer. It ignores
 * the rest. */
td_code td_request_check_tensor_parameter(const char *role, const char *name, const td_parameter *parameter,
                                          td_error *error);

/* Entries of a request's raw_input_contents that were taken out of the message as it arrived, to save copying
 * them. The message has an empty entry in the place of each. */
enum { TD_MAX_RAW_INPUTS = 32 };
typedef struct {
    struct {
        size_t index; /* in raw_input_contents */
        uint8_t *bytes;
        size_t size;
    } items[TD_MAX_RAW_INPUTS];
    size_t count;
} td_raw_inputs;

/* These convert the request of ModelInfer. `apart` may be NULL; if not, the request borrows its bytes. */
td_code td_request_encode(const td_infer_request *request, td_heap *heap, td_buffer *out, td_error *error);
td_code td_request_decode(const td_buffer *in, const td_raw_inputs *apart, td_heap *heap,
                          td_infer_request *request, td_error *error);

/* These convert the reply of ModelInfer. The decoder leaves out parameters that are not integers or text. */
td_code td_reply_encode(const td_infer_reply *reply, td_heap *heap, td_buffer *out, td_error *error);
td_code td_reply_decode(const td_buffer *in, td_heap *heap, td_infer_reply *reply, td_error *error);
/* Encodes one reply of ModelStreamInfer. `failure` is NULL, or says why the event has no outputs. */
td_code td_stream_reply_encode(const td_infer_reply *reply, const char *failure, td_heap *heap,
                               td_buffer *out, td_error *error);

/* These convert the reply of ModelMetadata. */
td_code td_model_info_encode(const td_model_info *info, td_heap *heap, td_buffer *out, td_error *error);
td_code td_model_info_decode(const td_buffer *in, td_heap *heap, td_model_info *info, td_error *error);

#endif
