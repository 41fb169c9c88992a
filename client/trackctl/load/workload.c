#include "client/trackctl/load/workload.h"

#include <string.h>
#include <xxhash.h>

#include "client/trackctl/output.h"
#include "common/array.h"
#include "common/public.h"
#include "kernels/fit/args.h"
#include "src/detector/file.h"
#include "src/simulation/calorimeter.h"
#include "src/simulation/digitise.h"
#include "src/simulation/simulate.h"
#include "src/simulation/smeared_tracks.h"

enum {
    NODES_PER_COLLISION = 65, /* as in a graph of TrackML's pixel hits */
    EDGES_PER_COLLISION = 240,
    EDGE_REACH = 100, /* an edge joins nodes that are near in their order */
};

static bool is_kind(const load_model *model, const char *kind)
{
    return strcmp(trackd_metadata_kind(model->metadata), kind) == 0;
}

static const td_tensor *find_input(const load_model *model, const char *name)
{
    return td_tensor_find(model->needs.inputs.items, model->needs.inputs.count, name);
}

static void add_tensor(load_event *event, td_tensor tensor)
{
    event->content.tensors.items[event->content.tensors.count++] = tensor;
}

static td_code make_bytes(load_event *event, int64_t size, td_random *random, td_error *error)
{
    const int64_t count = TD_CEIL_DIV(size, (int64_t)sizeof(uint64_t));
    uint64_t *words = event->made[0] = td_new_array(count, sizeof *words);
    if (!words)
        return td_fail_memory(error);
    for (int64_t i = 0; i < count; i++)
        words[i] = td_random_bits(random);
    add_tensor(event, (td_tensor){"data", TD_UINT8, 1, {size}, words});
    return TD_OK;
}

static td_code make_graph(load_event *event, int64_t width, int pileup, td_random *random, td_error *error)
{
    const int64_t nodes = (int64_t)NODES_PER_COLLISION * pileup,
                  edges = (int64_t)EDGES_PER_COLLISION * pileup;
    float *features = event->made[0] = td_new_array(nodes, (size_t)width * sizeof *features);
    int64_t *ends = event->made[1] = td_new_array(2 * edges, sizeof *ends);
    if (!features || !ends)
        return td_fail_memory(error);
    for (int64_t i = 0; i < nodes * width; i++)
        features[i] = (float)td_random_uniform(random, 1, 3);
    for (int64_t i = 0; i < edges; i++) {
        ends[i] = i * nodes / edges;
        ends[edges + i] =
            (ends[i] + (int64_t)td_random_uniform(random, 1, (double)TD_MIN(nodes, EDGE_REACH))) % nodes;
    }
    add_tensor(event, (td_tensor){"node_features", TD_FP32, 2, {nodes, width}, features});
    add_tensor(event, (td_tensor){"edge_index", TD_INT64, 2, {2, edges}, ends});
    return TD_OK;
}

static td_code make_tracks(load_event *event, int pileup, td_random *random, td_error *error)
{
    const int64_t count = (int64_t)pileup * TD_TRACKS_PER_COLLISION;
    float *params = event->made[0] = td_new_array(count * TD_PARAMETERS, sizeof *params);
    float *cov = event->made[1] = td_new_array(count * TD_COVARIANCES, sizeof *cov);
    if (!params || !cov)
        return td_fail_memory(error);
    td_smear_tracks(random, pileup, params, cov);
    add_tensor(event, (td_tensor){"track_params", TD_FP32, 2, {count, TD_PARAMETERS}, params});
    add_tensor(event, (td_tensor){"track_cov", TD_FP32, 2, {count, TD_COVARIANCES}, cov});
    return TD_OK;
}

static td_code make_cells(const td_detector *detector, td_simulation simulation, int pileup, request *made,
                          td_error *error)
{
    if (!td_detector_has_modules(detector))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "cells cannot be simulated unless every layer of the detector has 'module_rings'; "
                       "give event files");
    TD_TRY(td_simulate_cells(detector, simulation, pileup, &made->cells, error));
    made->tensors.count = td_cell_tensors(&made->cells, made->tensors.items);
    return TD_OK;
}

static td_code make_hits(const load_model *model, const workload_options *options, load_event *event,
                         td_error *error)
{
    const char *name = options->detector ? options->detector : model->needs.detector;
    td_detector *detector = NULL;
    if (!name)
        return td_fail(error, TD_INVALID_ARGUMENT, "model '%s' names no detector; give --detector",
                       model->name);
    if (td_detector_load(name, &detector, error) != TD_OK)
        return td_error_context(error, "give event files, or a detector file with --detector");
    td_labelled_event *made = &event->content.event;
    const td_simulation simulation = {options->seed, (uint64_t)(event - model->events), TD_ALL_EFFECTS};
    const bool of_cells = model->needs.takes == TD_TAKES_CELLS;
    const td_code code = of_cells ? make_cells(detector, simulation, options->pileup, &event->content, error)
                                  : td_simulate_event(detector, &simulation, options->pileup, made, error);
    td_detector_free(detector);
    if (code != TD_OK || of_cells)
        return code;
    td_hit_tensors(&made->hits, event->content.tensors.items);
    event->content.tensors.count = TD_HIT_TENSORS;
    if (find_input(model, "module_id"))
        add_tensor(event, (td_tensor){"module_id", TD_INT32, 1, {made->hits.count}, made->module_id});
    return TD_OK;
}

static td_code make_energies(const load_model *model, const workload_options *options, load_event *event,
                             td_error *error)
{
    td_calorimeter calorimeter;
    if (td_calorimeter_load(options->detector ? options->detector : "atlas", &calorimeter, error) != TD_OK)
        return td_error_context(error, "give event files, or a calorimeter file with --detector");
    float *energy = event->made[0] = td_new_array(calorimeter.cell_count, sizeof *energy);
    if (!energy)
        return td_fail_memory(error);
    const td_simulation simulation = {options->seed, (uint64_t)(event - model->events), TD_ALL_EFFECTS};
    td_simulate_showers(&calorimeter, &simulation, options->pileup, energy);
    add_tensor(event, (td_tensor){"energy", TD_FP32, 1, {calorimeter.cell_count}, energy});
    return TD_OK;
}

static td_code make_event(workload *work, const load_model *model, const workload_options *options,
                          load_event *event, td_error *error)
{
    const td_tensor *features = find_input(model, "node_features");
    const td_event_sort takes = model->needs.takes;
    if (takes == TD_TAKES_BYTES)
        return make_bytes(event, options->bytes, &work->random, error);
    if (takes == TD_TAKES_ENERGIES)
        return make_energies(model, options, event, error);
    if (takes == TD_TAKES_TRACKS)
        return make_tracks(event, td_pileup_or_200(options->pileup), &work->random, error);
    if (takes == TD_TAKES_HITS || takes == TD_TAKES_CELLS)
        return make_hits(model, options, event, error);
    if (takes == TD_TAKES_GRAPH && features && features->rank == 2 && features->shape[1] > 0 &&
        features->shape[1] <= INT16_MAX)
        return make_graph(event, features->shape[1], td_pileup_or_200(options->pileup), &work->random, error);
    return td_fail(error, TD_INVALID_ARGUMENT, "events cannot be simulated for model '%s'; give it files",
                   model->name);
}

static bool takes_file(const workload *work, const load_model *model, const char *path)
{
    const td_event_sort takes = model->needs.takes;
    const bool is_energies = has_suffix(path, "-energies.csv") || has_suffix(path, "-energies.csv.gz");
    if (work->model_count == 1)
        return true;
    if (is_energies || takes == TD_TAKES_ENERGIES)
        return is_energies && takes == TD_TAKES_ENERGIES;
    return has_suffix(path, ".safetensors") ? takes == TD_TAKES_GRAPH
                                            : takes == TD_TAKES_HITS || takes == TD_TAKES_CELLS;
}

static td_code read_event(void *context, td_event_file *source, td_error *error)
{
    load_model *model = context;
    if (model->event_count == model->event_room) {
        load_event *more = reallocarray(model->events, 2 * (size_t)model->event_room, sizeof *more);
        if (!more)
            return td_fail_memory(error);
        model->events = more;
        model->event_room *= 2;
    }
    load_event *event = &model->events[model->event_count++];
    *event = (load_event){.path = source->path};
    return request_read(&event->content, source, &model->needs, &(tensor_list){0}, error);
}

static td_code fill_model(workload *work, int index, const workload_options *options, td_error *error)
{
    load_model *model = &work->models[index];
    model->event_room = TD_MAX(options->events, 1);
    model->events = td_new_array(model->event_room, sizeof *model->events);
    if (!model->events)
        return td_fail_memory(error);
    for (int i = 0; i < options->file_count; i++)
        if (takes_file(work, model, options->files[i]))
            TD_TRY(td_visit_events(options->files[i], read_event, model, error));
    for (const bool has_files = model->event_count > 0; !has_files && model->event_count < options->events;)
        TD_TRY(make_event(work, model, options, &model->events[model->event_count++], error));
    for (load_event *event = model->events; event < model->events + model->event_count; event++) {
        event->model = index;
        tensors_for_client(&event->content.tensors, event->tensors);
    }
    return TD_OK;
}

td_code workload_open(workload *work, const workload_options *options, trackd_client *client, int timeout_ms,
                      td_error *error)
{
    *work = (workload){.model_count = options->model_count, .random = {options->seed}};
    for (int i = 0; i < work->model_count; i++) {
        load_model *model = &work->models[i];
        *model = (load_model){options->models[i], options->weights[i]};
        work->total_weight += model->weight;
        TD_TRY(ask_for_needs(client, model->name, timeout_ms, &model->metadata, &model->needs, error));
    }
    for (int i = 0; i < options->file_count; i++) {
        bool taken = false;
        for (int model = 0; model < work->model_count; model++)
            taken |= takes_file(work, &work->models[model], options->files[i]);
        if (!taken)
            return td_fail(error, TD_INVALID_ARGUMENT, "none of the models takes %s", options->files[i]);
    }
    for (int i = 0; i < work->model_count; i++)
        TD_TRY(fill_model(work, i, options, error));
    return TD_OK;
}

void workload_close(workload *work)
{
    for (load_model *model = work->models; model < work->models + work->model_count; model++) {
        for (int i = 0; i < model->event_count; i++) {
            load_event *event = &model->events[i];
            request_release(&event->content);
            free(event->made[0]);
            free(event->made[1]);
            free(event->answers);
        }
        free(model->events);
        trackd_metadata_free(model->metadata);
    }
}

load_event *workload_next(workload *work)
{
    double left = td_random_uniform(&work->random, 0, work->total_weight);
    load_model *model = work->models;
    while (model + 1 < work->models + work->model_count && (left -= model->weight) >= 0)
        model++;
    load_event *event = &model->events[model->next];
    model->next = (model->next + 1) % model->event_count;
    return event;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : seed;
}

/* Cuts agree on every device. A network's last bits depend on the instruction set, which a reply does not
 * name. */
static load_answer summarise(const load_model *model, const trackd_reply *reply)
{
    load_answer answer = {hash_text(trackd_reply_text(reply, "model_hash"), 0)};
    if (is_kind(model, "edge_scores") || is_kind(model, "gnn_tracks")) {
        answer.source = hash_text(trackd_reply_text(reply, "server"), answer.source);
        answer.source = hash_text(trackd_reply_text(reply, "device"), answer.source);
    }
    size_t count = 0;
    const trackd_tensor *outputs = trackd_reply_outputs(reply, &count);
    for (size_t i = 0; i < count; i++) {
        const td_tensor output = td_tensor_from_public(&outputs[i]);
        answer.outputs = hash_text(output.name, answer.outputs + output.dtype);
        answer.outputs =
            XXH3_64bits_withSeed(output.shape, (size_t)output.rank * sizeof *output.shape, answer.outputs);
        answer.outputs = XXH3_64bits_withSeed(output.data, td_tensor_bytes(&output), answer.outputs);
    }
    return answer;
}

bool workload_check(const workload *work, load_event *event, const trackd_reply *reply)
{
    const load_answer answer = summarise(&work->models[event->model], reply);
    for (size_t i = 0; i < event->answer_count; i++)
        if (event->answers[i].source == answer.source)
            return event->answers[i].outputs == answer.outputs;
    load_answer *more = reallocarray(event->answers, event->answer_count + 1, sizeof *more);
    if (more) {
        event->answers = more;
        more[event->answer_count++] = answer;
    }
    return true;
}
