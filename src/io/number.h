/* Numbers as programs and spreadsheets write them in a cell. */
#ifndef TD_SRC_IO_NUMBER_H
#define TD_SRC_IO_NUMBER_H

#include <stdbool.h>

#include "common/tensor.h"

#define TD_LOST_DIGITS                                                                                       \
    "has lost digits, as long ids do in a spreadsheet; use the original file, or keep the column as text"

/* What one file has shown of its style so far. */
typedef struct {
    bool comma_allowed;
    char decimal_mark; /* 0 until one is seen */
} td_number_style;

/* Stores `text` in `values[index]`. Returns NULL, or else what is wrong with it, to follow "which". */
const char *td_number_parse(const char *text, td_number_style *style, td_dtype dtype, void *values,
                            int64_t index);
/* Likewise for a number that `text` only starts with. Returns what follows it, or NULL on any fault. */
const char *td_number_take(const char *text, td_number_style *style, td_dtype dtype, void *values,
                           int64_t index);

#endif
