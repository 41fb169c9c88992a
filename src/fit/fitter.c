#include "src/fit/fitter.h"

#include <math.h>
#include <stdlib.h>

#include "src/core/settings.h"
#include "src/core/transfer.h"
#include "src/detector/helix.h"
#include "src/hits/beam.h"

enum { MOST_HITS = 128, CPU_ELEMENTS = 16, GPU_WORKERS = 512 };
enum { CPU_WORKER_TRACKS = 128 }; /* fewer are not worth waking a thread for */

const td_tensor_spec td_track_outputs[TD_TRACK_OUTPUTS] = {
    [TD_TRACK_OFFSETS] = {"track_offsets", TD_INT32, 1, {TD_DIM('O')}},
    [TD_TRACK_HITS] = {"track_hits", TD_INT32, 1, {TD_DIM('M')}},
    [TD_TRACK_PARAMS] = {"track_params", TD_FP32, 2, {TD_DIM('T'), TD_PARAMETERS}},
    [TD_TRACK_COV] = {"track_cov", TD_FP32, 2, {TD_DIM('T'), TD_COVARIANCES}},
    [TD_TRACK_CHI2] = {"track_chi2", TD_FP32, 1, {TD_DIM('T')}},
};

struct td_placed_fitter {
    td_fitter fitter;
    td_fit_geometry geometry;
    void *surfaces, *field, *layer_index, *field_map, *dead_patches, *first_dead;
};

static td_code read_eta_range(json_t *entry, td_fit_cuts *cuts, td_error *error)
{
    const float no_limit = 1e30F;
    if (cuts->eta_ranges == TD_MAX_ETA_RANGES)
        return td_fail(error, TD_INVALID_ARGUMENT, "there may be at most %d", TD_MAX_ETA_RANGES);
    td_eta_cuts *range = &cuts->by_eta[cuts->eta_ranges++];
    *range = (td_eta_cuts){.max_d0 = no_limit, .max_z0 = no_limit, .max_holes = MOST_HITS};
    float max_eta = 0;
    const td_setting fields[] = {
        {"max_eta", TD_SETTING_FLOAT, &max_eta, 0, 20, .required = true},
        {"min_hits", TD_SETTING_INT, &range->min_hits, 0, MOST_HITS},
        {"min_pixel_hits", TD_SETTING_INT, &range->min_pixel_hits, 0, MOST_HITS},
        {"max_holes", TD_SETTING_INT, &range->max_holes, 0, MOST_HITS},
        {"min_pt", TD_SETTING_FLOAT, &range->min_pt, 0, no_limit},
        {"max_d0", TD_SETTING_FLOAT, &range->max_d0, 0, no_limit},
        {"max_z0", TD_SETTING_FLOAT, &range->max_z0, 0, no_limit},
    };
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields), error));
    range->max_tau = td_tau_of(max_eta);
    return range > cuts->by_eta && range->max_tau <= range[-1].max_tau
               ? td_fail(error, TD_INVALID_ARGUMENT, "'max_eta' must be above that of the entry before")
               : TD_OK;
}

td_code td_fitter_load(td_fitter *fitter, const td_detector *detector, json_t *section, td_error *error)
{
    const double no_limit = 1e30;
    float max_eta = 4.5F;
    *fitter = (td_fitter){detector,
                          {.max_hit_chi2 = 25,
                           .max_chi2_per_dof = 10,
                           .min_pt = 0.1F,
                           .max_d0 = 10,
                           .max_z0 = 300,
                           .min_layers = 3,
                           .min_hits = 3,
                           .max_hits = 48,
                           .max_dropped_hits = 3,
                           .strip_hit_worth = 1}};
    json_t *by_eta = NULL;
    td_fit_cuts *cuts = &fitter->cuts;
    const td_setting fields[] = {
        {"max_hit_chi2", TD_SETTING_FLOAT, &cuts->max_hit_chi2, 0, no_limit},
        {"max_dropped_hits", TD_SETTING_INT, &cuts->max_dropped_hits, 0, 16},
        {"max_chi2_per_dof", TD_SETTING_FLOAT, &cuts->max_chi2_per_dof, 0, no_limit},
        {"min_layers", TD_SETTING_INT, &cuts->min_layers, 3, MOST_HITS},
        {"min_hits", TD_SETTING_INT, &cuts->min_hits, 3, MOST_HITS},
        {"max_hits", TD_SETTING_INT, &cuts->max_hits, 3, MOST_HITS},
        {"min_pt", TD_SETTING_FLOAT, &cuts->min_pt, 0, no_limit},
        {"max_eta", TD_SETTING_FLOAT, &max_eta, 0, 20},
        {"max_d0", TD_SETTING_FLOAT, &cuts->max_d0, 0, no_limit},
        {"max_z0", TD_SETTING_FLOAT, &cuts->max_z0, 0, no_limit},
        {"by_eta", TD_SETTING_ARRAY, &by_eta},
        {"strip_hit_worth", TD_SETTING_INT, &cuts->strip_hit_worth, 0, 2},
    };
    TD_TRY(td_settings_read_section("fit", section, fields, TD_COUNT(fields), error));
    if (cuts->max_hits < TD_MAX(cuts->min_hits, cuts->min_layers))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "fit: 'max_hits' must not be below 'min_hits' or 'min_layers'");
    cuts->max_tau = td_tau_of(max_eta);
    for (size_t i = 0; i < json_array_size(by_eta); i++)
        if (read_eta_range(json_array_get(by_eta, i), cuts, error) != TD_OK)
            return td_error_context(error, "fit: by_eta: entry %zu", i);
    return TD_OK;
}

td_code td_fitter_add_vertices(td_fitter *fitter, td_model *model, json_t *section, td_error *error)
{
    fitter->finds_vertices = section != NULL;
    return !section || td_vertices_load(&fitter->vertex_cuts, model, section, error) == TD_OK
               ? TD_OK
               : td_error_context(error, "vertices");
}

static td_fit_surface describe_surface(const td_detector_layer *layer)
{
    const float least = 1e-6F; /* mm^2, since a detector file may give a resolution of 0 */
    const float var_other = fmaxf(layer->resolution[1] * layer->resolution[1], least);
    const bool is_barrel = layer->is_barrel, is_flat = layer->scattering > 0;
    return (td_fit_surface){
        .position = (is_barrel ? layer->r_min + layer->r_max : layer->z_min + layer->z_max) / 2,
        .ends = {is_barrel ? layer->z_min : layer->r_min, is_barrel ? layer->z_max : layer->r_max},
        .material = is_flat ? layer->scattering : layer->material,
        .max_slant = is_flat ? 1 : TD_MAX_SLANT,
        .phi_shift = layer->phi_shift,
        .var_phi = fmaxf(layer->resolution[0] * layer->resolution[0], least),
        .var_r = is_barrel ? 0 : var_other,
        .var_z = is_barrel ? var_other : 0,
        .is_barrel = is_barrel,
        .is_pixel = layer->is_pixel,
    };
}

static void bound_blocks(td_fit_surface *surfaces, int count)
{
    const float rounding = 1; /* mm */
    for (int i = 0; i < count; i++) {
        td_fit_surface *first = &surfaces[i - i % TD_SURFACE_BLOCK];
        const td_fit_surface own = surfaces[i];
        if (first == &surfaces[i]) {
            first->block_r[0] = first->block_z[0] = INFINITY;
            first->block_r[1] = first->block_z[1] = -INFINITY;
        }
        float *thin = own.is_barrel ? first->block_r : first->block_z,
              *wide = own.is_barrel ? first->block_z : first->block_r;
        thin[0] = fminf(thin[0], own.position - rounding);
        thin[1] = fmaxf(thin[1], own.position + rounding);
        wide[0] = fminf(wide[0], own.ends[0] - rounding);
        wide[1] = fmaxf(wide[1], own.ends[1] + rounding);
    }
}

static td_code place_field_map(const td_field_map *map, td_device *device, td_placed_fitter *placed,
                               td_error *error)
{
    const size_t bytes = sizeof *map->tesla * (size_t)map->r.count * (size_t)map->z.count;
    TD_TRY(device->ops->keep(device, map->tesla, bytes, &placed->field_map, error));
    placed->geometry.field_map = (td_field_map){placed->field_map, map->r, map->z};
    return TD_OK;
}

static td_code place_dead_modules(const td_detector *detector, td_device *device, td_placed_fitter *placed,
                                  td_error *error)
{
    const size_t bytes = sizeof(td_fit_dead_patch) * (size_t)detector->dead_count;
    td_fit_dead_patch *patches = malloc(bytes);
    if (!patches)
        return td_fail_memory(error);
    for (int i = 0; i < detector->dead_count; i++) {
        const td_dead_patch *dead = &detector->dead[i];
        patches[i] = (td_fit_dead_patch){cosf(dead->phi),
                                         sinf(dead->phi),
                                         cosf(dead->half_phi),
                                         fmaxf(sinf(dead->half_phi), 0),
                                         {dead->ends[0], dead->ends[1]},
                                         detector->layers[dead->layer].is_barrel};
    }
    const td_code code = device->ops->keep(device, patches, bytes, &placed->dead_patches, error);
    free(patches);
    TD_TRY(code);
    TD_TRY(device->ops->keep(device, detector->first_dead, sizeof detector->first_dead, &placed->first_dead,
                             error));
    placed->geometry.dead_patches = placed->dead_patches;
    placed->geometry.first_dead = placed->first_dead;
    return TD_OK;
}

td_code td_fitter_place(const td_fitter *fitter, td_device *device, td_placed_fitter **placed,
                        td_error *error)
{
    const td_detector *detector = fitter->detector;
    td_placed_fitter *own = *placed = calloc(1, sizeof *own);
    if (!own)
        return td_fail_memory(error);
    td_fit_surface surfaces[2 * TD_MAX_LAYERS];
    int count = 0;
    for (int i = 0; i < detector->layer_count; i++)
        surfaces[count++] = describe_surface(&detector->layers[i]);
    for (int i = 0; i < detector->support_count; i++)
        surfaces[count++] = describe_surface(&detector->supports[i]);
    bound_blocks(surfaces, count);
    td_field_piece field[TD_MAX_FIELD_POINTS];
    const int pieces = TD_MAX(detector->field_count - 1, 0);
    for (int i = 0; i < pieces; i++) {
        const float *near = detector->field[i], *far = detector->field[i + 1];
        field[i] = (td_field_piece){near[0], far[0] - near[0], (far[1] - near[1]) / (far[0] - near[0])};
    }
    const size_t index_bytes = sizeof *detector->index * detector->volume_limit * detector->layer_limit;
    TD_TRY(device->ops->keep(device, surfaces, sizeof *surfaces * (size_t)count, &own->surfaces, error));
    TD_TRY(device->ops->keep(device, field, sizeof *field * (size_t)pieces, &own->field, error));
    TD_TRY(device->ops->keep(device, detector->index, index_bytes, &own->layer_index, error));
    own->fitter = *fitter;
    own->geometry = (td_fit_geometry){own->surfaces,
                                      own->field,
                                      own->layer_index,
                                      count,
                                      pieces,
                                      (int32_t)detector->layer_limit,
                                      detector->field[0][1],
                                      .weakness = td_field_weakness(td_detector_field(detector, 0, 0))};
    if (detector->field_map.tesla)
        TD_TRY(place_field_map(&detector->field_map, device, own, error));
    return detector->dead_count > 0 ? place_dead_modules(detector, device, own, error) : TD_OK;
}

const td_fit_geometry *td_fitter_geometry(const td_placed_fitter *placed)
{
    return &placed->geometry;
}

void td_fitter_evict(td_device *device, td_placed_fitter *placed)
{
    if (!placed)
        return;
    device->ops->discard(device, placed->surfaces);
    device->ops->discard(device, placed->field);
    device->ops->discard(device, placed->layer_index);
    device->ops->discard(device, placed->field_map);
    device->ops->discard(device, placed->dead_patches);
    device->ops->discard(device, placed->first_dead);
    free(placed);
}

/* A round fits the candidates that are still open, and may take one hit from each. */
static void fit_in_rounds(td_lane *lane, td_fit_args *args, int32_t hit_count)
{
    const td_device *device = lane->device;
    const int32_t count = args->count, lengths = args->cuts.max_hits + 1,
                  rounds = args->cuts.max_dropped_hits + 1;
    args->elements = device->is_cpu ? CPU_ELEMENTS : TD_MAX_ELEMENTS;
    const int32_t workers = TD_MIN(TD_CEIL_DIV(count, device->is_cpu ? CPU_WORKER_TRACKS : args->elements),
                                   device->is_cpu ? device->lanes : GPU_WORKERS);
    TD_SCRATCH(lane, args->tracks, count);
    TD_SCRATCH(lane, args->hits, hit_count);
    TD_SCRATCH(lane, args->lengths, count);
    TD_SCRATCH(lane, args->by_length, lengths + 1);
    TD_SCRATCH(lane, args->order, (int64_t)rounds * count);
    TD_SCRATCH(lane, args->workspaces, workers * TD_FIT_WORKSPACE(args));
    TD_SCRATCH(lane, args->fresh, (int64_t)count * TD_FIT_FIELDS);
    TD_SCRATCH(lane, args->results, (int64_t)count * TD_FIT_FIELDS);
    TD_FILLED(lane, args->next_chunk, 0, rounds);
    TD_FILLED(lane, args->refits, 0, rounds * lengths);
    TD_FILLED(lane, args->kept_tracks, 0, count + 1);
    TD_FILLED(lane, args->kept_hits, 0, count + 1);

    td_launch(lane, TD_KERNEL_begin_track, args, count);
    device->ops->group(lane, args->lengths, count, lengths, args->by_length, args->order);
    for (args->round = 0; args->round < rounds; args->round++)
        td_launch(lane, TD_KERNEL_fit_candidates, args, workers);
}

static void compact(td_lane *lane, td_fit_args *args, int32_t hit_count)
{
    const int64_t count = args->count, bounds = args->batch.event_count + 1;
    TD_SCRATCH(lane, args->output.tallies, bounds);
    TD_SCRATCH(lane, args->output.offsets, count + bounds);
    TD_SCRATCH(lane, args->output.hits, hit_count);
    TD_SCRATCH(lane, args->output.params, count * TD_PARAMETERS);
    TD_SCRATCH(lane, args->output.cov, count * TD_COVARIANCES);
    TD_SCRATCH(lane, args->output.chi2, count);
    lane->device->ops->scan(lane, args->kept_tracks, args->count + 1);
    lane->device->ops->scan(lane, args->kept_hits, args->count + 1);
    td_launch(lane, TD_KERNEL_write_track, args, TD_MAX(count, bounds));
}

static void fetch(const td_fitter *fitter, td_lane *lane, const td_fitted_tracks *columns,
                  const td_fit_tally *tallies, int32_t number, td_event *event)
{
    const td_tensor_spec *specs = td_track_outputs;
    const int64_t first = tallies[number].first_track, tracks = tallies[number + 1].first_track - first;
    const int64_t first_hit = tallies[number].first_hit, hits = tallies[number + 1].first_hit - first_hit;
    const int32_t *offsets = columns->offsets + first + number;
    const float *params = columns->params + first * TD_PARAMETERS,
                *cov = columns->cov + first * TD_COVARIANCES;
    td_fetch_output(lane, event, &specs[TD_TRACK_OFFSETS], offsets, tracks + 1);
    td_fetch_output(lane, event, &specs[TD_TRACK_HITS], columns->hits + first_hit, hits);
    td_fetch_output(lane, event, &specs[TD_TRACK_PARAMS], params, tracks);
    td_fetch_output(lane, event, &specs[TD_TRACK_COV], cov, tracks);
    td_fetch_output(lane, event, &specs[TD_TRACK_CHI2], columns->chi2 + first, tracks);
    if (fitter->feeds_trigger) {
        td_insist_on_output(lane, event, TD_TRACK_OFFSETS, offsets);
        td_insist_on_output(lane, event, TD_TRACK_PARAMS, params);
    }
    if (event->beam.is_sought) {
        td_insist_on_output(lane, event, TD_TRACK_PARAMS, params);
        td_insist_on_output(lane, event, TD_TRACK_COV, cov);
    }
}

static void measure_beam(td_lane *lane, td_event *event)
{
    const float *params = event->outputs[TD_TRACK_PARAMS].data, *cov = event->outputs[TD_TRACK_COV].data;
    const int64_t count = event->outputs[TD_TRACK_PARAMS].shape[0];
    td_sighting *tracks = NULL;
    if (!TD_HOST_SCRATCH(lane, tracks, count))
        return;
    for (int64_t i = 0; i < count; i++, params += TD_PARAMETERS, cov += TD_COVARIANCES)
        tracks[i] = (td_sighting){cosf(params[TD_PHI]), sinf(params[TD_PHI]), params[TD_Z0], params[TD_D0],
                                  cov[TD_VARIANCE_AT(TD_D0)]};
    td_beam_measure(event, tracks, count);
}

static td_code find_vertices(const td_vertex_cuts *cuts, td_lane *lane, const td_fitted_tracks *columns,
                             const td_fit_tally *tallies, td_event *const *events, size_t count)
{
    int32_t *first_track = NULL;
    if (!TD_HOST_SCRATCH(lane, first_track, count + 1))
        return lane->error.code;
    for (size_t i = 0; i <= count; i++)
        first_track[i] = tallies[i].first_track;
    const td_track_batch tracks = {columns->params, columns->cov, columns->offsets, first_track, count};
    return td_vertices_run(cuts, lane, &tracks, events);
}

td_code td_fitter_deliver(const td_fitter *fitter, td_lane *lane, const td_fitted_tracks *columns,
                          td_event *const *events, size_t count)
{
    const td_fit_tally *tallies = TD_RECEIVE(lane, columns->tallies, count + 1);
    TD_TRY(lane->device->ops->wait(lane));
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_OK)
            fetch(fitter, lane, columns, tallies, (int32_t)i, events[i]);
    TD_TRY(fitter->finds_vertices ? find_vertices(&fitter->vertex_cuts, lane, columns, tallies, events, count)
                                  : lane->device->ops->wait(lane));
    for (size_t i = 0; i < count; i++)
        if (events[i]->error.code == TD_OK && events[i]->beam.is_sought)
            measure_beam(lane, events[i]);
    return lane->error.code;
}

td_code td_fitter_run(const td_placed_fitter *placed, td_lane *lane, const td_hit_batch *batch,
                      const td_candidates *candidates, td_event *const *events)
{
    const size_t bounds = (size_t)batch->event_count + 1;
    if (candidates->hit_count > INT32_MAX / (int32_t)(sizeof(td_fit_hit) / sizeof(float))) /* for TD_GATHER */
        return td_fail(&lane->error, TD_RESOURCE_EXHAUSTED, "%d hits on track candidates are too many to fit",
                       candidates->hit_count);
    td_fit_args args = {placed->fitter.cuts,
                        placed->geometry,
                        *batch,
                        candidates->offsets,
                        candidates->hits,
                        TD_SEND(lane, candidates->event_offsets, bounds),
                        candidates->event_offsets[batch->event_count],
                        candidates->holes};
    fit_in_rounds(lane, &args, candidates->hit_count);
    compact(lane, &args, candidates->hit_count);
    return td_fitter_deliver(&placed->fitter, lane, &args.output, events, (size_t)batch->event_count);
}
