/* Hands an exchange's answer to libmicrohttpd. */
#ifndef TD_SERVER_TRANSPORT_HTTP1_RESPONSE_H
#define TD_SERVER_TRANSPORT_HTTP1_RESPONSE_H

#include <microhttpd.h>

#include "server/http/exchange.h"

/* Whether libmicrohttpd can send a response from several pieces of memory, which saves copying large outputs.
 * That came in 0.9.73, and AlmaLinux 9 has 0.9.72. */
#define TD_HTTP1_SENDS_PIECES (MHD_VERSION >= 0x00097300)

/* Calls td_exchange_answer and queues the response, which borrows from the exchange until td_exchange_end. If
 * `last` is set, the connection closes afterwards, unless that would lose trailers. Returns MHD_NO if it must
 * close with no response. */
enum MHD_Result td_http1_respond(td_exchange *exchange, struct MHD_Connection *connection, bool last);

#endif
