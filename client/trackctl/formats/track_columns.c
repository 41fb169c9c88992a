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

bool track_columns_find(const tensor_list *outputs, track_columns *tracks)
{
    *tracks = (track_columns){0};
    track_columns found = {.current = -1};
    for (int i = 0; i < TD_TRACK_OUTPUTS; i++) {
        const td_tensor_spec *spec = &td_track_outputs[i];
        const td_tensor *output = found.outputs[i] =
            td_tensor_find(outputs->items, outputs->count, spec->name);
        if (!output || output->dtype != spec->dtype || output->rank != spec->rank ||
            (spec->rank == 2 && output->shape[1] != spec->shape[1]))
            return false;
    }
    found.count = found.outputs[TD_TRACK_CHI2]->shape[0];
    found.hit_count = found.outputs[TD_TRACK_HITS]->shape[0];
    if (found.outputs[TD_TRACK_PARAMS]->shape[0] != found.count ||
        found.outputs[TD_TRACK_COV]->shape[0] != found.count ||
        found.outputs[TD_TRACK_OFFSETS]->shape[0] != found.count + 1 ||
        !offsets_rise(found.outputs[TD_TRACK_OFFSETS]->data, found.count, found.hit_count))
        return false;
    const td_tensor *vertex =
        td_tensor_find(outputs->items, outputs->count, td_vertex_outputs[TD_TRACK_VERTEX].name);
    if (vertex && vertex->dtype == TD_INT32 && vertex->rank == 1 && vertex->shape[0] == found.count)
        found.vertex = vertex;
    *tracks = found;
    return true;
}

bool track_columns_hold(const track_columns *tracks, const td_tensor *output)
{
    for (int i = 0; i < TD_TRACK_OUTPUTS; i++)
        if (tracks->outputs[i] == output)
            return true;
    return output == tracks->vertex;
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
    if (tracks->vertex)
        csv_add_text(text, tracks->vertex->name, "");
}

static void write_fit(td_buffer *text, track_columns *tracks)
{
    static const int order[] = {TD_TRACK_PARAMS, TD_TRACK_CHI2, TD_TRACK_COV};
    tracks->fit_start = text->size;
    for (size_t i = 0; i < TD_COUNT(order); i++) {
        const td_tensor *output = tracks->outputs[order[i]];
        const int width = output->rank == 2 ? (int)output->shape[1] : 1;
        csv_add_floats(text, (const float *)output->data + tracks->current * width, width, FLOAT_DIGITS);
    }
    if (tracks->vertex)
        csv_add_integer(text, ((const int32_t *)tracks->vertex->data)[tracks->current]);
    tracks->fit_size =
        text->size - 1 - tracks->fit_start; /* without the comma, which may become a line end */
}

void track_columns_write_row(td_buffer *text, track_columns *tracks, const int64_t *hit_id, int64_t row)
{
    if (row >= tracks->hit_count) {
        for (int i = 0; i < 3 + TD_PARAMETERS + TD_COVARIANCES + (tracks->vertex != NULL); i++)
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
        write_fit(text, tracks);
    } else {
        csv_repeat(text, tracks->fit_start, tracks->fit_size);
        csv_add_empty(text);
    }
}
