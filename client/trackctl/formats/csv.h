/* Builds CSV text in a buffer, a field at a time. Each csv_add function appends a value and a comma, and
 * csv_end_row turns the last comma into a line end. If memory runs out, the buffer is marked as failed. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_CSV_H
#define TD_CLIENT_TRACKCTL_FORMATS_CSV_H

#include "common/buffer.h"

/* Numbers of significant digits: those of "%g", and enough to read a float or a double back exactly. */
enum { BRIEF_DIGITS = 6, FLOAT_DIGITS = 9, DOUBLE_DIGITS = 17 };

void csv_add_empty(td_buffer *text);
void csv_add_integer(td_buffer *text, int64_t value);
void csv_add_unsigned(td_buffer *text, uint64_t value);
/* Adds a number with that many significant digits, as "%.*g" would print it. */
void csv_add_real(td_buffer *text, double value, int digits);
/* Adds `count` numbers, each as a field of its own. */
void csv_add_floats(td_buffer *text, const float *values, int count, int digits);
/* Adds `words` and then `suffix` as one field, quoted if `words` need it. `suffix` must need no quoting. */
void csv_add_text(td_buffer *text, const char *words, const char *suffix);
/* Adds a whole row for each of `count` values: the value, and then the `size` bytes of `fields`, which were
 * made by the functions above. */
void csv_add_integer_rows(td_buffer *text, const int32_t *values, int64_t count, const void *fields,
                          size_t size);
/* Appends a copy of the `size` bytes at offset `start` of the buffer, which is cheaper than formatting them
 * again. It adds no comma. */
void csv_repeat(td_buffer *text, size_t start, size_t size);
void csv_end_row(td_buffer *text);

#endif
