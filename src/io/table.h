/* Reads named columns from a CSV file, plain or gzipped. docs/reference/trackctl.md lists its forms. */
#ifndef TD_SRC_IO_TABLE_H
#define TD_SRC_IO_TABLE_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"
#include "common/tensor.h"

enum {
    TD_MAX_COLUMNS = 48,         /* that one read may ask for; the file may have more */
    TD_HEADER_SEARCH_LINES = 30, /* the header must be among this many first lines */
};

/* A column that the caller wants. The reader fills in `data`. */
typedef struct {
    const char *name;       /* borrowed; its case does not matter */
    td_dtype dtype;         /* TD_NO_TYPE is for text, which is kept as its td_table_hash */
    bool optional;          /* the file may lack it, or leave it empty throughout */
    const char *other_name; /* which the header may use in its place, or NULL */
    void *data;             /* a value for each row; NULL if the file lacks the column */
    bool has_gaps;          /* for FP32: an empty field is read as a NaN, and is no error */
    json_t *texts;          /* for text: if not NULL, an object that gets each distinct text as a key */
    bool takes_words;       /* for FP64: "true" is 1 and "false" 0, and any other word, or none, is a NaN */
} td_column;

/* Set each column's name, type and `optional`, and zero the rest. */
typedef struct {
    td_column columns[TD_MAX_COLUMNS]; /* up to the first without a name */
    int64_t rows;
    int32_t *lines; /* for each row, its line in the file, from 1 */
    int32_t header_line;
    /* Allows blank rows: those that leave both of the first two columns empty. Any other column of such a row
     * may be empty too, and its entry in `lines` is 0. */
    bool has_blank_rows;
} td_table;

/* Fills in the table's columns from a file. Messages name the file and the line. Call td_table_release
 * afterwards, even after a failure. */
td_code td_table_read(const char *path, td_table *table, td_error *error);
/* As td_table_read, for `size` bytes of text that are followed by a NUL. Messages name only the line. */
td_code td_table_parse(const char *text, size_t size, td_table *table, td_error *error);
void td_table_release(td_table *table);
/* Hands over a column's data, which the caller then frees. */
void *td_table_take(td_table *table, int column);
/* Moves the data of `count` columns, from `first` on, to the first columns of `to`, which has no data yet.
 * The row count and line numbers move too. */
void td_table_move(td_table *from, int first, int count, td_table *to);
/* Fails, naming both lines, if a column of 64-bit ids holds one twice. */
td_code td_table_check_unique(const char *path, const td_table *table, int column, td_error *error);

/* Returns the bytes of one value in a column's `data`. */
size_t td_column_value_size(const td_column *column);
/* Returns the value that stands for `text` in a column of text. */
uint64_t td_table_hash(const char *text);

#endif
