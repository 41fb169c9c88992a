/* Where the results of `trackctl run` go: one file for all events, or a folder with one for each. */
#ifndef TD_CLIENT_TRACKCTL_DESTINATION_H
#define TD_CLIENT_TRACKCTL_DESTINATION_H

#include "client/trackctl/formats/file_answer.h"
#include "client/trackctl/output.h"

/* Set the first four, and zero the rest. */
typedef struct {
    const char *path; /* NULL for standard output */
    const char *model;
    char *const *files;
    int file_count;

    bool is_folder;
    bool *shares_name;  /* of each file: whether another has its event name */
    output_file shared; /* unless it is a folder */
    bool has_header;
    int64_t events, answered, rows;
} destination;

/* Call destination_close afterwards, even on failure. It does not make the folder. */
td_code destination_open(destination *out, td_error *error);
/* For a folder: makes and claims it. `given` are the inputs from the command line. */
td_code destination_claim(const destination *out, const tensor_list *given, td_error *error);
/* Any thread may call this one. */
answer_form destination_form(const destination *out, int file);
/* Writes a file's results and reports its failures. Files go in order. */
void destination_add(destination *out, int file, const file_answer *answer);
/* Completes the result, if any event was answered, and says how many were. */
td_code destination_commit(destination *out, td_error *error);
void destination_close(destination *out);

#endif
