/* libtrackd: sends events to trackd servers. The library never prints, exits or raises a signal.
 *
 * A function that returns a trackd_status leaves a sentence in `error` when it fails, and sets its handle to
 * NULL. `error` may be NULL. Every _free function accepts NULL. */
#ifndef TRACKD_H
#define TRACKD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* gRPC's status codes, by their numbers. */
typedef enum {
    TRACKD_OK = 0,
    TRACKD_CANCELLED = 1,
    TRACKD_UNKNOWN = 2,
    TRACKD_INVALID_ARGUMENT = 3,
    TRACKD_DEADLINE_EXCEEDED = 4,
    TRACKD_NOT_FOUND = 5,
    TRACKD_RESOURCE_EXHAUSTED = 8, /* the event is over a limit, or memory ran out */
    TRACKD_FAILED_PRECONDITION = 9,
    TRACKD_UNIMPLEMENTED = 12,
    TRACKD_INTERNAL = 13,    /* the server failed, or its reply made no sense */
    TRACKD_UNAVAILABLE = 14, /* every server is unreachable, full or draining: worth trying again */
    TRACKD_UNAUTHENTICATED = 16
} trackd_status;

typedef struct {
    trackd_status status;
    char message[512];
} trackd_error;

typedef enum {
    TRACKD_NO_TYPE,
    TRACKD_BOOL,
    TRACKD_UINT8,
    TRACKD_UINT16,
    TRACKD_UINT32,
    TRACKD_UINT64,
    TRACKD_INT8,
    TRACKD_INT16,
    TRACKD_INT32,
    TRACKD_INT64,
    TRACKD_FP16,
    TRACKD_FP32,
    TRACKD_FP64
} trackd_dtype;

enum { TRACKD_MAX_RANK = 4 };

/* A view of a row-major array. `data` is aligned for its type, and may be NULL if there are no elements. */
typedef struct {
    const char *name;
    trackd_dtype dtype;
    int rank;
    int64_t shape[TRACKD_MAX_RANK];
    const void *data;
} trackd_tensor;

/* The protocol's name for a type, such as "FP32". */
const char *trackd_dtype_name(trackd_dtype dtype);

/* A list of servers, and a kept-alive connection to each. For one thread at a time: give each its own. */
typedef struct trackd_client trackd_client;

/* `urls` is a comma-separated list of http://HOST:PORT or HOST:PORT; NULL means http://127.0.0.1:8000.
 * Nothing is sent yet. A call goes to the server that last answered, and moves down the list while servers
 * are unreachable or unavailable. */
trackd_status trackd_client_new(const char *urls, trackd_client **client, trackd_error *error);
void trackd_client_free(trackd_client *client);
/* The URL of the server that the next call tries first. Lasts as long as the client. */
const char *trackd_client_url(const trackd_client *client);

/* In the calls below, `timeout_ms` covers the whole call, over all servers. 0 means no limit. */

/* The outputs of one event. It never changes, may outlive its client, and owns all that it points to. */
typedef struct trackd_reply trackd_reply;

/* Runs one event through a model, and waits for all of its outputs. The caller frees `*reply`. */
trackd_status trackd_infer(trackd_client *client, const char *model, const trackd_tensor *inputs,
                           size_t input_count, int timeout_ms, trackd_reply **reply, trackd_error *error);
void trackd_reply_free(trackd_reply *reply);
/* Every output, in the model's order. */
const trackd_tensor *trackd_reply_outputs(const trackd_reply *reply, size_t *count);
/* NULL if no output has that name. */
const trackd_tensor *trackd_reply_output(const trackd_reply *reply, const char *name);
/* The reply parameter "batch_size", "queue_us" or "compute_us"; -1 if there is no such number. */
int64_t trackd_reply_number(const trackd_reply *reply, const char *name);
/* The reply parameter "device" or "model_hash"; NULL if there is no such text. */
const char *trackd_reply_text(const trackd_reply *reply, const char *name);

/* What a model takes and gives. It never changes, may outlive its client, and owns all that it points to. */
typedef struct trackd_metadata trackd_metadata;

/* The caller frees `*metadata`. */
trackd_status trackd_model_metadata(trackd_client *client, const char *model, int timeout_ms,
                                    trackd_metadata **metadata, trackd_error *error);
void trackd_metadata_free(trackd_metadata *metadata);
/* The model's kind, such as "seeds". */
const char *trackd_metadata_kind(const trackd_metadata *metadata);
/* Tensors with no data, in which a size that varies by event is -1. Inputs include the optional ones. */
const trackd_tensor *trackd_metadata_inputs(const trackd_metadata *metadata, size_t *count);
const trackd_tensor *trackd_metadata_outputs(const trackd_metadata *metadata, size_t *count);

/* The names of a server's models, followed by NULL. The caller passes `*names` to trackd_names_free. */
trackd_status trackd_model_names(trackd_client *client, int timeout_ms, char ***names, trackd_error *error);
void trackd_names_free(char **names);

/* TRACKD_OK if a server is running. */
trackd_status trackd_server_live(trackd_client *client, int timeout_ms, trackd_error *error);
/* TRACKD_OK if a server is taking events. */
trackd_status trackd_server_ready(trackd_client *client, int timeout_ms, trackd_error *error);
/* TRACKD_OK if a server is taking events for this model. */
trackd_status trackd_model_ready(trackd_client *client, const char *model, int timeout_ms,
                                 trackd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
