/* A call is one use of a method of the protocol, such as ModelInfer, whichever way it was encoded. These
 * functions check a call and build its answer. One thread at a time may use a call. */
#ifndef TD_SERVER_HTTP_CALL_H
#define TD_SERVER_HTTP_CALL_H

#include <stdatomic.h>

#include "proto/codec.h"
#include "server/http/connections.h"
#include "server/http/tokens.h"
#include "server/runtime/repository.h"
#include "server/telemetry/metrics.h"
#include "server/telemetry/nvml.h"

/* The extensions of Triton's that the server's metadata lists. */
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
    TD_REFLECTION,
} td_method;

/* What a shutdown waits for, and the calls that HTTP/2 has open. */
typedef struct {
    atomic_bool draining;
    /* Requests that began before draining, until their response has gone; and HTTP/2 connections whose
     * clients do not yet know of it. */
    atomic_int open;
    atomic_int accepted;    /* requests that were queued, until their response has gone */
    atomic_int multiplexed; /* what counts towards max_calls */
} td_traffic;

/* The parts of the daemon that all calls share. */
typedef struct {
    const td_options *options;
    td_repository *repository;
    td_queue *queue;

    /* td_front_start sets this group, in its own copy of the service. */
    td_tokens *tokens; /* NULL if clients need no token */
    td_metrics *metrics;
    td_traffic *traffic;
    td_connections *connections;
    td_nvml *nvml; /* has a reading for each of the queue's devices; NULL without GPUs or NVML */
} td_service;

typedef struct {
    /* The exchange (exchange.h) sets this group. */
    const td_service *service;
    bool ready;             /* the server was taking events when the request began */
    int64_t began_us;       /* when the headers arrived */
    size_t reserved;        /* the bytes of max_queue_mib that the call holds */
    td_heap heap;           /* holds what the body is decoded into, and the parts of the answer */
    td_buffer body;         /* the request's message, from `body_start` on */
    size_t body_start;      /* bytes of padding before the message, which align the tensors after its JSON */
    td_raw_inputs diverted; /* the parts of the message that went straight to `heap`, and are not in `body` */
    /* The length of the JSON that binary tensors follow, first in the request and later in the reply; or -1
     * if there are no such tensors. */
    int64_t json_bytes;

    /* The adapter (adapter.h) sets this group. */
    td_method method;
    bool is_streamed;         /* the method takes many messages, and this call is for one of them */
    td_infer_request request; /* every method that names a model uses its `model` and `version` */
    bool binary_outputs[TD_MAX_TENSORS]; /* for REST: which of the reply's outputs are binary, not JSON */
    td_buffer reply;
    const char *content_type; /* of the reply */
    void *question;           /* for TD_REFLECTION: the decoded request, in `heap` */

    /* td_call_check sets this group. */
    const td_catalog *catalog;             /* keeps the models loaded until td_call_release */
    const td_model *model;                 /* the model that the call names, or NULL */
    size_t chosen_outputs[TD_MAX_TENSORS]; /* the indices of the outputs to send, in order */
    size_t chosen_count;
    td_job job;
} td_call;

/* Raises the bytes of max_queue_mib that the call holds to `total`, or fails with TD_UNAVAILABLE because the
 * queue is full. Only inference calls are charged: the others are small. */
td_code td_call_reserve(td_call *call, size_t total, td_error *error);
/* Gives back all but `kept` of the bytes of max_queue_mib that the call holds. */
void td_call_unreserve(td_call *call, size_t kept);
/* Charges the call for its encoded reply in place of its request, or fails because the queue is full. */
td_code td_call_reserve_reply(td_call *call, td_error *error);

/* Sets the job's deadline to `timeout_us` after the request began, unless it has an earlier one. */
void td_call_limit_time(td_call *call, int64_t timeout_us);
/* Finds the model that a decoded call names. For TD_MODEL_INFER it also checks the event, and makes `job`
 * ready for the queue. */
td_code td_call_check(td_call *call, td_error *error);

/* Builds the answer to TD_MODEL_METADATA. It is valid until td_call_release. */
td_code td_call_model_info(td_call *call, td_model_info *info, td_error *error);
/* Builds the answer to a TD_MODEL_INFER whose job has succeeded. It is valid until td_call_release. */
td_code td_call_infer_reply(td_call *call, td_infer_reply *reply, td_error *error);
/* Returns the state that TD_REPOSITORY_INDEX gives every model: "READY", or "UNLOADING" during shutdown. */
const char *td_call_model_state(const td_call *call);

/* Returns the name under which to count and log the call: that of its model, even if the call failed before
 * td_call_check, or "" if it names no model that is served. */
const char *td_call_model_name(td_call *call);

/* Frees the request, unless the reply points into it, and lets go of the catalog. The event's outputs, the
 * reply and the reserved bytes stay, since the reply may still be on its way. It may be called again. */
void td_call_release(td_call *call);

#endif
