/* How a status code is spelt over HTTP. */
#ifndef TD_PROTO_STATUS_H
#define TD_PROTO_STATUS_H

#include "common/error.h"

#define TD_GRPC_STATUS_HEADER "grpc-status"
#define TD_GRPC_MESSAGE_HEADER "grpc-message"
/* These come with a failure that one input, or one row of it, caused. */
#define TD_TENSOR_HEADER "trackd-tensor"
#define TD_ROW_HEADER "trackd-row"

/* Starts the message of a TD_UNAVAILABLE for an event that was running when a server's last device failed. It
 * may be the cause, so it is worth one more try, and no more. */
#define TD_DEVICE_LOST "device lost: "

/* The Connect protocol's name, such as "not_found". */
const char *td_status_name(td_code code);
unsigned td_status_to_http(td_code code);
/* The code of a failed call, from its gRPC status number if that is one of ours, or else its HTTP status. */
td_code td_status_of_failure(long grpc_status, long http_status);

#endif
