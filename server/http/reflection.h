/* gRPC's server reflection, by which tools such as grpcurl learn the schema from the daemon. */
#ifndef TD_SERVER_HTTP_REFLECTION_H
#define TD_SERVER_HTTP_REFLECTION_H

#include "server/http/call.h"

/* Sets `call->question` from the body of a TD_REFLECTION call. */
td_code td_reflection_decode(td_call *call, td_error *error);
/* Appends its answer to `call->reply`. A file or symbol that is unknown is an answer too, and no failure. */
td_code td_reflection_encode(td_call *call, td_error *error);

#endif
