#ifndef TD_SERVER_HTTP_PROMETHEUS_H
#define TD_SERVER_HTTP_PROMETHEUS_H

#include "server/http/call.h"

/* Answers TD_METRICS, in Prometheus's text format. docs/reference/monitoring.md lists the metrics. */
td_code td_prometheus_encode(td_call *call, td_error *error);

#endif
