#include "proto/text.h"

#include <string.h>

/* The length of the UTF-8 sequence that starts `text`, or 0 if it is NUL or ill-formed. */
static size_t sequence_length(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    const size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000}; /* below is an overlong form */
    const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || is_surrogate ? 0 : length;
}

td_code td_text_copy(td_heap *heap, const void *bytes, size_t size, const char *what, const char **text,
                     td_error *error)
{
    *text = "";
    if (size == 0)
        return TD_OK;
    if (size > TD_MAX_TEXT)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s is longer than %d bytes", what, TD_MAX_TEXT);
    char *copy = NULL;
    TD_HEAP_TRY(heap, copy, size + 1, error);
    memcpy(copy, bytes, size);
    copy[size] = '\0';
    for (size_t at = 0, length = 0; at < size; at += length) {
        length = sequence_length(copy + at);
        if (length == 0)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s %s", what,
                           copy[at] ? "is not UTF-8" : "holds a NUL character");
    }
    *text = copy;
    return TD_OK;
}

size_t td_text_printable_length(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    /* 0xc2 0x80 to 0xc2 0x9f are the C1 control characters. */
    const bool is_control = bytes[0] < ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
    return is_control ? 0 : sequence_length(text);
}

void td_text_clean(char *text)
{
    while (*text) {
        const size_t length = td_text_printable_length(text);
        if (length == 0)
            *text++ = '?';
        else
            text += length;
    }
}
