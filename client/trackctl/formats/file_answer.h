/* One file's way through `trackctl run`: read, run and formatted. Nothing is printed or written. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_FILE_ANSWER_H
#define TD_CLIENT_TRACKCTL_FORMATS_FILE_ANSWER_H

#include "client/trackctl/formats/results.h"
#include "src/core/model.h"

typedef struct {
    bool names_file; /* with `file_label`, in the event column */
    event_label file_label;
    bool keeps_hits; /* those made from cells, if the model has another result */
} answer_form;

typedef struct {
    text_buffer header, rows;
} result_table;

typedef struct {
    result_table result, hits;
    int64_t events, answered, rows;
    td_error failure;           /* which leaves nothing to write */
    text_buffer event_failures; /* in a file of several events: the td_error of each that failed */
    int64_t notices;            /* events that had one */
    td_notice notice;           /* the first */
} file_answer;

/* `given` has the inputs that the command line supplies. `answer` starts zeroed. */
void file_answer_make(file_answer *answer, backend *runner, const char *path, const tensor_list *given,
                      const answer_form *form);
void file_answer_release(file_answer *answer);

#endif
