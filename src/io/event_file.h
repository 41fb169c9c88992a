/* The events in a CSV file and in the files beside it. A column such as event_id tells several apart. */
#ifndef TD_SRC_IO_EVENT_FILE_H
#define TD_SRC_IO_EVENT_FILE_H

#include <limits.h>

#include "src/io/table.h"

typedef struct td_split_table td_split_table;

/* Set the path, and zero the rest. The first read must be of that path, and puts its first event in hand. */
typedef struct {
    const char *path;
    const char *label; /* of the event in hand; NULL if the file does not name its events */
    int64_t count;     /* 0 until it is read */
    json_t *labels;
    td_split_table *kept; /* so that each file is parsed once, however many events it has */
} td_event_file;

/* As td_table_read, for the rows of the event in hand. `path` is the file's own, or one beside it. */
td_code td_event_file_read(td_event_file *file, const char *path, td_table *table, td_error *error);
/* Moves to the next event, in the order of their first rows. False if there is none. */
bool td_event_file_next(td_event_file *file);
/* Names the event in hand before a failure's message, if the file has several. Returns `code`. */
td_code td_event_file_explain(const td_event_file *file, td_code code, td_error *error);
void td_event_file_close(td_event_file *file);
/* Closes a file that was read as one event, with the result `code`. Fails too if it has several. */
td_code td_event_file_close_single(td_event_file *file, td_code code, td_error *error);

/* Calls `visit` with each event of the file in hand, until one fails. It must read the file. */
typedef td_code td_event_visitor(void *context, td_event_file *file, td_error *error);
td_code td_visit_events(const char *path, td_event_visitor *visit, void *context, td_error *error);

/* Adds the columns that may name a row's event to a table's own. Each collects its texts, for
 * td_event_column to choose from once the table is read. */
enum { TD_EVENT_COLUMNS = 3 };
td_code td_event_columns_add(td_table *table, int *first, td_error *error);
/* The one that names the most events, or NULL. */
const td_column *td_event_column(const td_table *table, int first);
void td_event_columns_release(td_table *table, int first);

/* The path of the file beside EVENT-`from`.csv[.gz] that has `to` in its place, gzipped or not. False if it
 * is not so named. */
bool td_path_beside(const char *path, const char *from, const char *to, char beside[PATH_MAX]);
/* Adds or drops an ending .gz, if only that gives a file. Returns whether there is one. */
bool td_find_either_form(char path[PATH_MAX]);

#endif
