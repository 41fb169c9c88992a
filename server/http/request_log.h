#ifndef TD_SERVER_HTTP_REQUEST_LOG_H
#define TD_SERVER_HTTP_REQUEST_LOG_H

#include "server/http/exchange.h"

/* Sets the `id` of a request that failed, and logs it unless too many are failing. With `log_requests`, it
 * does so for every event too, without limit. */
void td_log_request(td_exchange *exchange, int64_t elapsed_us);

#endif
