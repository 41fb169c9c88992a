/* A model to run events on: a server's, or one in this process. */
#ifndef TD_CLIENT_TRACKCTL_BACKEND_H
#define TD_CLIENT_TRACKCTL_BACKEND_H

#include "client/trackctl/gate.h"
#include "client/trackctl/remote.h"
#include "src/device/open.h"
#include "src/instance.h"
#include "src/notice.h"

typedef struct {
    td_tensor items[TD_MAX_TENSORS];
    size_t count;
} tensor_list;

td_tensor tensor_from_client(const trackd_tensor *from);
void tensors_for_client(const tensor_list *list, trackd_tensor tensors[TD_MAX_TENSORS]);
/* `inputs` borrows from `*metadata`, which the caller frees, even on failure. */
td_code ask_for_inputs(trackd_client *client, const char *model, int timeout_ms, trackd_metadata **metadata,
                       tensor_list *inputs, td_error *error);

typedef struct {
    const char *model;
    bool local;
    remote_options remote;
    int timeout_ms;
    const char *models, *device;
    int threads;
    int callers; /* threads that may be in backend_run at once, up to MAX_JOBS; 0 means 1 */
} backend_options;

typedef struct {
    backend_options options;
    tensor_list inputs; /* what the model takes, with no data; a size that varies by event is negative */
    gate gate;

    trackd_client *client;
    trackd_metadata *metadata;

    td_model *model;
    td_devices devices;
    td_instance *instance;
    td_lane *lanes[MAX_JOBS]; /* one for each place behind the gate, opened when it is needed */
} backend;

typedef struct {
    tensor_list outputs;
    trackd_reply *reply; /* one of these two owns them */
    td_event event;
    td_notice notice;
} backend_answer;

/* Call backend_close afterwards, even on failure. */
td_code backend_open(backend *runner, const backend_options *options, td_error *error);
void backend_close(backend *runner);
/* An event that lacks time, memory or a place in the queue, perhaps because of other callers' events, is run
 * again alone. Call backend_answer_release afterwards, even on failure. */
td_code backend_run(backend *runner, const tensor_list *inputs, backend_answer *answer, td_error *error);
void backend_answer_release(backend_answer *answer);

#endif
