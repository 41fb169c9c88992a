/* How a failure travels over HTTP: its headers, and the names and HTTP statuses of the td_code values. */
#ifndef TD_PROTO_STATUS_H
#define TD_PROTO_STATUS_H

#include "common/error.h"

/* The td_code as a number, and the message, percent-encoded. */
#define TD_GRPC_STATUS_HEADER "grpc-status"
#define TD_GRPC_MESSAGE_HEADER "grpc-message"
/* The name of the input that caused a failure, percent-encoded, and the row at fault, counted from 0. Each is
 * sent only if it is known. */
#define TD_TENSOR_HEADER "trackd-tensor"
#define TD_ROW_HEADER "trackd-row"

/* The message of a TD_UNAVAILABLE starts with this if a device failed while running the event, and no other
 * could take it. The event may be the cause, so a client should retry it only once. */
#define TD_DEVICE_LOST "device lost: "

/* Returns the Connect protocol's name for a failure's code, such as "not_found". */
const char *td_status_name(td_code code);
/* Returns the HTTP status for a failure's code, such as 404. */
unsigned td_status_to_http(td_code code);
/* Returns the code of a failed call. It goes by `grpc_status` if that is a failure that td_code has, and
 * otherwise by `http_status`, which is all that a proxy's own failure gives. */
td_code td_status_of_failure(long grpc_status, long http_status);

#endif
