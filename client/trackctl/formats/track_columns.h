/* Writes a model's tracks as the first fields of a result file, which has a row for each hit of each
 * track. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_TRACK_COLUMNS_H
#define TD_CLIENT_TRACKCTL_FORMATS_TRACK_COLUMNS_H

#include "client/trackctl/base/tensor_list.h"
#include "common/buffer.h"
#include "src/datasets/track_file.h"
#include "src/fit/fitter.h"

/* The outputs that describe tracks, and how far they have been written. */
typedef struct {
    const td_tensor *outputs[TD_TRACK_OUTPUTS];
    const td_tensor *extras[TD_DETAIL_OUTPUTS + 2]; /* other outputs by track: vertex, source and details */
    int extra_count, extra_columns;
    const td_tensor *seeds;     /* the one of those whose values are hit rows, or NULL */
    int64_t count, hit_count;   /* the tracks, and their hits in all */
    int64_t current;            /* the track of the last row written */
    size_t fit_start, fit_size; /* where that track's fit is in the text; its later rows copy it */
} track_columns;

/* Finds the tracks among a model's outputs. Returns false, and zeroes `tracks`, unless every track output is
 * there, with sizes and offsets that agree. */
bool track_columns_find(const tensor_list *outputs, track_columns *tracks);
/* Whether `output` is written by this module, and so needs no column of its own. */
bool track_columns_hold(const track_columns *tracks, const td_tensor *output);
/* Appends the names of the columns, without ending the row. */
void track_columns_write_header(td_buffer *text, const track_columns *tracks);
/* Appends the track fields of one row, without ending it. Rows must be written in order from 0, and those
 * past the last hit get empty fields. `hit_id` maps hit rows to ids, or is NULL to write the rows
 * themselves. */
void track_columns_write_row(td_buffer *text, track_columns *tracks, const int64_t *hit_id, int64_t row);

#endif
