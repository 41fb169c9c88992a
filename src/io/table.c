#include "src/io/table.h"

#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "common/ids.h"
#include "src/io/files.h"
#include "src/io/number.h"
#include "src/io/pages.h"

enum { MAX_FIELDS = 1024 }; /* in a row; a field is the text between two delimiters */

typedef struct {
    td_table *table;
    const char *at, *end; /* the text still to be read */
    char line_end, delimiter;
    int32_t line;
    int64_t max_rows;
    td_number_style style;

    td_column *column_of[MAX_FIELDS]; /* by place in the header */
    int width;                        /* the header's cells, less empty ones at its end; 0 until it is read */
    int fields, filled_fields; /* in the row so far: all of them, and up to the last that is not empty */
    uint64_t gaps;             /* a bit for each column that the row has left empty */
    int32_t first_gap[TD_MAX_COLUMNS]; /* the line on which each column was first empty, or 0 */
    bool is_filled[TD_MAX_COLUMNS];    /* on any line */
    td_error *error;
} reader;

uint64_t td_table_hash(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

size_t td_column_value_size(const td_column *column)
{
    return column->dtype ? td_dtype_size(column->dtype) : sizeof(uint64_t);
}

static bool is_name_padding(char c)
{
    return isspace((unsigned char)c) || c == '"' || c == '#'; /* NumPy starts its header with # */
}

static bool is_spelling_of(const char *wanted, const char *name, size_t length)
{
    size_t same = 0;
    while (same < length && tolower((unsigned char)wanted[same]) ==
                                (strchr(" -", name[same]) ? '_' : tolower((unsigned char)name[same])))
        same++;
    return same == length && wanted[same] == '\0';
}

static td_column *find_column(td_table *table, const char *name, size_t length)
{
    for (; length > 0 && is_name_padding(*name); length--)
        name++;
    while (length > 0 && is_name_padding(name[length - 1]))
        length--;
    for (td_column *column = table->columns; column < table->columns + TD_MAX_COLUMNS && column->name;
         column++) {
        if (is_spelling_of(column->name, name, length) ||
            (column->other_name && is_spelling_of(column->other_name, name, length)))
            return column;
    }
    return NULL;
}

static const char *next_line(const reader *in, const char *line)
{
    const char *end = memchr(line, in->line_end, (size_t)(in->end - line));
    return end ? end + 1 : in->end;
}

static int count_names(td_table *table, const char *at, const char *end, char delimiter)
{
    int count = 0;
    while (at < end) {
        const char *stop = memchr(at, delimiter, (size_t)(end - at));
        count += find_column(table, at, (size_t)((stop ? stop : end) - at)) != NULL;
        at = stop ? stop + 1 : end;
    }
    return count;
}

static const td_column *first_needed(const td_table *table)
{
    for (const td_column *column = table->columns; column < table->columns + TD_MAX_COLUMNS && column->name;
         column++)
        if (!column->optional)
            return column;
    return table->columns;
}

/* Finds the header and its delimiter, and moves past any title above it. The header is the line that, split
 * by one of the delimiters, has the most of the wanted names. */
static td_code find_header(reader *in)
{
    int most = 0;
    const char *line = in->at;
    for (int32_t skipped = 0; skipped < TD_HEADER_SEARCH_LINES && line < in->end; skipped++) {
        const char *end = next_line(in, line);
        for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
            const int count = count_names(in->table, line, end, *delimiter);
            if (count <= most)
                continue;
            most = count;
            in->at = line;
            in->line = skipped;
            in->delimiter = *delimiter;
        }
        line = end;
    }
    if (most == 0)
        return td_fail(in->error, TD_INVALID_ARGUMENT,
                       "line 1: there is no header that names the columns, such as '%s', with commas, "
                       "semicolons or tabs between them",
                       first_needed(in->table)->name);
    return TD_OK;
}

static td_code read_name(reader *in, const char *text, size_t length)
{
    if (in->fields == MAX_FIELDS)
        return td_fail(in->error, TD_RESOURCE_EXHAUSTED, "there are more than %d columns", MAX_FIELDS);
    td_column *column = in->column_of[in->fields] = find_column(in->table, text, length);
    if (!column)
        return TD_OK;
    if (column->data)
        return td_fail(in->error, TD_INVALID_ARGUMENT, "column '%s' appears twice", column->name);
    column->data = td_new_large_array(in->max_rows, td_column_value_size(column));
    return column->data ? TD_OK : td_fail_memory(in->error);
}

static td_code end_header(reader *in)
{
    in->width = in->filled_fields;
    in->table->header_line = in->line;
    for (size_t i = 0; i < TD_MAX_COLUMNS; i++) {
        const td_column *column = &in->table->columns[i];
        if (column->name && !column->optional && !column->data)
            return td_fail(in->error, TD_INVALID_ARGUMENT, "the header has no column '%s'", column->name);
    }
    return TD_OK;
}

static void read_value(reader *in, td_column *column, char *text, size_t length)
{
    const int64_t row = in->table->rows;
    in->is_filled[column - in->table->columns] |= length > 0;
    if (length == 0 && column->has_gaps) {
        ((float *)column->data)[row] = NAN;
    } else if (column->takes_words) {
        if (td_number_parse(text, &in->style, TD_FP64, column->data, row))
            ((double *)column->data)[row] = strcasecmp(text, "true") == 0    ? 1
                                            : strcasecmp(text, "false") == 0 ? 0
                                                                             : NAN;
    } else if (length == 0) {
        in->gaps |= UINT64_C(1) << (column - in->table->columns);
    } else if (column->dtype == TD_NO_TYPE) {
        ((uint64_t *)column->data)[row] = td_table_hash(text);
        if (column->texts && json_object_set_new_nocheck(column->texts, text, json_null()) != 0)
            (void)td_fail_memory(in->error);
    } else {
        const char *fault = td_number_parse(text, &in->style, column->dtype, column->data, row);
        if (!fault)
            return;
        for (char *c = text; *c; c++)
            *c = iscntrl((unsigned char)*c) ? '?' : *c;
        td_error_set(in->error, TD_INVALID_ARGUMENT, "'%s' is '%.40s', which %s", column->name, text, fault);
    }
}

static td_code end_row(reader *in)
{
    if (in->fields < in->width || in->filled_fields > in->width)
        return td_fail(in->error, TD_INVALID_ARGUMENT, "the row has %d cells, but the header has %d",
                       in->fields, in->width);
    const bool is_blank = in->table->has_blank_rows && (in->gaps & 3) == 3;
    for (int i = 0; !is_blank && in->gaps >> i; i++)
        if (in->gaps >> i & 1 && in->first_gap[i] == 0)
            in->first_gap[i] = in->line;
    in->table->lines[in->table->rows++] = is_blank ? 0 : in->line;
    return TD_OK;
}

static void on_field(void *text, size_t length, void *context)
{
    reader *in = context;
    if (in->error->code != TD_OK)
        return;
    if (in->width == 0)
        read_name(in, text, length);
    else if (in->fields < in->width && in->column_of[in->fields])
        read_value(in, in->column_of[in->fields], text, length);
    in->fields++;
    if (length > 0)
        in->filled_fields = in->fields;
}

static void on_row(int terminator, void *context)
{
    (void)terminator;
    reader *in = context;
    if (in->error->code == TD_OK && in->filled_fields > 0)
        in->width == 0 ? end_header(in) : end_row(in);
    in->fields = in->filled_fields = 0;
    in->gaps = 0;
}

/* A spreadsheet's error, such as #N/A or #REF!, starts as a remark does, but its row must not be lost. */
static bool is_remark(const char *line, const char *end, char delimiter)
{
    if (*line != '#')
        return false;
    const char *stop = memchr(line, delimiter, (size_t)(end - line));
    const size_t length = stop ? (size_t)(stop - line) : 0;
    return length < 2 || strspn(line, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ0/!?") < length;
}

static int64_t count_bytes(const char *at, const char *end, char byte)
{
    enum { CHUNK = 128 }; /* a fixed length, whose count fits a byte, lets the compiler use vectors */
    int64_t count = 0;
    for (; end - at >= CHUNK; at += CHUNK) {
        uint8_t found = 0;
        for (int i = 0; i < CHUNK; i++)
            found += at[i] == byte;
        count += found;
    }
    for (; at < end; at++)
        count += *at == byte;
    return count;
}

static const char *skip_plain_text(const char *at, char delimiter)
{
    while ((unsigned char)*at >= ' ' && *at != delimiter && *at != '"')
        at++;
    return at;
}

/* Returns what follows the value, or NULL if it needs more care. */
static const char *take_plain_value(reader *in, td_column *column, const char *at)
{
    const int64_t row = in->table->rows;
    if (column->has_gaps && (*at == in->delimiter || *at == in->line_end)) {
        ((float *)column->data)[row] = NAN;
        return at;
    }
    const char *end = NULL;
    if (column->dtype != TD_NO_TYPE) {
        end = td_number_take(at, &in->style, column->dtype, column->data, row);
    } else {
        uint64_t *hashes = column->data;
        end = skip_plain_text(at, in->delimiter);
        hashes[row] = XXH3_64bits(at, (size_t)(end - at));
        const bool is_new_text = column->texts && (row == 0 || hashes[row] != hashes[row - 1]);
        if (end == at || *at == ' ' || end[-1] == ' ' || is_new_text)
            return NULL;
    }
    in->is_filled[column - in->table->columns] |= end != NULL;
    return end;
}

/* A quick path beside libcsv. Nearly every line is a full row of good values with no quotation marks or
 * padding, and such a line is read where it lies. Any other line is left to libcsv, which starts it afresh.
 * It is kept because it reads a file of hits 3.6 times as fast as libcsv alone (`make bench-parsers`). */
static bool take_plain_row(reader *in)
{
    const char *at = in->at;
    if ((unsigned char)*at <= '#' || *at == in->delimiter) /* it may be blank, or a remark */
        return false;
    for (int field = 0; field < in->width; field++) {
        if (field > 0 && *at++ != in->delimiter)
            return false;
        td_column *column = in->column_of[field];
        at = column ? take_plain_value(in, column, at) : skip_plain_text(at, in->delimiter);
        if (!at)
            return false;
    }
    at += at[0] == '\r' && at[1] == '\n';
    if (*at != in->line_end)
        return false;
    in->at = at + 1;
    in->table->lines[in->table->rows++] = ++in->line;
    return true;
}

/* The parser is fed a line at a time, since it does not count them. */
static td_code read_rows(reader *in)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)in->delimiter);
    in->style.comma_allowed = in->delimiter != ',';
    in->error->code = TD_OK;
    bool is_in_quotes = false;
    while (in->at < in->end && in->error->code == TD_OK && csv_error(&parser) == CSV_SUCCESS) {
        if (in->width > 0 && !is_in_quotes && take_plain_row(in))
            continue;
        const char *line = in->at;
        in->at = next_line(in, line);
        in->line++;
        if (in->width > 0 && is_remark(line, in->at, in->delimiter))
            continue;
        csv_parse(&parser, line, (size_t)(in->at - line), on_field, on_row, in);
        is_in_quotes ^= count_bytes(line, in->at, '"') & 1;
    }
    if (csv_error(&parser) == CSV_SUCCESS)
        csv_fini(&parser, on_field, on_row, in);
    const int fault = csv_error(&parser);
    csv_free(&parser);
    if (fault != CSV_SUCCESS && in->error->code == TD_OK)
        td_error_set(in->error, TD_INVALID_ARGUMENT, "%s",
                     fault == CSV_EPARSE ? "a quotation mark is out of place, or never closed"
                                         : csv_strerror(fault));
    return in->error->code == TD_OK ? TD_OK : td_error_context(in->error, "line %d", in->line);
}

/* An optional column that is empty throughout counts as absent. */
static td_code check_gaps(const reader *in)
{
    for (int i = 0; i < TD_MAX_COLUMNS; i++) {
        const td_column *column = &in->table->columns[i];
        if (in->first_gap[i] == 0)
            continue;
        if (in->is_filled[i] || !column->optional)
            return td_fail(in->error, TD_INVALID_ARGUMENT, "line %d: '%s' is empty", in->first_gap[i],
                           column->name);
        free(td_table_take(in->table, i));
    }
    return TD_OK;
}

static td_code check_long_ids(const td_table *table, td_error *error)
{
    for (const td_column *column = table->columns; column < table->columns + TD_MAX_COLUMNS; column++) {
        const uint64_t *ids = column->dtype == TD_UINT64 || column->dtype == TD_INT64 ? column->data : NULL;
        const int64_t row = ids ? td_find_rounded_id(ids, table->rows) : -1;
        if (row >= 0)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "line %d: '%s' is '%" PRIu64
                           "', which like the others is rounded to 15 digits, and so " TD_LOST_DIGITS,
                           table->lines[row], column->name, ids[row]);
    }
    return TD_OK;
}

td_code td_table_parse(const char *text, size_t size, td_table *table, td_error *error)
{
    if (size == 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "the file is empty; even an event with no hits needs a header");
    if (strlen(text) != size)
        return td_fail(error, TD_INVALID_ARGUMENT, "this is binary or UTF-16; save it as CSV in UTF-8");
    const size_t byte_order_mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    reader in = {.table = table, .at = text + byte_order_mark, .end = text + size, .error = error};
    const int64_t line_feeds = count_bytes(in.at, in.end, '\n');
    in.line_end = line_feeds > 0 ? '\n' : '\r';
    in.max_rows = 1 + line_feeds + count_bytes(in.at, in.end, '\r');
    table->lines = td_new_large_array(in.max_rows, sizeof *table->lines);
    if (!table->lines)
        return td_fail_memory(error);
    TD_TRY(find_header(&in));
    TD_TRY(read_rows(&in));
    TD_TRY(check_gaps(&in));
    return check_long_ids(table, error);
}

td_code td_table_read(const char *path, td_table *table, td_error *error)
{
    char *text = NULL;
    size_t size = 0;
    TD_TRY(td_file_read(path, &text, &size, error));
    const td_code code = td_table_parse(text, size, table, error);
    free(text);
    return code == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}

void *td_table_take(td_table *table, int column)
{
    void *data = table->columns[column].data;
    table->columns[column].data = NULL;
    return data;
}

void td_table_move(td_table *from, int first, int count, td_table *to)
{
    for (int i = 0; i < count; i++)
        to->columns[i].data = td_table_take(from, first + i);
    to->rows = from->rows;
    to->header_line = from->header_line;
    to->lines = from->lines;
    from->lines = NULL;
}

void td_table_release(td_table *table)
{
    for (int i = 0; i < TD_MAX_COLUMNS; i++)
        free(td_table_take(table, i));
    free(table->lines);
    table->lines = NULL;
}

td_code td_table_check_unique(const char *path, const td_table *table, int column, td_error *error)
{
    const uint64_t *ids = table->columns[column].data;
    td_id_index index;
    TD_TRY(td_id_index_build(ids, table->rows, &index, error));
    const int64_t row = index.repeated_row;
    if (row >= 0)
        td_error_set(error, TD_INVALID_ARGUMENT, "%s: line %d: this %s is on line %d too", path,
                     table->lines[row], table->columns[column].name,
                     table->lines[td_id_index_find(&index, ids[row])]);
    free(index.slots);
    return row < 0 ? TD_OK : TD_INVALID_ARGUMENT;
}
