/* libtrackd: sends events to trackd servers. The library never prints, exits or raises a signal.
 *
 * A function that returns a trackd_status leaves a sentence in `error` when it fails, and sets its handle to
 * NULL. `error` may be NULL. Every _free function accepts NULL. Nothing that is passed in is used after the
 * call returns, except a callback and its context. */
#ifndef TRACKD_H
#define TRACKD_H

#include "trackd-types.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The protocol's name for a type, such as "FP32". */
const char *trackd_dtype_name(trackd_dtype dtype);

/* A list of servers, kept-alive connections to them, and one thread, which starts with the first call. Any
 * number of threads may use a client at once. A child may use it after fork: it gets connections of its own,
 * and the calls that were in flight remain the parent's. */
typedef struct trackd_client trackd_client;

/* `urls` is a comma-separated list of http://HOST:PORT, https://HOST:PORT or HOST:PORT; NULL means
 * http://127.0.0.1:8000. Nothing is sent yet. */
trackd_status trackd_client_new(const char *urls, trackd_client **client, trackd_error *error);
/* Cancels submitted events, and waits for their callbacks. No other thread may be in a call on this
 * client. */
void trackd_client_free(trackd_client *client);
/* The URL of the server that a call made now would try first. Lasts as long as the client. */
const char *trackd_client_url(const trackd_client *client);

/* The three trackd_client_set functions may be called at any time, from any thread. */

/* Sends "Authorization: Bearer TOKEN" with every request. NULL sends none. */
trackd_status trackd_client_set_token(trackd_client *client, const char *token, trackd_error *error);
/* Trusts only the certificates in this PEM file for https, in place of the system's. */
trackd_status trackd_client_set_ca_file(trackd_client *client, const char *path, trackd_error *error);

/* The limits of a client. */
typedef enum {
    /* The most submitted events whose results have not been handed over. The default is 256. */
    TRACKD_MAX_IN_FLIGHT,
    /* How long an event that no server takes is retried, within its timeout. With 0, each server is tried
     * once. The default, -1, is until the timeout; or as 0 for an event that has no timeout. */
    TRACKD_RETRY_MS,
    /* How long one server has to answer before the event goes to another; the second time, it fails. The
     * default, 0, is no limit. */
    TRACKD_ATTEMPT_MS
} trackd_limit;

/* Fails with TRACKD_INVALID_ARGUMENT if the value is out of range for that limit. */
trackd_status trackd_client_set_limit(trackd_client *client, trackd_limit limit, int value,
                                      trackd_error *error);

/* In the calls below, `timeout_ms` covers the whole call, over all servers. 0 means no limit. */

/* The outputs of one event. It never changes, may outlive its client, and owns all that it points to. */
typedef struct trackd_reply trackd_reply;

/* Runs one event through a model, and waits for all of its outputs. The caller frees `*reply`. */
trackd_status trackd_infer(trackd_client *client, const char *model, const trackd_tensor *inputs,
                           size_t input_count, int timeout_ms, trackd_reply **reply, trackd_error *error);
void trackd_reply_free(trackd_reply *reply);
/* Returns all of the outputs, in the model's order, and sets `*count` to their number. */
const trackd_tensor *trackd_reply_outputs(const trackd_reply *reply, size_t *count);
/* Returns the output of that name, or NULL if there is none. */
const trackd_tensor *trackd_reply_output(const trackd_reply *reply, const char *name);
/* The reply parameter "batch_size", "queue_us" or "compute_us"; or the library's own "attempts", or
 * "round_trip_us" of the attempt that succeeded. -1 if there is no such number. */
int64_t trackd_reply_number(const trackd_reply *reply, const char *name);
/* The reply parameter "device", "model_hash" or "notice", or the URL of the "server". NULL if there is no
 * such text. */
const char *trackd_reply_text(const trackd_reply *reply, const char *name);

/* One event, and the model to run it on. Members that are not needed are left zero. */
typedef struct {
    const char *model;
    const trackd_tensor *inputs;
    size_t input_count;
    int timeout_ms;
    int priority;           /* 1 is the highest; 0 is the server's default */
    const char *model_hash; /* any other version of the model gives TRACKD_FAILED_PRECONDITION */
} trackd_request;

/* Runs an event and waits, as trackd_infer does, with the further choices that a request allows. */
trackd_status trackd_run(trackd_client *client, const trackd_request *request, trackd_reply **reply,
                         trackd_error *error);

/* As trackd_run. If the server refuses the event because of one input, or one row of it, `fault` names them.
 * `fault` may be NULL. */
trackd_status trackd_run_with_fault(trackd_client *client, const trackd_request *request,
                                    trackd_reply **reply, trackd_fault *fault);

/* Names a submitted event. It is never 0, and a client never repeats one. */
typedef uint64_t trackd_ticket;

/* How a submitted event ended. */
typedef struct trackd_result {
    trackd_ticket ticket;
    void *context;       /* as given to trackd_submit */
    trackd_reply *reply; /* NULL on failure. Whoever is handed the result frees it */
    trackd_error error;  /* its status is TRACKD_OK on success */
} trackd_result;

/* Runs on the client's thread, perhaps before trackd_submit returns, and holds up every event meanwhile. It
 * may submit and cancel. It must not throw or free the client, and a call that waits for a server fails
 * there. */
typedef void trackd_callback(const trackd_result *result);

/* Copies an event, and returns without waiting. If this succeeds, there will be exactly one result: it goes
 * to `callback`, or if that is NULL, to trackd_collect. At TRACKD_MAX_IN_FLIGHT, it fails with
 * TRACKD_UNAVAILABLE. `ticket` may be NULL. */
trackd_status trackd_submit(trackd_client *client, const trackd_request *request, trackd_callback *callback,
                            void *context, trackd_ticket *ticket, trackd_error *error);
/* Ends a submitted event with TRACKD_CANCELLED, unless it ends first in some other way. It does nothing if
 * the event has ended already. */
void trackd_cancel(trackd_client *client, trackd_ticket ticket);
/* Takes the oldest result that has no callback, and returns 1. Returns 0 if none comes in `wait_ms`, where -1
 * means no limit. */
int trackd_collect(trackd_client *client, int wait_ms, trackd_result *result);
/* As trackd_collect, and also fills in `fault` as trackd_run_with_fault does, if it returns 1. */
int trackd_collect_with_fault(trackd_client *client, int wait_ms, trackd_result *result, trackd_fault *fault);
/* Gives a descriptor for poll or epoll, which is readable while trackd_collect has a result. Do not read or
 * close it. After fork, the same number is the child's own. */
trackd_status trackd_client_descriptor(trackd_client *client, int *descriptor, trackd_error *error);

/* An event's hits, in the caller's own columns. Lengths are in mm. */
typedef struct {
    size_t count;
    const float *x, *y, *z;
    const int32_t *volume_id, *layer_id;
    /* The rest may be NULL. */
    const int64_t *module_id;
    const float *cluster_width, *var_r, *var_z;
    const float *beam_spot; /* x, y, z */
    const float *roi;       /* the least and greatest eta, phi and z */
} trackd_hits;

enum { TRACKD_HIT_TENSORS = 11 };

/* Points `tensors` at the columns of `hits`, for use as a request's inputs. Returns how many it filled in. */
size_t trackd_hit_tensors(const trackd_hits *hits, trackd_tensor tensors[TRACKD_HIT_TENSORS]);

/* The seeds of one event, as columns that point into `reply`. Hits are named by their rows in the event that
 * was sent. The library has checked the types, sizes and rows, so the columns are safe to index. */
typedef struct {
    size_t count;
    const int32_t (*hits)[3];              /* inner, middle, outer */
    const float *q_over_pt, *d0, *quality; /* 1/GeV, mm, and lower is better */
    trackd_reply *reply;
} trackd_seeds;

/* The tracks of one event, which point into `reply` and are checked as trackd_seeds are. */
typedef struct {
    size_t count;
    const int32_t *offsets, *hits; /* track i has hits[offsets[i]] up to, but without, hits[offsets[i + 1]] */
    const float (*params)[5];      /* d0, z0, phi, theta, q/p at the perigee: mm, radians, 1/GeV */
    const float (*cov)[15];        /* the upper triangle, row by row */
    const float *chi2;
    trackd_reply *reply;
} trackd_tracks;

/* trackd_find_seeds and trackd_find_tracks run a model on hits, and wait for its answer. The caller frees the
 * result's `reply`. After a failure, the result is zeroed. */
trackd_status trackd_find_seeds(trackd_client *client, const char *model, const trackd_hits *hits,
                                int timeout_ms, trackd_seeds *seeds, trackd_error *error);
trackd_status trackd_find_tracks(trackd_client *client, const char *model, const trackd_hits *hits,
                                 int timeout_ms, trackd_tracks *tracks, trackd_error *error);
/* trackd_reply_seeds and trackd_reply_tracks check the reply to an event of hits, and point the result into
 * it. The reply stays the caller's to free, even if they fail. If the model gives INT64, they add
 * INT32 copies to the reply, so two threads must not then call them on it at once. */
trackd_status trackd_reply_seeds(trackd_reply *reply, trackd_seeds *seeds, trackd_error *error);
trackd_status trackd_reply_tracks(trackd_reply *reply, trackd_tracks *tracks, trackd_error *error);

/* The calls below try each server once. */

/* What a model takes and gives. It never changes, may outlive its client, and owns all that it points to. */
typedef struct trackd_metadata trackd_metadata;

/* Asks a server about a model. The caller frees `*metadata`. */
trackd_status trackd_model_metadata(trackd_client *client, const char *model, int timeout_ms,
                                    trackd_metadata **metadata, trackd_error *error);
void trackd_metadata_free(trackd_metadata *metadata);
/* The model's kind, such as "seeds". */
const char *trackd_metadata_kind(const trackd_metadata *metadata);
/* Returns a property of the model, or NULL if the server does not give it. "takes" is the sort of event:
 * "hits", "cells", "tracks", "graph", "energies", "points" or "bytes". "detector" is the name of the model's
 * detector file, without folder or suffix. */
const char *trackd_metadata_text(const trackd_metadata *metadata, const char *name);
/* Return the model's inputs, with the optional ones, or its outputs; and set `*count`. The tensors have no
 * data, and a size that varies by event is -1. */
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
