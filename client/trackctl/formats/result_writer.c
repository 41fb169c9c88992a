#include "client/trackctl/formats/result_writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/formats/csv.h"
#include "client/trackctl/formats/track_columns.h"
#include "src/hits/beam.h"

static bool is_seeds(const td_tensor *output)
{
    return strcmp(output->name, "seeds") == 0 && output->dtype == TD_INT32 && output->rank == 2 &&
           output->shape[1] == 3;
}

/* The beam line, which d0 is measured from, goes on every row. */
static bool is_beam(const td_tensor *output)
{
    return strcmp(output->name, td_beam_output.name) == 0 && output->dtype == td_beam_output.dtype &&
           td_tensor_elements(output) == td_beam_output.shape[0];
}

static const float *find_beam(const tensor_list *outputs)
{
    for (const td_tensor *output = outputs->items; output < outputs->items + outputs->count; output++)
        if (is_beam(output))
            return output->data;
    return NULL;
}

static bool is_plain(const track_columns *tracks, const td_tensor *output)
{
    return !track_columns_hold(tracks, output) && !is_beam(output);
}

static int64_t rows_of(const td_tensor *output)
{
    return output->rank > 0 ? output->shape[0] : 1;
}

static int64_t columns_of(const td_tensor *output)
{
    int64_t columns = 1;
    for (int i = 1; i < output->rank; i++)
        columns *= output->shape[i];
    return columns;
}

int64_t results_rows(const tensor_list *outputs)
{
    track_columns tracks;
    track_columns_find(outputs, &tracks);
    int64_t rows = tracks.hit_count;
    for (size_t i = 0; i < outputs->count; i++)
        if (is_plain(&tracks, &outputs->items[i]))
            rows = TD_MAX(rows, rows_of(&outputs->items[i]));
    return rows;
}

td_code results_check(const tensor_list *outputs, const td_labelled_event *event, td_error *error)
{
    track_columns tracks;
    track_columns_find(outputs, &tracks);
    for (const td_tensor *output = outputs->items; output < outputs->items + outputs->count; output++) {
        if (output->dtype == TD_FP16)
            return td_fail(error, TD_UNIMPLEMENTED, "output '%s' is FP16, which cannot be written",
                           output->name);
        if (!event->hit_id ||
            !(is_seeds(output) || output == tracks.outputs[TD_TRACK_HITS] || output == tracks.seeds))
            continue;
        const int32_t *rows = output->data;
        for (int64_t i = 0; i < columns_of(output) * rows_of(output); i++)
            if (rows[i] < 0 || rows[i] >= event->hits.count)
                return td_fail(error, TD_INTERNAL, "the reply names hit %d, which was never sent", rows[i]);
    }
    return TD_OK;
}

void results_write_header(td_buffer *text, const tensor_list *outputs, bool with_event)
{
    track_columns tracks;
    if (track_columns_find(outputs, &tracks))
        track_columns_write_header(text, &tracks);
    for (const td_tensor *output = outputs->items; output < outputs->items + outputs->count; output++) {
        if (!is_plain(&tracks, output))
            continue;
        if (is_seeds(output)) {
            td_buffer_print(text, "inner,middle,outer,");
            continue;
        }
        for (int64_t column = 0; column < columns_of(output); column++) {
            char suffix[24] = "";
            if (output->rank > 1)
                snprintf(suffix, sizeof suffix, "_%" PRId64, column);
            csv_add_text(text, label_of(output->name).text, suffix);
        }
    }
    if (find_beam(outputs))
        td_buffer_print(text, "beam_x,beam_y,");
    if (with_event)
        csv_add_text(text, EVENT_COLUMN, "");
    csv_end_row(text);
}

static int64_t small_integer_at(td_dtype dtype, const void *data, int64_t at)
{
    switch (dtype) {
    case TD_INT32:
        return ((const int32_t *)data)[at];
    case TD_UINT32:
        return ((const uint32_t *)data)[at];
    case TD_INT16:
        return ((const int16_t *)data)[at];
    case TD_UINT16:
        return ((const uint16_t *)data)[at];
    case TD_INT8:
        return ((const int8_t *)data)[at];
    default:
        return ((const uint8_t *)data)[at];
    }
}

/* An output that is not one of the track columns. */
typedef struct {
    td_dtype dtype;
    const void *data;
    int64_t rows, columns;
    const int64_t *hit_id; /* if its values are hit rows, and the event has ids for them */
} plain_output;

static void write_value(td_buffer *text, const plain_output *output, int64_t at)
{
    const void *data = output->data;
    if (output->dtype == TD_FP32)
        csv_add_real(text, ((const float *)data)[at], FLOAT_DIGITS);
    else if (output->dtype == TD_FP64)
        csv_add_real(text, ((const double *)data)[at], DOUBLE_DIGITS);
    else if (output->dtype == TD_UINT64)
        csv_add_unsigned(text, ((const uint64_t *)data)[at]);
    else if (output->dtype == TD_INT64)
        csv_add_integer(text, ((const int64_t *)data)[at]);
    else if (output->hit_id)
        csv_add_integer(text, output->hit_id[((const int32_t *)data)[at]]);
    else
        csv_add_integer(text, small_integer_at(output->dtype, data, at));
}

static void write_fields(td_buffer *text, const plain_output *output, int64_t row)
{
    for (int64_t at = row * output->columns; at < (row + 1) * output->columns; at++) {
        if (row < output->rows)
            write_value(text, output, at);
        else
            csv_add_empty(text);
    }
}

void results_write_rows(td_buffer *text, const tensor_list *outputs, const td_labelled_event *event,
                        const char *label)
{
    track_columns tracks;
    const bool has_tracks = track_columns_find(outputs, &tracks);
    plain_output plain[TD_MAX_TENSORS];
    size_t plain_count = 0;
    for (const td_tensor *output = outputs->items; output < outputs->items + outputs->count; output++)
        if (is_plain(&tracks, output))
            plain[plain_count++] =
                (plain_output){output->dtype, output->data, rows_of(output), columns_of(output),
                               is_seeds(output) ? event->hit_id : NULL};
    /* The last outputs are often far shorter than the first. Once they have run out, their empty fields are
     * part of the ending that each row copies. */
    td_buffer ending = {0};
    for (size_t i = 0; i < plain_count; i++)
        write_fields(&ending, &plain[i], plain[i].rows);
    size_t ending_start = ending.size;
    const float *beam = find_beam(outputs);
    if (beam)
        csv_add_floats(&ending, beam, 2, FLOAT_DIGITS);
    if (label)
        csv_add_text(&ending, label, "");
    text->failed |= ending.failed;

    for (int64_t row = 0, rows = results_rows(outputs); row < rows && !text->failed; row++) {
        while (plain_count > 0 && plain[plain_count - 1].rows <= row)
            ending_start -= (size_t)plain[--plain_count].columns;
        /* Then all that is left of a clustering is each point's or cell's label. */
        if (!has_tracks && plain_count == 1 && plain->dtype == TD_INT32 && plain->columns == 1) {
            csv_add_integer_rows(text, (const int32_t *)plain->data + row, rows - row,
                                 ending.bytes + ending_start, ending.size - ending_start);
            break;
        }
        if (has_tracks)
            track_columns_write_row(text, &tracks, event->hit_id, row);
        for (size_t i = 0; i < plain_count; i++)
            write_fields(text, &plain[i], row);
        if (ending.size > ending_start)
            td_buffer_append(text, ending.bytes + ending_start, ending.size - ending_start);
        csv_end_row(text);
    }
    td_buffer_free(&ending);
}
