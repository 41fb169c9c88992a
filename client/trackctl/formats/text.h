/* Text that is put together in memory, a CSV cell at a time. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_TEXT_H
#define TD_CLIENT_TRACKCTL_FORMATS_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Significant digits: those of "%g", and enough to read a float or a double back exactly. */
enum { BRIEF_DIGITS = 6, FLOAT_DIGITS = 9, DOUBLE_DIGITS = 17 };

/* Start it zeroed, and free `bytes`, which has no NUL. */
typedef struct {
    char *bytes;
    size_t size, capacity;
    bool failed; /* memory ran out, and something is missing */
} text_buffer;

void text_add(text_buffer *text, const void *bytes, size_t size);
void text_add_string(text_buffer *text, const char *string);
/* Adds again a part of what it holds. */
void text_repeat(text_buffer *text, size_t start, size_t size);

/* A cell is followed by a comma, and text_end_row makes the last of those the end of the line. */
void text_empty_cell(text_buffer *text);
void text_integer_cell(text_buffer *text, int64_t value);
void text_unsigned_cell(text_buffer *text, uint64_t value);
void text_real_cell(text_buffer *text, double value, int digits);
void text_float_cells(text_buffer *text, const float *values, int count, int digits);
/* `words`, and then `suffix`, which needs no quoting. */
void text_word_cell(text_buffer *text, const char *words, const char *suffix);
void text_end_row(text_buffer *text);

/* Replaces the text by a gzip file of it. */
void text_gzip(text_buffer *text);

#endif
