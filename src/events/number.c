#include "src/events/number.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LENGTH = 127 };

typedef struct {
    const char *text; /* after the sign */
    uint64_t digits;  /* all of them, as one whole number */
    int whole_digits, decimals;
    char mark;
    bool negative, overflowed, has_exponent;
} numeral;

static const char *scan_digits(const char *at, numeral *number, int *count)
{
    for (; *at >= '0' && *at <= '9'; at++, ++*count) {
        number->overflowed |= __builtin_mul_overflow(number->digits, 10, &number->digits);
        number->overflowed |= __builtin_add_overflow(number->digits, *at - '0', &number->digits);
    }
    return at;
}

/* Spreadsheets in Nordic locales write the typographer's minus sign. */
static const char *scan_sign(const char *text, numeral *number)
{
    static const char minus_sign[] = "\xE2\x88\x92";
    const bool is_typographic = *text == minus_sign[0] && strncmp(text, minus_sign, strlen(minus_sign)) == 0;
    number->negative = *text == '-' || is_typographic;
    return text + (is_typographic ? strlen(minus_sign) : *text == '-' || *text == '+');
}

static bool scan(const char *text, numeral *number)
{
    *number = (numeral){0};
    number->text = scan_sign(text, number);
    const char *at = scan_digits(number->text, number, &number->whole_digits);
    if (*at == '.' || *at == ',') {
        number->mark = *at;
        at = scan_digits(at + 1, number, &number->decimals);
    }
    if (*at == 'e' || *at == 'E') {
        at += 1 + (at[1] == '-' || at[1] == '+');
        const size_t length = strspn(at, "0123456789");
        if (length == 0)
            return false;
        number->has_exponent = true;
        at += length;
    }
    return *at == '\0' && number->whole_digits + number->decimals > 0 && at - text <= MAX_LENGTH;
}

static double size_of(const numeral *number)
{
    /* The quotient of two exact doubles is correctly rounded, and far quicker than strtod. */
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (!number->has_exponent && !number->overflowed && number->digits >> DBL_MANT_DIG == 0 &&
        number->decimals < (int)TD_COUNT(powers))
        return (double)number->digits / powers[number->decimals];
    char copy[MAX_LENGTH + 1];
    memcpy(copy, number->text, strlen(number->text) + 1);
    if (number->mark == ',')
        *strchr(copy, ',') = '.';
    return strtod(copy, NULL);
}

/* Leaves the size of a number that has a fraction or an exponent in `digits`. */
static const char *make_whole(numeral *number)
{
    const double rounded_from = 1e11; /* where spreadsheets start to write ids with an exponent */
    const double size = size_of(number);
    if (size >= rounded_from)
        return "has lost digits, as long ids do in a spreadsheet; use the original file, or keep the column "
               "as text";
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

const char *td_number_parse(const char *text, td_number_style *style, td_dtype dtype, void *values,
                            int64_t index)
{
    numeral number;
    if (!scan(text, &number))
        return "is not a plain number";
    const char *fault = number.mark ? note_mark(style, number.mark) : NULL;
    if (fault)
        return fault;
    if (dtype < TD_FP16) {
        fault = number.mark || number.has_exponent ? make_whole(&number) : NULL;
        return fault ? fault : store_integer(&number, dtype, values, index);
    }
    if (dtype == TD_FP16)
        return "cannot be read as FP16";
    const double value = number.negative ? -size_of(&number) : size_of(&number);
    if (dtype == TD_FP32 ? isinf((float)value) : isinf(value))
        return "is out of range";
    if (dtype == TD_FP32)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = value;
    return NULL;
}
