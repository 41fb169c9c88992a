/* An adapter is one encoding of the protocol, REST or protobuf. It turns bytes into a td_call, and the call's
 * answer into bytes. */
#ifndef TD_SERVER_HTTP_ADAPTER_H
#define TD_SERVER_HTTP_ADAPTER_H

#include "server/http/call.h"

typedef struct {
    /* Sets `call->method` from the URL's path, before the body has come. Sets `*posted` if the method must be
     * sent as a POST. */
    td_code (*route)(td_call *call, const char *path, bool *posted, td_error *error);
    /* Fills `call->request` from `call->body`, and may free the body. */
    td_code (*decode)(td_call *call, td_error *error);
    /* Appends the answer of a call that has succeeded to `call->reply`, and sets `call->content_type`. */
    td_code (*encode)(td_call *call, td_error *error);
} td_adapter;

#endif
