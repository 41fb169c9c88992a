/* The work of `trackctl run` on one file: its events are read, run and formatted in memory. Nothing is
 * printed or written, so any thread may do it. */
#ifndef TD_CLIENT_TRACKCTL_RUN_FILE_ANSWER_H
#define TD_CLIENT_TRACKCTL_RUN_FILE_ANSWER_H

#include "client/trackctl/backend/backend.h"
#include "client/trackctl/base/names.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/formats/result_reader.h"
#include "common/buffer.h"
#include "src/core/model.h"

/* How a file's results are to be formatted, which depends on where they go. */
typedef struct {
    bool names_file;        /* several files share one result, so each row must say which it came from */
    event_label file_label; /* the file's name in the event column */
    bool keeps_hits;        /* hits that the model made from cells are wanted beside its main result */
} answer_form;

/* What the command line adds to every event. */
typedef struct {
    const tensor_list *tensors;
    const result_file *lists; /* tracks to fit, or NULL */
    int file_count;           /* the files of hits that those are for */
} given_inputs;

/* CSV text. The header is kept apart because a result that several files share has only one. */
typedef struct {
    td_buffer header, rows;
} result_table;

/* All that came of one file. */
typedef struct {
    result_table result;
    result_table hits;        /* empty unless `keeps_hits` was set and the model made hits */
    int64_t events, answered; /* the file's events, and those that got an answer */
    int64_t rows;             /* in `result` */
    td_error failure;         /* unless its code is TD_OK, the whole file failed and nothing is written */
    td_buffer event_failures; /* in a file of several events, a td_error for each one that was refused */
    int64_t notices;          /* how many events the model remarked on */
    td_notice notice;         /* the first of those remarks */
} file_answer;

/* Fills in `answer`, which starts zeroed, from the file at `path`. Failures are recorded in the answer. */
void file_answer_make(file_answer *answer, backend *runner, const char *path, const given_inputs *given,
                      const answer_form *form);
void file_answer_release(file_answer *answer);

#endif
