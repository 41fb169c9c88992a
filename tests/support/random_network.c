#include "tests/support/random_network.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/safetensors.h"
#include "src/simulation/random.h"

enum { NODE_FEATURES = 4, EDGE_FEATURES = 6, MLP_LAYERS = 3 };

typedef struct {
    network_shape shape;
    td_random random;
    json_t *mlps, *stages, *header;
    FILE *data;
} builder;

/* A vector, if `columns` is 0. */
static void add_tensor(builder *b, const char *mlp, int layer, const char *part, int rows, int columns,
                       double centre)
{
    const long begin = ftell(b->data);
    for (int i = 0; i < rows * TD_MAX(columns, 1); i++) {
        const float value =
            (float)(centre + td_random_uniform(&b->random, -1, 1) * (columns ? sqrt(3.0 / columns) : 0.2));
        fwrite(&value, sizeof value, 1, b->data);
    }
    char name[64];
    snprintf(name, sizeof name, "%s.%d.%s", mlp, layer, part);
    json_object_set_new(b->header, name,
                        json_pack("{ss so s[II]}", "dtype", "F32", "shape",
                                  columns ? json_pack("[ii]", rows, columns) : json_pack("[i]", rows),
                                  "data_offsets", (json_int_t)begin, (json_int_t)ftell(b->data)));
}

/* A head has five layers, of which the last gives a bare logit. Takes the reference to `inputs`. */
static void add_stage(builder *b, const char *name, json_t *inputs, int input_width, bool is_head)
{
    json_t *layers = json_array();
    const int count = is_head ? MLP_LAYERS + 2 : MLP_LAYERS;
    for (int i = 0; i < count; i++) {
        const bool is_logit = is_head && i == count - 1, event_norm = b->shape.event_norm && i == 1;
        const int outputs = is_logit ? 1 : b->shape.width;
        add_tensor(b, name, i, "weight", outputs, i == 0 ? input_width : b->shape.width, 0);
        add_tensor(b, name, i, "bias", outputs, 0, 0);
        if (event_norm) {
            add_tensor(b, name, i, "event_scale", outputs, 0, 1);
            add_tensor(b, name, i, "event_shift", outputs, 0, 0);
        }
        json_array_append_new(layers, is_logit ? json_object()
                                               : json_pack("{sb sb ss}", "layer_norm", true, "event_norm",
                                                           event_norm, "activation", "relu"));
    }
    json_object_set_new(b->mlps, name, layers);
    json_array_append_new(b->stages, json_pack("{ss ss so}", "name", name, "mlp", name, "inputs", inputs));
}

/* Adds an input such as "source(x3)". With concat, the same of the encoder's value follows. */
static void add_state(const builder *b, json_t *inputs, const char *function, char value, int step)
{
    for (int part = 0; part <= b->shape.concat; part++)
        json_array_append_new(inputs, json_sprintf("%s%s%c%d%s", function, *function ? "(" : "", value,
                                                   part ? 0 : step, *function ? ")" : ""));
}

static void add_stages(builder *b)
{
    const int width = b->shape.width;
    char name[16] = "e0";
    add_stage(b, "x0", json_pack("[s]", "node_features"), NODE_FEATURES, false);
    add_stage(b, name, json_pack("[s]", "edge_features"), EDGE_FEATURES, false);
    for (int step = 0; step < b->shape.steps; step++) {
        if (step > 0) {
            json_t *inputs =
                json_pack("[oo]", json_sprintf("sum_in(e%d)", step), json_sprintf("sum_out(e%d)", step));
            add_state(b, inputs, "", 'x', step - 1);
            snprintf(name, sizeof name, "x%d", step);
            add_stage(b, name, inputs, width * (int)json_array_size(inputs), false);
        }
        json_t *inputs = json_array();
        add_state(b, inputs, "", 'e', step);
        add_state(b, inputs, "source", 'x', step);
        add_state(b, inputs, "target", 'x', step);
        snprintf(name, sizeof name, "e%d", step + 1);
        add_stage(b, name, inputs, width * (int)json_array_size(inputs), false);
    }
    add_stage(b, "logit", json_pack("[s]", name), width, true);
}

typedef struct {
    json_t *settings;
    char *weights;
    size_t weight_bytes;
} network_files;

static network_files make_network(network_shape shape)
{
    char *data = NULL;
    size_t data_size = 0;
    builder b = {shape, {1}, json_object(), json_array(), json_object(), open_memstream(&data, &data_size)};
    add_stages(&b);
    fclose(b.data);

    const uint64_t header_size = json_dumpb(b.header, NULL, 0, JSON_COMPACT);
    const size_t size = sizeof header_size + header_size + data_size;
    char *file = must_allocate(size, 1);
    memcpy(file, &header_size, sizeof header_size);
    json_dumpb(b.header, file + sizeof header_size, header_size, JSON_COMPACT);
    memcpy(file + size - data_size, data, data_size);

    json_t *settings =
        json_pack("{si ss ss ss sb s[{ss sf}{ss sf}{ss sf}{ss}] s[ssssss] so so}", "format", 1, "kind",
                  "edge_scores", "weights", "weights", "precision", shape.precision, "undirected",
                  shape.undirected, "node_features", "name", "r", "scale", 1000.0, "name", "phi", "scale",
                  M_PI, "name", "z", "scale", 1000.0, "name", "eta", "edge_features", "dr", "dphi", "dz",
                  "deta", "phislope", "rphislope", "mlps", b.mlps, "stages", b.stages);
    json_decref(b.header);
    free(data);
    return (network_files){settings, file, size};
}

served serve_random_network(network_shape shape, td_device *device)
{
    const network_files files = make_network(shape);
    const served model = serve_settings(files.settings, files.weights, files.weight_bytes, device);
    free(files.weights);
    return model;
}

void write_random_network(network_shape shape, int64_t nodes, int64_t edges, const char *folder)
{
    const network_files files = make_network(shape);
    write_model(folder, files.settings, files.weights, files.weight_bytes);
    free(files.weights);

    random_graph graph = make_graph(1, nodes, edges);
    size_t size = 0;
    char *header = td_safetensors_header(graph.tensors, TD_COUNT(graph.tensors), json_object(), &size);
    append_to_file(folder, "graph.safetensors", header, size);
    for (size_t i = 0; i < TD_COUNT(graph.tensors); i++)
        append_to_file(folder, "graph.safetensors", graph.tensors[i].data,
                       td_tensor_bytes(&graph.tensors[i]));
    free(header);
    free_graph(&graph);
}

random_graph make_graph(uint64_t seed, int64_t nodes, int64_t edges)
{
    static const double ranges[NODE_FEATURES][2] = {{30, 1000}, {-M_PI, M_PI}, {-1500, 1500}, {-4, 4}};
    td_random random = {seed};
    float *features = must_allocate((size_t)nodes * NODE_FEATURES, sizeof *features);
    for (int64_t i = 0; i < nodes * NODE_FEATURES; i++)
        features[i] =
            (float)td_random_uniform(&random, ranges[i % NODE_FEATURES][0], ranges[i % NODE_FEATURES][1]);
    int64_t *ends = must_allocate(2 * (size_t)edges, sizeof *ends);
    for (int64_t i = 0; i < edges; i++) {
        ends[i] =
            (int64_t)(((double)i + td_random_uniform(&random, 0, 1)) * (double)nodes / (double)edges) % nodes;
        ends[edges + i] = (ends[i] + (int64_t)td_random_uniform(&random, 1, 2 + (double)nodes / 10)) % nodes;
    }
    return (random_graph){{{"node_features", TD_FP32, 2, {nodes, NODE_FEATURES}, features},
                           {"edge_index", TD_INT64, 2, {2, edges}, ends}}};
}

void free_graph(random_graph *graph)
{
    free((void *)graph->tensors[0].data);
    free((void *)graph->tensors[1].data);
}
