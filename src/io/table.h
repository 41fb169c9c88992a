/* Reads named columns from a CSV file, plain or gzipped. docs/reference/trackctl.md lists its forms. */
#ifndef TD_SRC_IO_TABLE_H
#define TD_SRC_IO_TABLE_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"
#include "common/tensor.h"

enum { TD_MAX_COLUMNS = 48 };

typedef struct {
    const char *name; /* borrowed; its case does not matter */
    td_dtype dtype;   /* TD_NO_TYPE is for text, which is kept as its td_table_hash */
    bool optional;
    const char *other_name; /* which the header may use in its place, or NULL */
    void *data;             /* NULL if the file lacks the column */
    bool has_gaps;          /* of FP32: an empty cell is a NaN, and no error */
    json_t *texts;          /* of text: if not NULL, an object that gets each distinct one as a key */
} td_column;

/* Set each column's name, type and `optional`, and zero the rest. */
typedef struct {
    td_column columns[TD_MAX_COLUMNS]; /* up to the first without a name */
    int64_t rows;
    int32_t *lines; /* of each row, from 1 */
    int32_t header_line;
    /* Lets a row leave both of the first two columns empty, and then any other. Its `lines` is 0. */
    bool has_blank_rows;
} td_table;

/* Call td_table_release afterwards, even on failure. Messages name the file and the line. */
td_code td_table_read(const char *path, td_table *table, td_error *error);
/* Likewise, for `size` bytes and a NUL. Messages name only the line. */
td_code td_table_parse(const char *text, size_t size, td_table *table, td_error *error);
void td_table_release(td_table *table);
/* Hands over a column's data, which the caller then frees. */
void *td_table_take(td_table *table, int column);
/* Hands over the rows of `count` columns from `first`, to the first columns of a table that has no data. */
void td_table_move(td_table *from, int first, int count, td_table *to);
/* Fails, naming both lines, if a column of 64-bit ids holds one twice. */
td_code td_table_check_unique(const char *path, const td_table *table, int column, td_error *error);

size_t td_cell_size(const td_column *column);
uint64_t td_table_hash(const char *text);

#endif
