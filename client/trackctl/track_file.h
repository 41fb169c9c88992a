/* Fitted tracks from a CSV file, as a model's inputs. docs/reference/vertices.md lists its forms. */
#ifndef TD_CLIENT_TRACKCTL_TRACK_FILE_H
#define TD_CLIENT_TRACKCTL_TRACK_FILE_H

#include "client/trackctl/backend.h"
#include "src/events/table.h"

typedef struct {
    td_table table;
    json_t *labels; /* an object whose keys name the file's events, if it has a column for that */
    char names[TD_MAX_COLUMNS][2][sizeof "cov_q_over_p_q_over_p"];

    /* Of the event that was last selected. */
    int64_t count;
    float *params, *cov;
    int32_t *offsets;
    int32_t *lines; /* each track's first, in the file */
} track_file;

bool takes_tracks(const tensor_list *inputs);

/* Call track_file_release afterwards, even on failure. */
td_code track_file_read(track_file *file, const char *path, td_error *error);
/* Replaces `tensors` by an event's. `label` is NULL if the file has no labels. */
td_code track_file_select(track_file *file, const char *label, tensor_list *tensors, td_error *error);
/* Accepts a zeroed file. */
void track_file_release(track_file *file);

#endif
