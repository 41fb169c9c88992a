/* A model to run events on: a server's, or one in this process. */
#ifndef TD_CLIENT_TRACKCTL_BACKEND_H
#define TD_CLIENT_TRACKCTL_BACKEND_H

#include "client/trackctl/gate.h"
#include "client/trackctl/remote.h"
#include "src/core/api/trackd-engine.h"
#include "src/core/model.h"

typedef struct {
    td_tensor items[TD_MAX_TENSORS];
    size_t count;
} tensor_list;

void tensors_for_client(const tensor_list *list, trackd_tensor tensors[TD_MAX_TENSORS]);

/* What a model says that it takes. */
typedef struct {
    td_event_sort takes;  /* TD_EVENT_SORTS if a server does not say, or names a sort that is unknown here */
    const char *detector; /* the name of its detector file, or NULL */
    tensor_list inputs;   /* with no data; a size that varies by event is negative */
} model_needs;

/* `needs` borrows from `*metadata`, which the caller frees, even on failure. */
td_code ask_for_needs(trackd_client *client, const char *model, int timeout_ms, trackd_metadata **metadata,
                      model_needs *needs, td_error *error);

typedef struct {
    const char *model;
    bool local;
    remote_options remote;
    int timeout_ms;
    const char *models, *device;
    int threads;
    int callers; /* threads that may be in backend_run at once; 0 means 1 */
} backend_options;

typedef struct {
    backend_options options;
    model_needs needs;

    trackd_client *client; /* these three, for a server */
    trackd_metadata *metadata;
    gate gate;

    trackd_engine *engine; /* or else these two */
    trackd_model *model;
} backend;

typedef struct {
    tensor_list outputs;
    const char *notice;  /* or NULL */
    trackd_reply *reply; /* one of these two owns both */
    trackd_answer *local;
} backend_answer;

/* Call backend_close afterwards, even on failure. */
td_code backend_open(backend *runner, const backend_options *options, td_error *error);
void backend_close(backend *runner);
/* An event that lacks time, memory or a place in the queue, perhaps because of other callers' events, is run
 * again alone. Call backend_answer_release afterwards, even on failure. */
td_code backend_run(backend *runner, const tensor_list *inputs, backend_answer *answer, td_error *error);
void backend_answer_release(backend_answer *answer);

#endif
