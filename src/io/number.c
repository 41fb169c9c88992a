#include "src/io/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This parser is kept because it reads a coordinate 6.8 times as fast as strtod (`make bench-parsers`). It is
 * only 1.9 times as fast as std::from_chars, but that takes no decimal comma, and would make the engine need
 * libstdc++. */

enum {
    MAX_LENGTH = 127,     /* characters in a number */
    SAFE_DIGITS = 19,     /* any number with this many digits fits in 64 bits */
    HUGE_EXPONENT = 1000, /* with MAX_LENGTH digits, any greater exponent also gives 0 or infinity */
};

typedef struct {
    const char *text, *end; /* after the sign, and after the number */
    uint64_t digits;        /* all of them, as one whole number */
    int whole_digits, decimals, exponent;
    char mark;
    bool negative, overflowed, has_exponent;
} numeral;

/* All of these are exact. */
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool is_digit(char c)
{
    return (unsigned)(c - '0') < 10;
}

static const char *scan_digits(const char *at, uint64_t *digits)
{
    for (; is_digit(*at); at++)
        *digits = 10 * *digits + (unsigned)(*at - '0');
    return at;
}

static bool overflows(const char *at, const char *end)
{
    uint64_t digits = 0;
    for (; at < end; at++)
        if (is_digit(*at) && (__builtin_mul_overflow(digits, 10, &digits) ||
                              __builtin_add_overflow(digits, *at - '0', &digits)))
            return true;
    return false;
}

/* Spreadsheets in Nordic locales write the typographer's minus sign. */
static const char *scan_sign(const char *text, numeral *number)
{
    static const char minus_sign[] = "\xE2\x88\x92";
    number->negative = *text == minus_sign[0] && strncmp(text, minus_sign, strlen(minus_sign)) == 0;
    if (number->negative)
        return text + strlen(minus_sign);
    number->negative = *text == '-';
    return text + (number->negative | (*text == '+'));
}

/* NULL if there are no digits. */
static const char *scan_exponent(const char *text, numeral *number)
{
    const char *at = text + (*text == '-' || *text == '+');
    if (!is_digit(*at))
        return NULL;
    int size = 0;
    for (; is_digit(*at); at++)
        size = TD_MIN(10 * size + (*at - '0'), HUGE_EXPONENT);
    number->exponent = *text == '-' ? -size : size;
    number->has_exponent = true;
    return at;
}

static bool scan(const char *text, bool comma_is_mark, numeral *number)
{
    *number = (numeral){0};
    number->text = scan_sign(text, number);
    const char *at = scan_digits(number->text, &number->digits);
    number->whole_digits = (int)(at - number->text);
    if (*at == '.' || (comma_is_mark && *at == ',')) {
        const char *fraction = at + 1;
        number->mark = *at;
        at = scan_digits(fraction, &number->digits);
        number->decimals = (int)(at - fraction);
    }
    const int digit_count = number->whole_digits + number->decimals;
    number->overflowed = digit_count > SAFE_DIGITS && overflows(number->text, at);
    number->end = *at == 'e' || *at == 'E' ? scan_exponent(at + 1, number) : at;
    return number->end && digit_count > 0 && number->end - text <= MAX_LENGTH;
}

/* strtod is given digits and a power of ten but no decimal mark, which it would take from the program's
 * locale. */
__attribute__((noinline)) static double size_by_strtod(const numeral *number, int power)
{
    char copy[MAX_LENGTH + sizeof "e-2147483648"], *out = copy;
    for (const char *at = number->text; out < copy + number->whole_digits + number->decimals; at++)
        if (is_digit(*at))
            *out++ = *at;
    snprintf(out, sizeof copy - MAX_LENGTH, "e%d", power);
    return strtod(copy, NULL);
}

/* Returns the number's absolute value. */
static double size_of(const numeral *number)
{
    /* The quotient or product of two exact doubles is correctly rounded, and far quicker than strtod. */
    const int power = number->exponent - number->decimals;
    if (number->overflowed || number->digits >> DBL_MANT_DIG != 0 || abs(power) >= (int)TD_COUNT(powers))
        return size_by_strtod(number, power);
    return power > 0 ? (double)number->digits * powers[power] : (double)number->digits / powers[-power];
}

/* Leaves the size of a number that has a fraction or an exponent in `digits`. */
static const char *make_whole(numeral *number)
{
    const double rounded_from = 1e11; /* where spreadsheets start to write ids with an exponent */
    const double size = size_of(number);
    if (size >= rounded_from)
        return TD_LOST_DIGITS;
    if (!number->has_exponent && number->decimals == 3 && number->whole_digits <= 3 && size >= 1)
        return "may have a thousands separator; write whole numbers with digits only";
    if (size != floor(size))
        return "is not a whole number";
    number->digits = (uint64_t)size;
    number->overflowed = false;
    return NULL;
}

static const char *store_integer(const numeral *number, td_dtype dtype, void *values, int64_t index)
{
    const size_t size = td_dtype_size(dtype);
    const bool is_signed = dtype >= TD_INT8;
    uint64_t limit = dtype == TD_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size + is_signed);
    if (number->negative)
        limit = is_signed ? limit + 1 : 0;
    if (number->overflowed || number->digits > limit)
        return "is out of range";
    const uint64_t bits = number->negative ? -number->digits : number->digits;
    if (size == 8)
        ((uint64_t *)values)[index] = bits;
    else if (size == 4)
        ((uint32_t *)values)[index] = (uint32_t)bits;
    else if (size == 2)
        ((uint16_t *)values)[index] = (uint16_t)bits;
    else
        ((uint8_t *)values)[index] = (uint8_t)bits;
    return NULL;
}

static const char *note_mark(td_number_style *style, char mark)
{
    if (mark == ',' && !style->comma_allowed)
        return "has a comma; in a comma-separated file, use a decimal point and no thousands separator";
    if (style->decimal_mark && style->decimal_mark != mark)
        return "has another decimal mark than the numbers before it; use one mark, and no thousands "
               "separator";
    style->decimal_mark = mark;
    return NULL;
}

static const char *store(numeral *number, td_number_style *style, td_dtype dtype, void *values, int64_t index)
{
    const char *fault = number->mark ? note_mark(style, number->mark) : NULL;
    if (fault)
        return fault;
    if (dtype < TD_FP16) {
        fault = number->mark || number->has_exponent ? make_whole(number) : NULL;
        return fault ? fault : store_integer(number, dtype, values, index);
    }
    if (dtype == TD_FP16)
        return "cannot be read as FP16";
    const double value = size_of(number) * (1 - 2 * number->negative); /* a branch here is unpredictable */
    if (dtype == TD_FP32 ? isinf((float)value) : isinf(value))
        return "is out of range";
    if (dtype == TD_FP32)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = value;
    return NULL;
}

const char *td_number_parse(const char *text, td_number_style *style, td_dtype dtype, void *values,
                            int64_t index)
{
    numeral number;
    return scan(text, true, &number) && *number.end == '\0' ? store(&number, style, dtype, values, index)
                                                            : "is not a plain number";
}

__attribute__((flatten, noinline)) static const char *take_any(const char *text, td_number_style *style,
                                                               td_dtype dtype, void *values, int64_t index)
{
    numeral number;
    return scan(text, style->comma_allowed, &number) && !store(&number, style, dtype, values, index)
               ? number.end
               : NULL;
}

/* Whether a number surely ends before this byte. */
static bool ends_number(char next, const td_number_style *style)
{
    return next == (style->comma_allowed ? ';' : ',') || next == '\n' || next == '\r' || next == '\t';
}

/* Most numbers are short integers, or decimals with a point and no exponent. They need none of take_any's
 * checks, and get the same values here in two thirds of the time. */
const char *td_number_take(const char *text, td_number_style *style, td_dtype dtype, void *values,
                           int64_t index)
{
    enum { INT32_DIGITS = 9 }; /* any number with this many fits */
    const int64_t negative = *text == '-', sign = 1 - 2 * negative;
    uint64_t digits = 0;
    const char *first = text + negative, *point = scan_digits(first, &digits);
    if (dtype == TD_FP32 && *point == '.' && style->decimal_mark == '.' && point > first) {
        const char *end = scan_digits(point + 1, &digits);
        if (end - first - 1 <= DBL_DIG && ends_number(*end, style)) {
            ((float *)values)[index] =
                (float)((double)(int64_t)digits / powers[end - point - 1] * (double)sign);
            return end;
        }
    } else if ((dtype == TD_INT32 || dtype == TD_INT64) && point > first && point - first <= INT32_DIGITS &&
               ends_number(*point, style)) {
        if (dtype == TD_INT32)
            ((int32_t *)values)[index] = (int32_t)(sign * (int64_t)digits);
        else
            ((int64_t *)values)[index] = sign * (int64_t)digits;
        return point;
    }
    return take_any(text, style, dtype, values, index);
}
