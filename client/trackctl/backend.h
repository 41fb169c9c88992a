/* A model to run events on: a server's, or one in this process. */
#ifndef TD_CLIENT_TRACKCTL_BACKEND_H
#define TD_CLIENT_TRACKCTL_BACKEND_H

#include "client/trackd.h"
#include "src/device/open.h"
#include "src/instance.h"

typedef struct {
    td_tensor items[TD_MAX_TENSORS];
    size_t count;
} tensor_list;

typedef struct {
    const char *model;
    bool local;
    const char *servers;
    int timeout_ms;
    const char *models, *device;
    int threads;
} backend_options;

typedef struct {
    backend_options options;
    tensor_list inputs; /* what the model takes, with no data; a size that varies by event is negative */

    trackd_client *client;
    trackd_metadata *metadata;
    trackd_reply *reply;

    td_model *model;
    td_devices devices;
    td_instance *instance;
    td_lane *lane;
    td_event event;
} backend;

/* Call backend_close afterwards, even on failure. */
td_code backend_open(backend *runner, const backend_options *options, td_error *error);
void backend_close(backend *runner);
/* The outputs last until the next call. */
td_code backend_run(backend *runner, const tensor_list *inputs, tensor_list *outputs, td_error *error);

#endif
