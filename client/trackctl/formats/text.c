#include "client/trackctl/formats/text.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "client/trackctl/formats/digits.h"

enum { LEAST_CAPACITY = 4096, FASTEST_COMPRESSION = 1 };

static bool grow(text_buffer *text, size_t more)
{
    const size_t capacity = TD_MAX(TD_MAX(text->size + more, 2 * text->capacity), LEAST_CAPACITY);
    char *grown = text->failed ? NULL : realloc(text->bytes, capacity);
    text->failed = !grown;
    if (grown)
        *text = (text_buffer){grown, text->size, capacity};
    return grown;
}

static inline bool make_room(text_buffer *text, size_t more)
{
    return more < text->capacity - text->size || grow(text, more);
}

void text_add(text_buffer *text, const void *bytes, size_t size)
{
    if (size == 0 || !make_room(text, size))
        return;
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
}

void text_add_string(text_buffer *text, const char *string)
{
    text_add(text, string, strlen(string));
}

void text_repeat(text_buffer *text, size_t start, size_t size)
{
    if (make_room(text, size + 1)) /* first, since it may move the bytes */
        text_add(text, text->bytes + start, size);
}

static void end_cell(text_buffer *text, char *end)
{
    *end = ',';
    text->size = (size_t)(end + 1 - text->bytes);
}

void text_empty_cell(text_buffer *text)
{
    if (make_room(text, 1))
        end_cell(text, text->bytes + text->size);
}

void text_integer_cell(text_buffer *text, int64_t value)
{
    if (make_room(text, MAX_NUMBER_BYTES + 1))
        end_cell(text, digits_of_integer(text->bytes + text->size, value));
}

void text_unsigned_cell(text_buffer *text, uint64_t value)
{
    if (make_room(text, MAX_NUMBER_BYTES + 1))
        end_cell(text, digits_of_unsigned(text->bytes + text->size, value));
}

void text_real_cell(text_buffer *text, double value, int digits)
{
    if (make_room(text, MAX_NUMBER_BYTES + 1))
        end_cell(text, digits_of_real(text->bytes + text->size, value, digits));
}

void text_float_cells(text_buffer *text, const float *values, int count, int digits)
{
    for (int i = 0; i < count; i++)
        text_real_cell(text, values[i], digits);
}

void text_word_cell(text_buffer *text, const char *words, const char *suffix)
{
    const char *quote = strpbrk(words, ",;\"\r\n\t #") ? "\"" : "";
    text_add_string(text, quote);
    for (; *words; words++)
        text_add(text, *words == '"' ? "\"\"" : words, *words == '"' ? 2 : 1);
    text_add_string(text, suffix);
    text_add_string(text, quote);
    text_empty_cell(text);
}

void text_end_row(text_buffer *text)
{
    if (text->size > 0 && text->bytes[text->size - 1] == ',')
        text->bytes[text->size - 1] = '\n';
    else
        text_add_string(text, "\n");
}

void text_gzip(text_buffer *text)
{
    struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(FASTEST_COMPRESSION);
    text_buffer packed = {.failed = text->failed || !deflater};
    if (!packed.failed && grow(&packed, libdeflate_gzip_compress_bound(deflater, text->size)))
        packed.size =
            libdeflate_gzip_compress(deflater, text->bytes, text->size, packed.bytes, packed.capacity);
    libdeflate_free_compressor(deflater);
    free(text->bytes);
    *text = packed;
}
