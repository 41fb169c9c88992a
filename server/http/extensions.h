/* The answers to ModelConfig and ModelStatistics, which are Triton's extensions of the protocol. Each is
 * built as a protobuf message in the call's heap, and REST writes that same message as JSON. */
#ifndef TD_SERVER_HTTP_EXTENSIONS_H
#define TD_SERVER_HTTP_EXTENSIONS_H

#include "proto/wire.h"
#include "server/http/call.h"

/* Builds the configuration of the call's model: its tensors and its hash. */
td_code td_triton_config(td_call *call, Inference__ConfigReply *reply, td_error *error);
/* Builds the statistics of the call's model, or of every model if the call names none. */
td_code td_triton_statistics(td_call *call, Inference__StatisticsReply *reply, td_error *error);

/* Returns a configuration or statistics as a new JSON object that has every field, as Triton writes it; or
 * NULL if memory has run out. It does not handle the protocol's other messages. */
json_t *td_message_json(const ProtobufCMessage *message);

#endif
