/* The protobuf encoding: POST /inference.GRPCInferenceService/METHOD, with one message each way. It serves
 * both Connect and gRPC, whose frames the exchange removes and adds. */
#ifndef TD_SERVER_HTTP_PROTOBUF_ADAPTER_H
#define TD_SERVER_HTTP_PROTOBUF_ADAPTER_H

#include "server/http/adapter.h"

extern const td_adapter td_protobuf_adapter;

/* Whether a URL's path is under the inference service or gRPC's health service. */
bool td_is_protobuf_path(const char *path);
/* Appends the message by which ModelStreamInfer says that one event has failed, while the stream goes on. */
td_code td_protobuf_encode_failure(td_call *call, const td_error *failure, td_error *error);

#endif
