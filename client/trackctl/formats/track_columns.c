#include "client/trackctl/formats/track_columns.h"

#include <stdio.h>

#include "client/trackctl/formats/csv.h"

static bool offsets_rise(const int32_t *offsets, int64_t count, int64_t hit_count)
{
    bool rise = offsets[0] == 0 && offsets[count] == hit_count;
    for (int64_t i = 0; i < count; i++)
        rise &= offsets[i] <= offsets[i + 1];
    return rise;
}

static int width_of(const td_tensor *output)
{
    return output->rank == 2 ? (int)output->shape[1] : 1;
}

static const td_tensor *find_output(const tensor_list *outputs, const td_tensor_spec *spec)
{
    const td_tensor *output = td_tensor_find(outputs->items, outputs->count, spec->name);
    return output && output->dtype == spec->dtype && output->rank == spec->rank &&
                   (spec->rank == 1 || output->shape[1] == spec->shape[1])
               ? output
               : NULL;
}

static void add_extra(track_columns *tracks, const tensor_list *outputs, const td_tensor_spec *spec)
{
    const td_tensor *output = find_output(outputs, spec);
    if (!output || output->shape[0] != tracks->count)
        return;
    tracks->extras[tracks->extra_count++] = output;
    tracks->extra_columns += width_of(output);
    if (spec == &td_detail_outputs[TD_TRACK_SEED])
        tracks->seeds = output;
}

bool track_columns_find(const tensor_list *outputs, track_columns *tracks)
{
    *tracks = (track_columns){0};
    track_columns found = {.current = -1};
    for (int i = 0; i < TD_TRACK_OUTPUTS; i++) {
        found.outputs[i] = find_output(outputs, &td_track_outputs[i]);
        if (!found.outputs[i])
            return false;
    }
    found.count = found.outputs[TD_TRACK_CHI2]->shape[0];
    found.hit_count = found.outputs[TD_TRACK_HITS]->shape[0];
    if (found.outputs[TD_TRACK_PARAMS]->shape[0] != found.count ||
        found.outputs[TD_TRACK_COV]->shape[0] != found.count ||
        found.outputs[TD_TRACK_OFFSETS]->shape[0] != found.count + 1 ||
        !offsets_rise(found.outputs[TD_TRACK_OFFSETS]->data, found.count, found.hit_count))
        return false;
    add_extra(&found, outputs, &td_vertex_outputs[TD_TRACK_VERTEX]);
    add_extra(&found, outputs, &td_source_output);
    for (int i = TD_TRACK_SHARED_HITS; i < TD_DETAIL_OUTPUTS; i++)
        add_extra(&found, outputs, &td_detail_outputs[i]);
    *tracks = found;
    return true;
}

bool track_columns_hold(const track_columns *tracks, const td_tensor *output)
{
    for (int i = 0; i < TD_TRACK_OUTPUTS; i++)
        if (tracks->outputs[i] == output)
            return true;
    for (int i = 0; i < tracks->extra_count; i++)
        if (tracks->extras[i] == output)
            return true;
    return false;
}

void track_columns_write_header(td_buffer *text, const track_columns *tracks)
{
    td_buffer_print(text, "track_id,hit_id,");
    for (int i = 0; i < TD_PARAMETERS; i++)
        csv_add_text(text, td_parameter_names[i], "");
    td_buffer_print(text, "chi2,");
    for (int i = 0; i < TD_PARAMETERS; i++) {
        for (int j = i; j < TD_PARAMETERS; j++) {
            char name[32];
            snprintf(name, sizeof name, "cov_%s_%s", td_parameter_names[i], td_parameter_names[j]);
            csv_add_text(text, name, "");
        }
    }
    for (int i = 0; i < tracks->extra_count; i++) {
        const td_tensor *extra = tracks->extras[i];
        for (int column = 0; column < width_of(extra); column++) {
            char suffix[16];
            snprintf(suffix, sizeof suffix, "_%d", column);
            csv_add_text(text, extra->name, extra->rank == 2 ? suffix : "");
        }
    }
}

/* Appends one track's row of an output. `hit_id` is NULL unless its values are hit rows that have ids. */
static void write_fields(td_buffer *text, const td_tensor *output, int64_t track, const int64_t *hit_id)
{
    const int width = width_of(output);
    if (output->dtype == TD_FP32) {
        csv_add_floats(text, (const float *)output->data + track * width, width, FLOAT_DIGITS);
        return;
    }
    const int32_t *values = (const int32_t *)output->data + track * width;
    for (int i = 0; i < width; i++)
        csv_add_integer(text, hit_id ? hit_id[values[i]] : values[i]);
}

static void write_fit(td_buffer *text, track_columns *tracks, const int64_t *hit_id)
{
    static const int order[] = {TD_TRACK_PARAMS, TD_TRACK_CHI2, TD_TRACK_COV};
    tracks->fit_start = text->size;
    for (size_t i = 0; i < TD_COUNT(order); i++)
        write_fields(text, tracks->outputs[order[i]], tracks->current, NULL);
    for (int i = 0; i < tracks->extra_count; i++)
        write_fields(text, tracks->extras[i], tracks->current,
                     tracks->extras[i] == tracks->seeds ? hit_id : NULL);
    tracks->fit_size =
        text->size - 1 - tracks->fit_start; /* without the comma, which may become a line end */
}

void track_columns_write_row(td_buffer *text, track_columns *tracks, const int64_t *hit_id, int64_t row)
{
    if (row >= tracks->hit_count) {
        for (int i = 0; i < 3 + TD_PARAMETERS + TD_COVARIANCES + tracks->extra_columns; i++)
            csv_add_empty(text);
        return;
    }
    const int32_t *offsets = tracks->outputs[TD_TRACK_OFFSETS]->data,
                  *hits = tracks->outputs[TD_TRACK_HITS]->data;
    while (row >= offsets[tracks->current + 1])
        tracks->current++;
    csv_add_integer(text, tracks->current);
    csv_add_integer(text, hit_id ? hit_id[hits[row]] : hits[row]);
    if (row == offsets[tracks->current]) {
        write_fit(text, tracks, hit_id);
    } else {
        csv_repeat(text, tracks->fit_start, tracks->fit_size);
        csv_add_empty(text);
    }
}
