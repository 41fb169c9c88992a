#include "client/trackctl/formats/graph_file.h"

#include <inttypes.h>

#include "common/array.h"
#include "src/core/safetensors.h"

static td_code write_with_header(FILE *stream, const td_gnn *gnn, const td_tensor *tensors, size_t count,
                                 td_error *error)
{
    json_t *named =
        json_pack("{sOsO*}", "node_features", json_object_get(gnn->network_settings, "node_features"),
                  "edge_features", json_object_get(gnn->network_settings, "edge_features"));
    char *features = json_dumps(named, 0);
    size_t size = 0;
    char *header = features
                       ? td_safetensors_header(tensors, count, json_pack("{ss}", "features", features), &size)
                       : NULL;
    const td_code code = header ? TD_OK : td_fail_memory(error);
    if (header)
        fwrite(header, 1, size, stream);
    for (size_t i = 0; header && i < count; i++)
        fwrite(tensors[i].data, 1, td_tensor_bytes(&tensors[i]), stream);
    free(header);
    free(features);
    json_decref(named);
    return code;
}

td_code graph_write_tensors(FILE *stream, const td_gnn *gnn, const td_labelled_event *event,
                            const td_exported_graph *graph, const td_segments *segments, td_error *error)
{
    const td_feature_settings *features = &gnn->network.features;
    const int64_t hits = event->hits.count, edges = graph->edge_count;
    uint8_t *labels = td_new_array(edges, sizeof *labels);
    int32_t *true_edges = td_new_array(segments ? 2 * segments->count : 0, sizeof *true_edges);
    if (labels && true_edges && segments) {
        td_segments_list(segments, true_edges);
        td_label_edges(segments, graph->edge_index, edges, labels);
    }

    td_tensor tensors[TD_MAX_TENSORS] = {{"hit_id", TD_INT64, 1, {hits}, event->hit_id}};
    size_t count = 1; /* widest types first, so that all are aligned */
    if (segments)
        tensors[count++] = (td_tensor){"particle_id", TD_UINT64, 1, {hits}, event->particle_id};
    td_hit_tensors(&event->hits, tensors + count);
    count += TD_HIT_TENSORS;
    tensors[count++] =
        (td_tensor){"hit_features", TD_FP32, 2, {hits, features->node_count}, graph->hit_features};
    tensors[count++] = (td_tensor){"edge_index", TD_INT32, 2, {2, edges}, graph->edge_index};
    tensors[count++] =
        (td_tensor){"edge_features", TD_FP32, 2, {edges, features->edge_count}, graph->edge_features};
    if (graph->scores)
        tensors[count++] = (td_tensor){"scores", TD_FP32, 1, {edges}, graph->scores};
    if (segments) {
        tensors[count++] = (td_tensor){"segments", TD_INT32, 2, {2, segments->count}, true_edges};
        tensors[count++] = (td_tensor){"edge_labels", TD_UINT8, 1, {edges}, labels};
    }
    const td_code code =
        labels && true_edges ? write_with_header(stream, gnn, tensors, count, error) : td_fail_memory(error);
    free(true_edges);
    free(labels);
    return code;
}

void graph_write_csv(FILE *stream, const td_labelled_event *event, const td_exported_graph *graph)
{
    const int32_t *source = graph->edge_index, *target = source + graph->edge_count;
    fputs("source,target,score\n", stream);
    for (int32_t edge = 0; edge < graph->edge_count; edge++)
        fprintf(stream, "%" PRId64 ",%" PRId64 ",%.9g\n", event->hit_id[source[edge]],
                event->hit_id[target[edge]], graph->scores ? graph->scores[edge] : 1);
}
