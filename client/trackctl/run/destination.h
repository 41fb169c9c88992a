/* Where the results of `trackctl run` go: one file for all events, or a folder with a file for each input
 * file. Except for destination_form, only the main thread may call these. */
#ifndef TD_CLIENT_TRACKCTL_RUN_DESTINATION_H
#define TD_CLIENT_TRACKCTL_RUN_DESTINATION_H

#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/run/file_answer.h"

/* The caller sets the first four members, and zeroes the rest. */
typedef struct {
    const char *path;   /* the value of --output, or NULL for standard output */
    const char *model;  /* its name, which goes into the names of a folder's files */
    char *const *files; /* the inputs */
    int file_count;

    bool is_folder;
    bool *shares_name;              /* for each input, whether another has the same event name */
    output_file shared;             /* the one result file, unless `is_folder` */
    bool has_header;                /* `shared` has had its header line */
    int64_t events, answered, rows; /* totals over the files so far */
} destination;

/* Checks the destination, and opens it if it is one file. A folder is not made yet. Call destination_close
 * afterwards, even after a failure. */
td_code destination_open(destination *out, td_error *error);
/* Makes a destination that is a folder, and locks it against other runs. `given` are the inputs from the
 * command line, which the folder records as the run's settings. */
td_code destination_claim(const destination *out, const tensor_list *given, td_error *error);
/* Returns how the results of input number `file` must be formatted. */
answer_form destination_form(const destination *out, int file);
/* Writes the results of input number `file`, and prints its failures. Inputs must be added in order. */
void destination_add(destination *out, int file, const file_answer *answer);
/* Completes the result and prints a summary, unless no event was answered. */
td_code destination_commit(destination *out, td_error *error);
/* Frees the destination, and discards a result that was not committed. */
void destination_close(destination *out);

#endif
