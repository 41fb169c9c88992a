#ifndef TD_TESTS_FUZZ_REQUEST_H
#define TD_TESTS_FUZZ_REQUEST_H

#include "server/http/call.h"
#include "tests/fuzz/harness.h"

/* Returns the daemon's queue and models, which the first call starts. The models are in the folder
 * TRACKD_FUZZ_MODELS. */
const td_service *fuzz_service(void);
/* Aborts unless every request has given back what it held. */
void fuzz_check_at_rest(void);

/* Takes a request through the daemon's handlers, queue and models, with no socket. The input is the path, any
 * lines "NAME: VALUE", an empty line, and the body. */
void fuzz_request(const uint8_t *data, size_t size, const char *content_type);

#endif
