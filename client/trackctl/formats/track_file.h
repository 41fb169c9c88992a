/* Fitted tracks from a CSV file, as a model's inputs. docs/reference/vertices.md lists its forms. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_TRACK_FILE_H
#define TD_CLIENT_TRACKCTL_FORMATS_TRACK_FILE_H

#include "client/trackctl/backend.h"
#include "src/io/event_file.h"

typedef struct {
    int64_t count;
    float *params, *cov;
    int32_t *offsets;
    int32_t *lines; /* each track's first, in the file */
} track_file;

enum { TRACK_FILE_TENSORS = 3 };

/* Reads the event in hand. Call track_file_release afterwards, even on failure. */
td_code track_file_read(track_file *tracks, td_event_file *file, td_error *error);
/* Views the tracks as a request's inputs, and returns their number. */
size_t track_file_tensors(const track_file *tracks, td_tensor tensors[TRACK_FILE_TENSORS]);
/* Accepts zeroed tracks. */
void track_file_release(track_file *tracks);

#endif
