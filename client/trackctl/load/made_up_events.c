#include "client/trackctl/load/made_up_events.h"

#include <string.h>

#include "client/trackctl/base/model_needs.h"
#include "client/trackctl/formats/event_inputs.h"
#include "common/array.h"
#include "kernels/fit/args.h"
#include "src/detector/file.h"
#include "src/simulation/calorimeter.h"
#include "src/simulation/digitise.h"
#include "src/simulation/points.h"
#include "src/simulation/simulate.h"
#include "src/simulation/smeared_tracks.h"

/* The size of a random graph, which is that of a real one of TrackML's pixel hits. */
enum {
    NODES_PER_COLLISION = 65,
    EDGES_PER_COLLISION = 240,
    EDGE_REACH = 100, /* an edge joins nodes at most this many rows apart, so that memory is read locally */
};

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

static td_code make_cells(const td_detector *detector, td_simulation simulation, int pileup,
                          event_inputs *made, td_error *error)
{
    if (!td_detector_has_modules(detector))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "cells cannot be simulated unless every layer of the detector has 'module_rings'; "
                       "give event files");
    TD_TRY(td_simulate_cells(detector, simulation, pileup, &made->cells, error));
    made->tensors.count = td_cell_tensors(&made->cells, made->tensors.items);
    return TD_OK;
}

static td_code make_hits(const load_model *model, const made_up_options *options, load_event *event,
                         td_error *error)
{
    const char *name = options->detector ? options->detector : model->needs.detector;
    td_detector *detector = NULL;
    if (!name ||
        (!options->detector && strpbrk(name, "/."))) /* a server may name a detector, but not a path */
        return td_fail(error, TD_INVALID_ARGUMENT, "model '%s' names no installed detector; give --detector",
                       model->name);
    if (td_detector_load(name, &detector, error) != TD_OK)
        return td_error_context(error, "model '%s': give event files, or a detector file with --detector",
                                model->name);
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

static td_code make_energies(const load_model *model, const made_up_options *options, load_event *event,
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

static td_code make_points(const load_model *model, const made_up_options *options, load_event *event,
                           td_error *error)
{
    const td_simulation simulation = {options->seed, (uint64_t)(event - model->events), TD_ALL_EFFECTS};
    event->made[0] = td_simulate_points(&simulation, options->pileup, event->content.tensors.items);
    event->content.tensors.count = TD_POINT_TENSORS;
    return event->made[0] ? TD_OK : td_fail_memory(error);
}

td_code make_up_event(const load_model *model, const made_up_options *options, td_random *random,
                      load_event *event, td_error *error)
{
    if (check_sort_is_known(&model->needs, error) != TD_OK)
        return td_error_context(error, "model '%s'", model->name);
    const td_tensor *features = find_input(model, "node_features");
    const td_event_sort takes = model->needs.takes;
    if (takes == TD_TAKES_BYTES)
        return make_bytes(event, options->bytes, random, error);
    if (takes == TD_TAKES_ENERGIES)
        return make_energies(model, options, event, error);
    if (takes == TD_TAKES_POINTS)
        return make_points(model, options, event, error);
    if (takes == TD_TAKES_TRACKS)
        return make_tracks(event, td_pileup_or_200(options->pileup), random, error);
    if (takes == TD_TAKES_HITS || takes == TD_TAKES_CELLS)
        return make_hits(model, options, event, error);
    if (takes == TD_TAKES_GRAPH && features && features->rank == 2 && features->shape[1] > 0 &&
        features->shape[1] <= INT16_MAX)
        return make_graph(event, features->shape[1], td_pileup_or_200(options->pileup), random, error);
    return td_fail(error, TD_INVALID_ARGUMENT, "events cannot be simulated for model '%s'; give it files",
                   model->name);
}
