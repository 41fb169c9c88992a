/* Runs events on one model, which is either a server's (through libtrackd) or in this process (through
 * libtrackd-engine). Its callers need not know which. */
#ifndef TD_CLIENT_TRACKCTL_BACKEND_BACKEND_H
#define TD_CLIENT_TRACKCTL_BACKEND_BACKEND_H

#include "client/trackctl/backend/remote.h"
#include "client/trackctl/base/model_needs.h"
#include "client/trackctl/base/tensor_list.h"
#include "common/gate.h"
#include "src/core/api/trackd-engine.h"

/* Which model to run, and where. The strings are borrowed. */
typedef struct {
    const char *model;     /* its name */
    bool local;            /* run it in this process */
    remote_options remote; /* the servers, unless `local` */
    int timeout_ms;        /* for each event on a server; 0 means no limit */
    const char *models;    /* if `local`: the folder of models, or NULL for the installed ones */
    const char *device;    /* if `local`: as --device, or NULL for "auto" */
    int threads;           /* if `local`: CPU compute threads, or 0 for one on each CPU */
    int callers;           /* threads that may be in backend_run at once; 0 means 1 */
} backend_options;

/* An open model. Only `needs` is for the caller to read. */
typedef struct {
    backend_options options;
    model_needs needs;

    /* For a model on a server. */
    trackd_client *client;
    trackd_metadata *metadata;
    td_gate gate;

    /* For a model in this process. */
    trackd_engine *engine;
    trackd_model *model;
} backend;

/* What the model gave for one event. `outputs` and `notice` point into the other members. */
typedef struct {
    tensor_list
        outputs; /* without LABELS, which repeats the tracks; and with INT32 for any INT64 that fits */
    int32_t *narrowed[TD_MAX_TENSORS];
    const char *notice;   /* the model's remark on the event, for the user; or NULL */
    trackd_reply *reply;  /* from a server */
    trackd_answer *local; /* from this process */
} backend_answer;

/* Loads the model, or asks a server about it. Call backend_close afterwards, even after a failure. */
td_code backend_open(backend *runner, const backend_options *options, td_error *error);
void backend_close(backend *runner);
/* Runs one event, and waits for it. If a server lacks time, memory or room in its queue, other callers'
 * events may be the cause, so the event is sent once more alone. Call backend_answer_release afterwards, even
 * after a failure. */
td_code backend_run(backend *runner, const tensor_list *inputs, backend_answer *answer, td_error *error);
void backend_answer_release(backend_answer *answer);

#endif
