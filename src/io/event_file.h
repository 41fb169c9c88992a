/* Steps through the events in a CSV file. A column such as event_id tells several apart; without one, the
 * file is one event. Reads of the file, and of those beside it such as its truth, give the rows of the
 * current event. */
#ifndef TD_SRC_IO_EVENT_FILE_H
#define TD_SRC_IO_EVENT_FILE_H

#include "src/io/table.h"

/* A parsed file of several events, with an index of each one's rows. */
typedef struct td_split_table td_split_table;

/* Set `path`, and zero the rest. The first read must be of that path, and makes its first event the current
 * one. */
typedef struct {
    const char *path;
    const char *label;    /* the current event's id; NULL if the file has no event column */
    int64_t count;        /* the number of events; 0 until the first read */
    json_t *labels;       /* an object whose keys are the events' ids, in order */
    td_split_table *kept; /* the files read so far, so that each is parsed only once */
} td_event_file;

/* As td_table_read, but gives only the current event's rows. `path` is the file's own, or that of one beside
 * it. */
td_code td_event_file_read(td_event_file *file, const char *path, td_table *table, td_error *error);
/* Moves to the next event, in the order of their first rows. False if there is none. */
bool td_event_file_next(td_event_file *file);
/* If `code` is a failure and the file has several events, puts the current one's id before the message.
 * Returns `code`. */
td_code td_event_file_explain(const td_event_file *file, td_code code, td_error *error);
void td_event_file_close(td_event_file *file);
/* Closes a file that was meant to hold one event. Returns `code`, the outcome of reading it; or fails if the
 * file turned out to hold several. */
td_code td_event_file_close_single(td_event_file *file, td_code code, td_error *error);

/* td_visit_events calls `visit` once for each event of a file, and stops at the first failure. The visitor
 * must read the file, since that is how its events are found. */
typedef td_code td_event_visitor(void *context, td_event_file *file, td_error *error);
td_code td_visit_events(const char *path, td_event_visitor *visit, void *context, td_error *error);

/* For code that reads a table of several events itself. td_event_columns_add appends the TD_EVENT_COLUMNS
 * optional columns that may name a row's event, and sets `*first` to the place of the first. */
enum { TD_EVENT_COLUMNS = 3 };
td_code td_event_columns_add(td_table *table, int *first, td_error *error);
/* Once the table is read, returns the one of those columns that names the most events; or NULL if it has
 * none. */
const td_column *td_event_column(const td_table *table, int first);
/* Frees what td_event_columns_add allocated, even if it failed. */
void td_event_columns_release(td_table *table, int first);

#endif
