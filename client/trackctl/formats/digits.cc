#include "client/trackctl/formats/digits.h"

#include <charconv>

char *digits_of_integer(char *out, int64_t value)
{
    return std::to_chars(out, out + MAX_NUMBER_BYTES, value).ptr;
}

char *digits_of_unsigned(char *out, uint64_t value)
{
    return std::to_chars(out, out + MAX_NUMBER_BYTES, value).ptr;
}

char *digits_of_real(char *out, double value, int precision)
{
    return std::to_chars(out, out + MAX_NUMBER_BYTES, value, std::chars_format::general, precision).ptr;
}
