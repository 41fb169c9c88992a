/* The answers to Triton's ModelConfig and ModelStatistics. Each is built once, as a protobuf message that
 * lives in the call, and REST writes that message as JSON. */
#ifndef TD_SERVER_HTTP_EXTENSIONS_H
#define TD_SERVER_HTTP_EXTENSIONS_H

#include "proto/wire.h"
#include "server/http/call.h"

td_code td_call_config(td_call *call, Inference__ConfigReply *reply, td_error *error);
/* Of the call's model, or of every model if it names none. */
td_code td_call_statistics(td_call *call, Inference__StatisticsReply *reply, td_error *error);

/* Of either of those, with every field, as Triton writes it. NULL if memory has run out. */
json_t *td_message_json(const ProtobufCMessage *message);

#endif
