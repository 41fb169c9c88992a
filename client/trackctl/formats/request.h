/* One event of a file, as the tensors that a model takes. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_REQUEST_H
#define TD_CLIENT_TRACKCTL_FORMATS_REQUEST_H

#include "client/trackctl/backend.h"
#include "src/core/safetensors.h"
#include "src/datasets/cells.h"
#include "src/datasets/read.h"
#include "src/datasets/track_file.h"

typedef struct {
    tensor_list tensors;
    td_labelled_event event; /* zeroed, unless the model takes hits and the file is CSV */
    td_cells cells;          /* likewise, if it takes cells */
    td_track_file tracks;    /* likewise, if it takes tracks */
    td_table table;
    td_safetensors named;
} request;

/* Reads the event in hand. `given` lists the inputs that the command line
 * supplies. Call request_release afterwards, even on failure. */
td_code request_read(request *file, td_event_file *source, const model_needs *needs, const tensor_list *given,
                     td_error *error);
void request_release(request *file);
/* Puts the path before a model's message, with the line of the row that it names, if any. */
td_code request_explain(const request *file, const char *path, td_error *error);

#endif
