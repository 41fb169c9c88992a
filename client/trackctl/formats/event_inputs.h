/* Reads one event of a file into the tensors that a model takes. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_EVENT_INPUTS_H
#define TD_CLIENT_TRACKCTL_FORMATS_EVENT_INPUTS_H

#include "client/trackctl/base/model_needs.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/formats/result_reader.h"
#include "src/core/safetensors.h"
#include "src/datasets/cells.h"
#include "src/datasets/read.h"
#include "src/datasets/track_file.h"

/* The tensors, and the storage that they point into. Storage that the file has no use for stays zeroed. */
typedef struct {
    tensor_list tensors;
    size_t given_count;      /* the first this many tensors came from the command line, and not the file */
    td_labelled_event event; /* for a model that takes hits */
    td_cells cells;          /* for a model that takes cells */
    td_track_file tracks;    /* for a model that takes tracks */
    td_table table;          /* any other CSV columns, and the line of each hit or other row */
    td_safetensors named;    /* for a .safetensors file */
    result_file lists;       /* the event's part of a file of tracks to fit */
} event_inputs;

/* Reads the current event of `source`, in the way that `needs` calls for. `given` are inputs from the command
 * line, which are borrowed. Call event_inputs_release afterwards, even after a failure. */
td_code event_inputs_read(event_inputs *file, td_event_file *source, const model_needs *needs,
                          const tensor_list *given, td_error *error);
/* Adds the event's tracks in `lists` as the inputs track_offsets and track_hits. `source` is one of
 * `file_count` files of hits. `lists` is borrowed, and is not changed. */
td_code event_inputs_add_lists(event_inputs *file, const td_event_file *source, const result_file *lists,
                               int file_count, td_error *error);
void event_inputs_release(event_inputs *file);
/* Puts `path` before the message of a model's refusal, and returns its code. If the error's fields name a row
 * that came from a CSV file, the line of that row is added too. */
td_code event_inputs_explain(const event_inputs *file, const char *path, td_error *error);

/* These two are for the option --event, whose value is `id`, or NULL. The first moves a hits file that has
 * not been read to that event. Once it has been read, the second fails if it has several and none was chosen.
 */
td_code choose_event(td_event_file *source, const char *id, td_error *error);
td_code check_event_is_chosen(const td_event_file *source, const char *id, td_error *error);
/* As choose_event, for a file of any sort that `read` reads. */
td_code choose_event_by(td_event_file *source, const char *id, td_event_visitor *read, void *context,
                        td_error *error);

#endif
