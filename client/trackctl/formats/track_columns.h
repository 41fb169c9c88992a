/* A model's track columns, as the first cells of a result file: a row for each hit of each track. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_TRACK_COLUMNS_H
#define TD_CLIENT_TRACKCTL_FORMATS_TRACK_COLUMNS_H

#include "client/trackctl/backend.h"
#include "client/trackctl/formats/text.h"
#include "src/datasets/track_file.h"
#include "src/fit/fitter.h"

typedef struct {
    const td_tensor *outputs[TD_TRACK_OUTPUTS];
    const td_tensor *vertex; /* track_vertex, or NULL */
    int64_t count, hit_count;
    int64_t current;            /* the track of the last row written */
    size_t fit_start, fit_size; /* where the text has its cells, which its other rows repeat */
} track_columns;

/* False unless the outputs have every track column, with sizes and offsets that agree. */
bool track_columns_find(const tensor_list *outputs, track_columns *tracks);
bool track_columns_hold(const track_columns *tracks, const td_tensor *output);
void track_columns_write_header(text_buffer *text, const track_columns *tracks);
/* Rows go in order. `hit_id` may be NULL. Past the last hit, the cells are empty. */
void track_columns_write_row(text_buffer *text, track_columns *tracks, const int64_t *hit_id, int64_t row);

#endif
