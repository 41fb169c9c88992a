#include "src/core/input_values.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 64 }; /* a fixed length without early exits, so that the compiler vectorises it */

static int64_t row_of(const td_tensor *input, int64_t element)
{
    return element / (td_tensor_elements(input) / input->shape[0]);
}

bool td_input_is_blank(const td_tensor *input)
{
    static const uint64_t signs[] = {
        [TD_FP16] = 0x8000800080008000, [TD_FP32] = 0x8000000080000000, [TD_FP64] = 0x8000000000000000};
    const int64_t elements = td_tensor_elements(input);
    if (elements <= 0 || !input->data)
        return elements == 0;
    const uint64_t kept = ~signs[input->dtype];
    const char *bytes = input->data;
    size_t left = td_tensor_bytes(input);
    uint64_t word = 0;
    for (; left >= sizeof word; left -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        if (word & kept)
            return false;
    }
    memcpy(&word, bytes, left);
    return !(word & kept);
}

int64_t td_find_nonfinite(const float *values, int64_t count)
{
    int64_t at = 0;
    for (; at + BLOCK <= count; at += BLOCK) {
        int bad = 0;
        for (int i = 0; i < BLOCK; i++)
            bad |= !(fabsf(values[at + i]) <= FLT_MAX);
        if (bad)
            break;
    }
    for (; at < count; at++)
        if (!isfinite(values[at]))
            return at;
    return -1;
}

td_code td_input_check_finite(const td_tensor *input, td_error *error)
{
    const float *values = input->data;
    const int64_t bad = td_find_nonfinite(values, td_tensor_elements(input));
    if (bad < 0)
        return TD_OK;
    return td_fail_at(error, input->name, row_of(input, bad), "input '%s' has %s in row %" PRId64,
                      input->name, isnan(values[bad]) ? "a NaN" : "an infinite value", row_of(input, bad));
}

#define COPY_BLOCK(to_type, to, from_type, from)                                                             \
    for (int i = 0; i < BLOCK; i++)                                                                          \
    ((to_type *)(to))[i] = (to_type)((const from_type *)(from))[i]

// NOLINTBEGIN(bugprone-signed-char-misuse): these are numbers
static void widen(td_dtype dtype, const void *restrict values, int64_t *restrict wide)
{
    if (dtype == TD_INT8)
        COPY_BLOCK(int64_t, wide, int8_t, values);
    else if (dtype == TD_UINT8 || dtype == TD_BOOL)
        COPY_BLOCK(int64_t, wide, uint8_t, values);
    else if (dtype == TD_INT16)
        COPY_BLOCK(int64_t, wide, int16_t, values);
    else if (dtype == TD_UINT16)
        COPY_BLOCK(int64_t, wide, uint16_t, values);
    else if (dtype == TD_INT32)
        COPY_BLOCK(int64_t, wide, int32_t, values);
    else if (dtype == TD_UINT32)
        COPY_BLOCK(int64_t, wide, uint32_t, values);
    else
        COPY_BLOCK(int64_t, wide, int64_t, values);
}
// NOLINTEND(bugprone-signed-char-misuse)

static void narrow(const int64_t *restrict wide, size_t size, void *restrict values)
{
    if (size == sizeof(uint8_t))
        COPY_BLOCK(uint8_t, values, int64_t, wide);
    else if (size == sizeof(uint16_t))
        COPY_BLOCK(uint16_t, values, int64_t, wide);
    else if (size == sizeof(uint32_t))
        COPY_BLOCK(uint32_t, values, int64_t, wide);
    else
        COPY_BLOCK(int64_t, values, int64_t, wide);
}

/* Not zero if the value is outside the range, whose length is a power of two. */
static uint64_t excess(int64_t value, td_integer_range range)
{
    return ((uint64_t)value - (uint64_t)range.least) & ~((uint64_t)range.most - (uint64_t)range.least);
}

/* The first of the block that does not fit, or BLOCK. */
static int convert_block(td_dtype from, const void *source, td_dtype to, void *target)
{
    td_integer_range range = td_dtype_range(to);
    if (from == TD_UINT64) /* whose upper half looks negative once it is widened */
        range.least = 0;
    int64_t wide[BLOCK];
    widen(from, source, wide);
    narrow(wide, td_dtype_size(to), target);
    uint64_t any = 0;
    for (int i = 0; i < BLOCK; i++)
        any |= excess(wide[i], range);
    int fitting = any ? 0 : BLOCK;
    while (fitting < BLOCK && !excess(wide[fitting], range))
        fitting++;
    return fitting;
}

static td_code fail_to_fit(const td_tensor *input, int64_t element, td_dtype dtype, td_error *error)
{
    const td_integer_range range = td_dtype_range(dtype);
    return td_fail_at(error, input->name, row_of(input, element),
                      "input '%s' has a value in row %" PRId64 " that does not fit %s, which holds %" PRId64
                      " to %" PRId64,
                      input->name, row_of(input, element), td_dtype_name(dtype), range.least, range.most);
}

typedef union {
    uint16_t of_16[BLOCK];
    uint32_t of_32[BLOCK];
    uint64_t of_64[BLOCK];
} any_block;

td_code td_input_convert(const td_tensor *input, td_dtype dtype, void *values, td_error *error)
{
    const size_t count = (size_t)td_tensor_elements(input);
    const size_t from_size = td_dtype_size(input->dtype), to_size = td_dtype_size(dtype);
    any_block last_source = {.of_64 = {0}}, last_target;
    for (size_t at = 0; at < count; at += BLOCK) {
        const void *source = (const char *)input->data + at * from_size;
        void *target = (char *)values + at * to_size;
        const bool is_short = count - at < BLOCK;
        if (is_short)
            source = memcpy(&last_source, source, (count - at) * from_size);
        const int fitting = convert_block(input->dtype, source, dtype, is_short ? &last_target : target);
        if (fitting < BLOCK)
            return fail_to_fit(input, (int64_t)at + fitting, dtype, error);
        if (is_short)
            memcpy(target, &last_target, (count - at) * to_size);
    }
    return TD_OK;
}
