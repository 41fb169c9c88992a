/* Formats a model's outputs as the CSV of a result file. Tracks get a row for each hit, and every other
 * output becomes a column. docs/reference/trackctl.md describes the files. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_RESULT_WRITER_H
#define TD_CLIENT_TRACKCTL_FORMATS_RESULT_WRITER_H

#include "client/trackctl/base/tensor_list.h"
#include "common/buffer.h"
#include "src/datasets/labelled.h"

/* Returns the number of CSV rows that the outputs fill. */
int64_t results_rows(const tensor_list *outputs);
/* Fails if an output names a hit that the event lacks, or has a type that cannot be written. Outputs may come
 * from any server, so they must pass this before they are written. */
td_code results_check(const tensor_list *outputs, const td_labelled_event *event, td_error *error);
/* Appends the header line. `with_event` adds the column that tells several events apart. */
void results_write_header(td_buffer *text, const tensor_list *outputs, bool with_event);
/* Appends one event's rows. Hits are written by their ids if `event` has any, and otherwise by their row
 * numbers. `label` goes in the event column, and is NULL if the file has none. */
void results_write_rows(td_buffer *text, const tensor_list *outputs, const td_labelled_event *event,
                        const char *label);

#endif
