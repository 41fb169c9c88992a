/* The page at /metrics. docs/reference/monitoring.md lists its metrics. */
#ifndef TD_SERVER_HTTP_PROMETHEUS_H
#define TD_SERVER_HTTP_PROMETHEUS_H

#include "server/http/call.h"

/* Makes the reply to a TD_METRICS call, in Prometheus's text format. */
td_code td_prometheus_encode(td_call *call, td_error *error);

#endif
