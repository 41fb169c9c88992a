/* What trackd.h's opaque handles hold, and the conversions to its types that several of its functions
 * share. */
#ifndef TD_CLIENT_LIBRARY_HANDLES_H
#define TD_CLIENT_LIBRARY_HANDLES_H

#include <limits.h>

#include "client/library/loop.h"
#include "common/trackd-types.h"
#include "proto/codec.h"

/* A new heap for one message, with a budget of the 2 GiB that protobuf allows. */
#define TD_EMPTY_HEAP ((td_heap){.budget = INT_MAX})

struct trackd_client {
    LIST_ENTRY(trackd_client) link; /* in the list of the process's clients */
    td_loop loop;
};

/* Tensors in the form in which the library's user gets them. */
typedef struct {
    trackd_tensor *items;
    size_t count;
} td_public_tensors;

struct trackd_result;

/* A reply is allocated when its event is sent, and holds what is needed to check and deliver the answer. */
struct trackd_reply {
    td_heap heap;                                         /* owns the strings and tensors below */
    const char *model, *model_hash;                       /* as in the request */
    int64_t hit_count;                                    /* the rows of the request's x or FEATURES, or 0 */
    void (*callback)(const struct trackd_result *result); /* as given to trackd_submit */
    void *context;

    td_infer_reply decoded;
    td_public_tensors outputs;
    td_parameter own[3]; /* the parameters that the library adds: attempts, round_trip_us and server */
};

/* Fills in `error`, unless it is NULL, and returns `code` as a status. `failure` is read only if `code` is
 * not TD_OK. The message becomes one line of valid UTF-8, since it may quote a server. */
trackd_status td_report(td_code code, const td_error *failure, trackd_error *error);
/* Converts tensors for the user. The list is allocated from `heap`, and points to the same names and data. */
td_code td_export_tensors(const td_tensor *tensors, size_t count, td_heap *heap, td_public_tensors *list,
                          td_error *error);
/* Fails if a server answered for another model than the one that was asked for. */
td_code td_check_model_name(const char *asked, const char *answered, td_error *error);

#endif
