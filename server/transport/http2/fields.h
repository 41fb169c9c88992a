/* Gives nghttp2 the headers and trailers of responses. Each function returns false if memory has run out. */
#ifndef TD_SERVER_TRANSPORT_HTTP2_FIELDS_H
#define TD_SERVER_TRANSPORT_HTTP2_FIELDS_H

#include <nghttp2/nghttp2.h>

#include "server/http/exchange.h"

/* Starts the response of an exchange that has been answered. If `body` is NULL, the stream ends there. */
bool td_submit_answer(nghttp2_session *framer, int32_t stream, const td_exchange *exchange,
                      const nghttp2_data_provider *body);
/* Starts the response of a streaming call. */
bool td_submit_stream_start(nghttp2_session *framer, int32_t stream, const nghttp2_data_provider *body);
/* Tells a client that has sent `Expect` to go on. */
bool td_submit_continue(nghttp2_session *framer, int32_t stream);
/* Ends a gRPC call whose response has been started. */
bool td_submit_status(nghttp2_session *framer, int32_t stream, const td_error *status);

#endif
