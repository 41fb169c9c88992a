/* One request, and the handlers that answer it whichever way it was encoded. */
#ifndef TD_SERVER_HTTP_CALL_H
#define TD_SERVER_HTTP_CALL_H

#include "proto/codec.h"
#include "server/http/connections.h"
#include "server/http/tokens.h"
#include "server/runtime/repository.h"
#include "server/telemetry/metrics.h"
#include "server/telemetry/nvml.h"

#define TD_EXTENSIONS "binary_tensor_data", "model_configuration", "statistics"

typedef enum {
    TD_SERVER_LIVE,
    TD_SERVER_READY,
    TD_SERVER_METADATA,
    TD_REPOSITORY_INDEX,
    TD_MODEL_READY,
    TD_MODEL_METADATA,
    TD_MODEL_CONFIG,
    TD_MODEL_STATISTICS,
    TD_MODEL_INFER,
    TD_HEALTH_CHECK,
    TD_METRICS,
} td_method;

typedef struct {
    const td_options *options;
    td_repository *repository;
    td_queue *queue;

    /* Set by td_http_start, in its own copy. */
    td_tokens *tokens; /* NULL if anyone may call */
    td_metrics *metrics;
    td_connections *connections;
    td_nvml *nvml; /* by the queue's order of devices; NULL without GPUs or NVML */
} td_service;

typedef struct {
    /* Set by the transport. */
    const td_service *service;
    bool ready; /* whether the server was taking events when the request began */
    int64_t began_us;
    size_t reserved; /* of the queue's bytes */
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
bool td_is_protobuf_path(const char *path);

/* Raises an event's share of the queue's bytes to `total`, or fails because the queue is full. */
td_code td_call_reserve(td_call *call, size_t total, td_error *error);
/* Lowers that share to `kept`, if it is more. */
void td_call_unreserve(td_call *call, size_t kept);
/* Makes it what the encoded reply holds, or fails because the queue is full. */
td_code td_call_reserve_reply(td_call *call, td_error *error);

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

/* The name of the served model that the request was for, even if it failed early; or else "". */
const char *td_call_model_name(td_call *call);

/* Frees all but the outputs, the reply and the share of the queue's bytes. It may be repeated. */
void td_call_release(td_call *call);

#endif
