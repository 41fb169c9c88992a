#include "client/trackctl/track_columns.h"

#include <inttypes.h>
#include <stdio.h>

const char *const parameter_names[TD_PARAMETERS] = {"d0", "z0", "phi", "theta", "q_over_p"};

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

void track_columns_write_header(gzFile stream, const track_columns *tracks)
{
    gzputs(stream, "track_id,hit_id");
    for (int i = 0; i < TD_PARAMETERS; i++)
        gzprintf(stream, ",%s", parameter_names[i]);
    gzputs(stream, ",chi2");
    for (int i = 0; i < TD_PARAMETERS; i++)
        for (int j = i; j < TD_PARAMETERS; j++)
            gzprintf(stream, ",cov_%s_%s", parameter_names[i], parameter_names[j]);
    if (tracks->vertex)
        gzprintf(stream, ",%s", tracks->vertex->name);
}

/* Once for all of a track's rows. */
static void format_fit(track_columns *tracks)
{
    static const int order[] = {TD_TRACK_PARAMS, TD_TRACK_CHI2, TD_TRACK_COV};
    size_t used = 0;
    for (size_t i = 0; i < TD_COUNT(order); i++) {
        const td_tensor *output = tracks->outputs[order[i]];
        const int64_t width = output->rank == 2 ? output->shape[1] : 1;
        for (int64_t at = tracks->current * width; at < (tracks->current + 1) * width; at++)
            used += (size_t)snprintf(tracks->fit_cells + used, sizeof tracks->fit_cells - used, ",%.9g",
                                     ((const float *)output->data)[at]);
    }
    if (tracks->vertex)
        snprintf(tracks->fit_cells + used, sizeof tracks->fit_cells - used, ",%d",
                 ((const int32_t *)tracks->vertex->data)[tracks->current]);
}

void track_columns_write_row(gzFile stream, track_columns *tracks, const int64_t *hit_id, int64_t row)
{
    if (row >= tracks->hit_count) {
        for (int i = 0; i < 2 + TD_PARAMETERS + TD_COVARIANCES + (tracks->vertex != NULL); i++)
            gzputc(stream, ',');
        return;
    }
    const int32_t *offsets = tracks->outputs[TD_TRACK_OFFSETS]->data,
                  *hits = tracks->outputs[TD_TRACK_HITS]->data;
    while (row >= offsets[tracks->current + 1]) {
        tracks->current++;
        format_fit(tracks);
    }
    gzprintf(stream, "%" PRId64 ",%" PRId64 "%s", tracks->current, hit_id ? hit_id[hits[row]] : hits[row],
             tracks->fit_cells);
}
