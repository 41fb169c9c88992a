/* Result files: a model's outputs, column by column. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_RESULTS_H
#define TD_CLIENT_TRACKCTL_FORMATS_RESULTS_H

#include <limits.h>

#include "client/trackctl/backend.h"
#include "client/trackctl/formats/text.h"
#include "src/datasets/labelled.h"

/* The last column of a file that holds several events. */
#define EVENT_COLUMN "event"

typedef struct {
    char text[PATH_MAX];
} event_label;

/* The file's name without its folder and endings: event000001000 for data/event000001000-hits.csv.gz. */
event_label event_name(const char *path);
/* `text` as it goes in the event column, where a spreadsheet must not take it for a formula. */
event_label event_cell(const char *text);

/* The number of rows that the outputs fill. */
int64_t results_rows(const tensor_list *outputs);
/* Fails if an output names a hit that the event lacks, or has a type that cannot be written. */
td_code results_check(const tensor_list *outputs, const td_labelled_event *event, td_error *error);
void results_write_header(text_buffer *text, const tensor_list *outputs, bool with_event);
/* Hit rows become hit ids, if the event has them. `label` is NULL in a file of one event. */
void results_write_rows(text_buffer *text, const tensor_list *outputs, const td_labelled_event *event,
                        const char *label);

#endif
