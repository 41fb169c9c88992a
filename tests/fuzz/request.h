#ifndef TD_TESTS_FUZZ_REQUEST_H
#define TD_TESTS_FUZZ_REQUEST_H

#include "tests/fuzz/harness.h"

/* Takes a request through the daemon's handlers, queue and models, with no socket. The input is the path, any
 * lines "NAME: VALUE", an empty line, and the body. The models are in the folder TRACKD_FUZZ_MODELS. */
void fuzz_request(const uint8_t *data, size_t size, const char *content_type);

#endif
