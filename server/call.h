/* One request, and the handlers that answer it whichever way it was encoded. */
#ifndef TD_SERVER_CALL_H
#define TD_SERVER_CALL_H

#include "proto/codec.h"
#include "server/repository.h"

#define TD_BINARY_EXTENSION "binary_tensor_data"

typedef enum {
    TD_SERVER_LIVE,
    TD_SERVER_READY,
    TD_SERVER_METADATA,
    TD_REPOSITORY_INDEX,
    TD_MODEL_READY,
    TD_MODEL_METADATA,
    TD_MODEL_INFER,
} td_method;

typedef struct {
    const td_options *options;
    td_repository *repository;
    td_queue *queue;
} td_service;

typedef struct {
    /* Set by the transport. */
    const td_service *service;
    bool ready; /* whether the server was taking events when the request began */
    int64_t began_us;
    td_heap heap;
    td_buffer body;
    size_t body_start;  /* padding, which aligns the tensors that follow the JSON */
    int64_t json_bytes; /* of the request, and then of the reply; -1 if no binary tensors follow */

    /* Set by the adapter. */
    td_method method;
    td_infer_request request; /* `model` and `version` serve every method that names a model */
    bool binary_outputs[TD_MAX_TENSORS];
    td_buffer reply;
    const char *content_type;

    /* Set by the handlers. */
    const td_catalog *catalog;
    const td_model *model;
    size_t chosen_outputs[TD_MAX_TENSORS], chosen_count;
    td_job job;
} td_call;

/* One way onto the wire. */
typedef struct {
    /* Sets the method from the path, before the body has come. `*posted` says that it must be a POST. */
    td_code (*route)(td_call *call, const char *path, bool *posted, td_error *error);
    td_code (*decode)(td_call *call, td_error *error);
    td_code (*encode)(td_call *call, td_error *error);
} td_adapter;

extern const td_adapter td_protobuf_adapter, td_rest_adapter;

/* Brings the deadline forward to this long after the request began. */
void td_call_limit_time(td_call *call, int64_t timeout_us);
/* Checks a decoded request. For TD_MODEL_INFER, `job` is then ready for the queue. */
td_code td_call_check(td_call *call, td_error *error);

/* The answers to TD_MODEL_METADATA, and to TD_MODEL_INFER once its job has succeeded. They live in the call.
 */
td_code td_call_model_info(td_call *call, td_model_info *info, td_error *error);
td_code td_call_infer_reply(td_call *call, td_infer_reply *reply, td_error *error);
/* Of every model, for TD_REPOSITORY_INDEX. */
const char *td_call_model_state(const td_call *call);

void td_call_release(td_call *call);

#endif
