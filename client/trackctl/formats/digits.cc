#include "client/trackctl/formats/digits.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

char *digits_of_integer(char *out, int64_t value)
{
    return std::to_chars(out, out + MAX_NUMBER_BYTES, value).ptr;
}

char *digits_of_unsigned(char *out, uint64_t value)
{
    return std::to_chars(out, out + MAX_NUMBER_BYTES, value).ptr;
}

/* Writes a float that needs no exponent, in under half the time of to_chars; or returns null. Its 24 bits
 * times 10^12 fit in a double exactly, so it is rounded only once, and to even, as printf does. */
static char *digits_of_plain_float(char *out, double value, int precision)
{
    enum { MOST_DIGITS = 9, MOST_ZEROS = 3 }; /* "%g" writes 0.0001, but 1e-05 */
    static const double powers[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    const double size = std::fabs(value);
    if (precision < 1 || precision > MOST_DIGITS || !(size >= 1e-4 && size < powers[precision]) ||
        size != (float)size)
        return nullptr;
    int decimals = 0;
#pragma GCC unroll 12
    for (int power = 0; power < MOST_DIGITS + MOST_ZEROS; power++)
        decimals += size * powers[power] < powers[precision - 1];
    const uint32_t digits = (uint32_t)std::rint(size * powers[decimals]);
    if (digits == powers[precision]) /* rounding gave it one more, and perhaps an exponent */
        return nullptr;
    /* The digits are padded with zeros to one length, since loops and copies of a fixed size need no
     * branches. */
    enum { PADDED = 1 + MOST_ZEROS + MOST_DIGITS, COPIED = 16 };
    char padded[PADDED + COPIED] = "000";
    std::to_chars(padded + MOST_ZEROS, padded + PADDED, 1000000000U + digits);
    padded[MOST_ZEROS] = '0';
    const int point = PADDED - decimals, first = std::min(PADDED - precision, point - 1);
    *out = '-';
    out += value < 0;
    std::memcpy(out, padded + first, COPIED);
    out += point - first;
    *out = '.';
    std::memcpy(out + 1, padded + point, COPIED);
    for (out += decimals; *out == '0';)
        out--;
    return out + (*out != '.');
}

char *digits_of_real(char *out, double value, int precision)
{
    if (char *end = digits_of_plain_float(out, value, precision))
        return end;
    return std::to_chars(out, out + MAX_NUMBER_BYTES, value, std::chars_format::general, precision).ptr;
}
