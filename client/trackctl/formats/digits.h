/* Formats numbers with std::to_chars, which gives printf's digits at a quarter of its cost. Each function
 * writes at most MAX_NUMBER_BYTES at `out`, with no NUL, and returns a pointer past the last of them. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_DIGITS_H
#define TD_CLIENT_TRACKCTL_FORMATS_DIGITS_H

#include <stdint.h>

#include "common/macros.h"

TD_BEGIN_C

enum { MAX_NUMBER_BYTES = 32 };

char *digits_of_integer(char *out, int64_t value);
char *digits_of_unsigned(char *out, uint64_t value);
/* Writes what "%.*g" would, for a `precision` of up to 17. */
char *digits_of_real(char *out, double value, int precision);

TD_END_C

#endif
