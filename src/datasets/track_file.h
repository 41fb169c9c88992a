/* Fitted tracks from a CSV file, as a model's inputs. docs/reference/vertices.md lists its forms. */
#ifndef TD_SRC_DATASETS_TRACK_FILE_H
#define TD_SRC_DATASETS_TRACK_FILE_H

#include "kernels/fit/args.h"
#include "src/io/event_file.h"

/* The names of the parameters' columns. A covariance's is "cov_", and two of these with "_" between. */
extern const char *const td_parameter_names[TD_PARAMETERS];

/* One event's tracks, as the track columns of those names. It owns its arrays. */
typedef struct {
    int64_t count;
    float *params, *cov;
    int32_t *offsets;
    int32_t *lines; /* the line of the file on which each track starts, for messages */
} td_track_file;

enum { TD_TRACK_FILE_TENSORS = 3 };

/* Reads the file's current event. Call td_track_file_release afterwards, even on failure. */
td_code td_read_current_tracks(td_track_file *tracks, td_event_file *file, td_error *error);

/* Fills in tensors that view the tracks as a model's inputs, and returns their number. */
size_t td_track_file_tensors(const td_track_file *tracks, td_tensor tensors[TD_TRACK_FILE_TENSORS]);

/* Frees the tracks' arrays. Accepts zeroed tracks. */
void td_track_file_release(td_track_file *tracks);

#endif
