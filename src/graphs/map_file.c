#include "src/graphs/map_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/array.h"
#include "src/io/number.h"

enum { OCCURRENCE = 3, FIRST_BOUND, COLUMNS = FIRST_BOUND + 2 * TD_MAP_TRIPLET_CUTS };

static const char *const cut_names[TD_MAP_TRIPLET_CUTS] = {"z0_12",     "dphi_12",  "phiSlope_12", "deta_12",
                                                           "z0_23",     "dphi_23",  "phiSlope_23", "deta_23",
                                                           "diff_dzdr", "diff_dydx"};

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Ends each word with a NUL. Returns how many there are, of which the first COLUMNS are listed. */
static int64_t split(char *at, char *words[COLUMNS])
{
    for (int64_t count = 0;; count++) {
        while (is_blank(*at))
            at++;
        if (!*at)
            return count;
        if (count < COLUMNS)
            words[count] = at;
        while (*at && !is_blank(*at))
            at++;
        if (*at)
            *at++ = '\0';
    }
}

static td_code read_number(char *const *words, int column, td_dtype dtype, void *value, td_error *error)
{
    const char *word = words[column], *fault = td_number_parse(word, &(td_number_style){0}, dtype, value, 0);
    if (!fault)
        return TD_OK;
    if (dtype == TD_FP64 && strcasecmp(word + (*word == '-' || *word == '+'), "inf") == 0) {
        *(double *)value = *word == '-' ? -INFINITY : INFINITY;
        return TD_OK;
    }
    return td_fail(error, TD_INVALID_ARGUMENT, "column %d is '%.40s', which %s", column + 1, word, fault);
}

static float widened(double bound, double share)
{
    return (float)(isinf(bound) ? bound : bound + share * fabs(bound));
}

static td_code read_row(char *const *words, double tolerance, td_map_row *row, td_error *error)
{
    for (int i = 0; i < OCCURRENCE; i++) /* an id with its top bit set may have been written either way */
        TD_TRY(read_number(words, i, *words[i] == '-' ? TD_INT64 : TD_UINT64, &row->modules[i], error));
    TD_TRY(read_number(words, OCCURRENCE, TD_UINT64, &row->occurrence, error));
    for (int cut = 0, column = FIRST_BOUND; cut < TD_MAP_TRIPLET_CUTS; cut++, column += 2) {
        double max = 0, min = 0;
        TD_TRY(read_number(words, column, TD_FP64, &max, error));
        TD_TRY(read_number(words, column + 1, TD_FP64, &min, error));
        if (min > max)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "the maximum of %s in column %d is below its minimum in column %d", cut_names[cut],
                           column + 1, column + 2);
        row->cuts[cut] = (td_map_range){widened(max, tolerance), widened(min, -tolerance)};
    }
    return TD_OK;
}

static td_code read_line(char *line, double tolerance, td_map_rows *rows, td_error *error)
{
    char *words[COLUMNS];
    const int64_t count = split(line, words);
    if (count == 0)
        return TD_OK;
    if (count != COLUMNS)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "it has %" PRId64 " column%s; a module map has %d, with spaces between them", count,
                       count == 1 ? "" : "s", COLUMNS);
    return read_row(words, tolerance, &rows->rows[rows->count++], error);
}

td_code td_map_parse(char *text, size_t size, double tolerance, td_map_rows *rows, td_error *error)
{
    *rows = (td_map_rows){0};
    if (strncmp(text, "root", 4) == 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "it is a ROOT file; trackd reads module maps as text");
    if (strlen(text) != size)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "it holds a zero byte, so it is not text in ASCII or UTF-8");
    size_t lines = 1;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines++;
    /* A row takes at least a digit and a blank for each column, so blank lines cannot ask for much memory. */
    const size_t most_rows = TD_MIN(lines, size / (2 * (size_t)COLUMNS) + 1);
    if (most_rows > TD_MAX_MAP_ROWS)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "it has more than %d lines", TD_MAX_MAP_ROWS);
    rows->rows = td_new_array((int64_t)most_rows, sizeof *rows->rows);
    if (!rows->rows)
        return td_fail_memory(error);

    /* A UTF-8 byte order mark is skipped. */
    char *rest = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    for (size_t number = 1; rest; number++)
        if (read_line(strsep(&rest, "\n"), tolerance, rows, error) != TD_OK)
            return td_error_context(error, "line %zu", number);
    return rows->count > 0 ? TD_OK : td_fail(error, TD_INVALID_ARGUMENT, "it has no triplets of modules");
}

void td_map_format(const td_map_row *row, char line[TD_MAP_LINE_BYTES])
{
    /* Printing six digits can move a bound by 5e-6 of itself, so it is first widened by a little more. */
    const double rounding = 6e-6;
    int length = snprintf(line, TD_MAP_LINE_BYTES, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64,
                          (int64_t)row->modules[0], (int64_t)row->modules[1], (int64_t)row->modules[2],
                          row->occurrence);
    for (int cut = 0; cut < TD_MAP_TRIPLET_CUTS; cut++)
        length += snprintf(line + length, (size_t)(TD_MAP_LINE_BYTES - length), " %.6g %.6g%s",
                           widened(row->cuts[cut].max, rounding), widened(row->cuts[cut].min, -rounding),
                           cut + 1 == TD_MAP_TRIPLET_CUTS ? "\n" : "");
}
