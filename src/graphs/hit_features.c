#include "src/graphs/hit_features.h"

#include <string.h>

#include "src/core/transfer.h"

static const char *const polar_names[] = {"r", "phi", "eta"};

td_code td_hit_features_load(td_model *model, json_t *node_features, td_hit_features *features,
                             td_error *error)
{
    features->count = (int)json_array_size(node_features);
    for (int i = 0; i < features->count; i++) {
        const char *name = json_string_value(json_object_get(json_array_get(node_features, i), "name"));
        int *source = &features->sources[i];
        *source = 0;
        for (int polar = 0; polar < (int)TD_COUNT(polar_names); polar++)
            if (strcmp(name, polar_names[polar]) == 0)
                *source = ~polar;
        if (*source == 0 && td_model_require(model, &(td_tensor_spec){name, TD_FP32, 1, {TD_DIM('N')}},
                                             source, error) != TD_OK)
            return td_error_context(error, "node feature %d", i);
        if (*source > TD_HIT_Z)
            td_hits_read_on_host(model, *source);
    }
    return TD_OK;
}

td_polar_args td_hit_polar(td_lane *lane, const td_hit_batch *hits, td_viewpoint viewpoint)
{
    td_polar_args polar = {*hits, viewpoint};
    TD_SCRATCH(lane, polar.r, hits->hit_count);
    TD_SCRATCH(lane, polar.phi, hits->hit_count);
    TD_SCRATCH(lane, polar.eta, hits->hit_count);
    td_launch(lane, TD_KERNEL_find_polar, &polar, TD_CEIL_DIV(hits->hit_count, TD_MAX_ELEMENTS));

    return polar;
}

const float *td_hit_features_run(const td_hit_features *features, td_lane *lane, td_event *const *events,
                                 const td_hit_batch *hits, const int32_t *rows, int32_t node_count)
{
    const td_polar_args polar = td_hit_polar(lane, hits, TD_FROM_BEAM_SPOT);
    const float *const computed[] = {polar.r, polar.phi, polar.eta}, *const sent[] = {hits->x, hits->y,
                                                                                      hits->z};
    td_gather_args gather = {.column_count = features->count, .rows = rows};
    for (int i = 0; i < features->count; i++) {
        const int source = features->sources[i];
        gather.columns[i] = source < 0           ? computed[~source]
                            : source <= TD_HIT_Z ? sent[source]
                                                 : td_send_column(lane, events, hits->event_count, source);
    }
    TD_SCRATCH(lane, gather.output, (int64_t)node_count * features->count);
    td_launch(lane, TD_KERNEL_gather_columns, &gather, node_count);
    return gather.output;
}
