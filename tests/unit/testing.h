/* cmocka, after the headers that it needs, and what any test may want. */
#ifndef TD_TESTS_UNIT_TESTING_H
#define TD_TESTS_UNIT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/error.h"

static inline void assert_failed_with(const td_error *error, td_code code, const char *words)
{
    if (error->code != code || !strstr(error->message, words))
        fail_msg("expected %d and '%s', but got %d and '%s'", code, words, error->code, error->message);
}

/* xorshift32, from any seed but 0. */
static inline uint32_t next_bits(uint32_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    return *state ^= *state << 5;
}

#endif
