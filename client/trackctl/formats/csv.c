#include "client/trackctl/formats/csv.h"

#include <string.h>

#include "client/trackctl/formats/digits.h"

/* Saves a call for each field, while there is room already. */
static inline bool make_room(td_buffer *text, size_t more)
{
    return more < text->capacity - text->size || td_buffer_reserve(text, more);
}

void csv_repeat(td_buffer *text, size_t start, size_t size)
{
    if (text->failed || !make_room(text, size)) /* first, since it may move the bytes */
        return;
    memcpy(text->bytes + text->size, text->bytes + start, size);
    text->size += size;
}

static char *end_of(const td_buffer *text)
{
    return (char *)text->bytes + text->size;
}

static void end_field(td_buffer *text, char *end)
{
    *end = ',';
    text->size = (size_t)(end + 1 - (char *)text->bytes);
}

void csv_add_empty(td_buffer *text)
{
    if (make_room(text, 1))
        end_field(text, end_of(text));
}

void csv_add_integer(td_buffer *text, int64_t value)
{
    if (make_room(text, MAX_NUMBER_BYTES + 1))
        end_field(text, digits_of_integer(end_of(text), value));
}

void csv_add_unsigned(td_buffer *text, uint64_t value)
{
    if (make_room(text, MAX_NUMBER_BYTES + 1))
        end_field(text, digits_of_unsigned(end_of(text), value));
}

void csv_add_real(td_buffer *text, double value, int digits)
{
    if (make_room(text, MAX_NUMBER_BYTES + 1))
        end_field(text, digits_of_real(end_of(text), value, digits));
}

void csv_add_floats(td_buffer *text, const float *values, int count, int digits)
{
    for (int i = 0; i < count; i++)
        csv_add_real(text, values[i], digits);
}

void csv_add_text(td_buffer *text, const char *words, const char *suffix)
{
    const char *quote = strpbrk(words, ",;\"\r\n\t #") ? "\"" : "";
    td_buffer_append(text, quote, strlen(quote));
    for (; *words; words++)
        td_buffer_append(text, *words == '"' ? "\"\"" : words, *words == '"' ? 2 : 1);
    td_buffer_print(text, "%s%s", suffix, quote);
    csv_add_empty(text);
}

void csv_add_integer_rows(td_buffer *text, const int32_t *values, int64_t count, const void *fields,
                          size_t size)
{
    for (int64_t row = 0; row < count && make_room(text, MAX_NUMBER_BYTES + 1 + size); row++) {
        char *end = digits_of_integer(end_of(text), values[row]);
        *end = ',';
        memcpy(end + 1, fields, size);
        end[size] = '\n';
        text->size = (size_t)(end + size + 1 - (char *)text->bytes);
    }
}

void csv_end_row(td_buffer *text)
{
    if (text->size > 0 && text->bytes[text->size - 1] == ',')
        text->bytes[text->size - 1] = '\n';
    else
        td_buffer_append(text, "\n", 1);
}
