/* Hands an exchange's answer to libmicrohttpd, with its headers and trailers. */
#ifndef TD_SERVER_HTTP_RESPONSE_H
#define TD_SERVER_HTTP_RESPONSE_H

#include "server/http/exchange.h"

/* Calls td_exchange_answer and queues the response, which borrows from the exchange until td_exchange_end. If
 * `last` is set, the connection closes afterwards. Returns MHD_NO if it must close with no response. */
enum MHD_Result td_respond(td_exchange *exchange, struct MHD_Connection *connection, bool last);

#endif
