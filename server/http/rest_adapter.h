/* The REST encoding: the /v2 paths, whose bodies are JSON that binary tensors may follow, and /metrics. */
#ifndef TD_SERVER_HTTP_REST_ADAPTER_H
#define TD_SERVER_HTTP_REST_ADAPTER_H

#include "server/http/adapter.h"

extern const td_adapter td_rest_adapter;

#endif
