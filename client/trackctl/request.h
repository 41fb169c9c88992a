/* One event file, as the tensors that a model takes. */
#ifndef TD_CLIENT_TRACKCTL_REQUEST_H
#define TD_CLIENT_TRACKCTL_REQUEST_H

#include "client/trackctl/track_file.h"
#include "src/events/cells.h"
#include "src/events/read.h"
#include "src/safetensors.h"

typedef struct {
    tensor_list tensors;
    td_labelled_event event; /* zeroed, unless the model takes hits and the file is CSV */
    td_cells cells;          /* likewise, if it takes cells */
    track_file tracks;       /* likewise, if it takes tracks */
    td_table table;
    td_safetensors named;
} request;

/* `wanted` lists the model's inputs, and `given` those that the command line supplies. Call request_release
 * afterwards, even on failure. */
td_code request_read(request *file, const char *path, const tensor_list *wanted, const tensor_list *given,
                     td_error *error);
/* The number of events in a file of tracks that names them; else 0. Each must be selected in its turn, with
 * track_file_select. */
size_t request_labelled_events(const request *file);
bool takes_energies(const tensor_list *inputs);
bool takes_cells(const tensor_list *inputs);
void request_release(request *file);
/* Puts the path before a model's message, with the line of the row that it names, if any. */
td_code request_explain(const request *file, const char *path, td_error *error);

#endif
