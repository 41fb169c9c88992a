/* Parses the numbers of a CSV file, as programs and spreadsheets write them. Beyond what strtod does, it
 * takes decimal commas, keeps 64-bit ids exact, notices digits that a spreadsheet has lost, and ignores the
 * locale. */
#ifndef TD_SRC_IO_NUMBER_H
#define TD_SRC_IO_NUMBER_H

#include <stdbool.h>

#include "common/tensor.h"

/* The end of the message for an id that a spreadsheet has rounded. */
#define TD_LOST_DIGITS                                                                                       \
    "has lost digits, as long ids do in a spreadsheet; use the original file, or keep the column as text"

/* How one file writes its numbers. All of them must use the same decimal mark. */
typedef struct {
    bool comma_allowed; /* as a decimal mark, since commas do not separate this file's fields */
    char decimal_mark;  /* 0 until one is seen */
} td_number_style;

/* Parses the whole of `text`, and stores it in `values[index]`, an array of `dtype`. Returns NULL on success,
 * or else what is wrong, worded to follow "which": "is out of range". */
const char *td_number_parse(const char *text, td_number_style *style, td_dtype dtype, void *values,
                            int64_t index);
/* As td_number_parse, for a number at the start of `text`. Returns a pointer past it, or NULL if anything is
 * wrong. */
const char *td_number_take(const char *text, td_number_style *style, td_dtype dtype, void *values,
                           int64_t index);

#endif
