/* How events, their files and trackctl's own columns are named. */
#ifndef TD_CLIENT_TRACKCTL_BASE_NAMES_H
#define TD_CLIENT_TRACKCTL_BASE_NAMES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The column that says which event a row belongs to, in a result file of several events. */
#define EVENT_COLUMN "event"
/* The column that links each hit that a model made from cells to a hit id of the cells' file. */
#define SOURCE_ID_COLUMN "source_id"

/* Each PART that TrackML, ACTS or `trackctl simulate` uses in a file name EVENT-PART.csv, and then NULL. */
extern const char *const event_part_names[];

/* Whether `text` ends in `suffix`, in upper or lower case. */
bool has_suffix(const char *text, const char *suffix);
/* Returns the length of `path`, less any .gz at its end. */
size_t length_without_gz(const char *path);
/* Returns the length of EVENT in a name such as EVENT-truth.csv.gz, or 0 if the name is not of that form. */
size_t event_prefix_length(const char *name);

/* The text that identifies an event in results and messages. It is returned by value, and needs no
 * freeing. */
typedef struct {
    char text[PATH_MAX];
} event_label;

/* Returns a file's name without its folder and endings: event000001000 for
 * data/event000001000-hits.csv.gz. */
event_label event_name(const char *path);
/* Makes `text` safe for a result file: control characters are escaped, and "./" goes before anything that a
 * spreadsheet would run as a formula. */
event_label label_of(const char *text);

#endif
