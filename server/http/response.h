#ifndef TD_SERVER_HTTP_RESPONSE_H
#define TD_SERVER_HTTP_RESPONSE_H

#include "server/http/exchange.h"

/* Answers an exchange on its connection, which is closed afterwards if `last` is set. */
enum MHD_Result td_respond(td_exchange *exchange, struct MHD_Connection *connection, bool last);

#endif
