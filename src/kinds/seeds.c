/* Hits in, triplets of hits out: the seeding of ATLAS's Fast Track Finder. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/maths.h"
#include "src/events/simulate.h"
#include "src/kind.h"
#include "src/seeding/seeder.h"
#include "src/transfer.h"

enum { X, Y, Z, VOLUME_ID, LAYER_ID, MODULE_ID, CLUSTER_WIDTH, VAR_R, VAR_Z, BEAM_SPOT, ROI };
enum { ROI_ETA = 0, ROI_PHI = 2, ROI_Z = 4 };

static const td_tensor_spec inputs[] = {
    [X] = {"x", TD_FP32, 1, {TD_DIM('N')}},
    [Y] = {"y", TD_FP32, 1, {TD_DIM('N')}},
    [Z] = {"z", TD_FP32, 1, {TD_DIM('N')}},
    [VOLUME_ID] = {"volume_id", TD_INT32, 1, {TD_DIM('N')}},
    [LAYER_ID] = {"layer_id", TD_INT32, 1, {TD_DIM('N')}},
    [MODULE_ID] = {"module_id", TD_INT32, 1, {TD_DIM('N')}, .optional = true, .other_dtype = TD_INT64},
    [CLUSTER_WIDTH] = {"cluster_width", TD_FP32, 1, {TD_DIM('N')}, .optional = true},
    [VAR_R] = {"var_r", TD_FP32, 1, {TD_DIM('N')}, .optional = true},
    [VAR_Z] = {"var_z", TD_FP32, 1, {TD_DIM('N')}, .optional = true},
    [BEAM_SPOT] = {"beam_spot", TD_FP32, 1, {3}, .optional = true},
    [ROI] = {"roi", TD_FP32, 1, {6}, .optional = true},
};

static const td_tensor_spec outputs[] = {
    {"seeds", TD_INT32, 2, {TD_DIM('S'), 3}},
    {"q_over_pt", TD_FP32, 1, {TD_DIM('S')}},
    {"d0", TD_FP32, 1, {TD_DIM('S')}},
    {"quality", TD_FP32, 1, {TD_DIM('S')}},
};

typedef struct {
    void *layers, *layer_index;
} placed_seeder;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, inputs, TD_COUNT(inputs), outputs, TD_COUNT(outputs));
    model->state = calloc(1, sizeof(td_seeder));
    return model->state ? td_seeder_load(model->state, model, settings, error) : td_fail_memory(error);
}

static void unload(void *state)
{
    td_seeder_release(state);
    free(state);
}

static const void *column(const td_event *event, int slot)
{
    return event->bound[slot] ? event->bound[slot]->data : NULL;
}

static int64_t hit_count(const td_event *event)
{
    return event->bound[X]->shape[0];
}

static td_code check_not_negative(td_event *event, int slot)
{
    const float *values = column(event, slot);
    for (int64_t row = 0; values && row < hit_count(event); row++)
        if (values[row] < 0)
            return td_fail(&event->error, TD_INVALID_ARGUMENT, "input '%s' is negative in row %" PRId64,
                           inputs[slot].name, row);
    return TD_OK;
}

static td_code check_beam_and_region(const td_detector *detector, td_event *event)
{
    const float *beam = column(event, BEAM_SPOT), *roi = column(event, ROI);
    for (int i = 0; beam && i < detector->layer_count; i++)
        if (hypotf(beam[0], beam[1]) > detector->layers[i].r_min)
            return td_fail(&event->error, TD_INVALID_ARGUMENT,
                           "input 'beam_spot' (%g, %g) mm lies outside the innermost layer", beam[0],
                           beam[1]);
    if (roi && (roi[ROI_ETA] > roi[ROI_ETA + 1] || roi[ROI_Z] > roi[ROI_Z + 1]))
        return td_fail(&event->error, TD_INVALID_ARGUMENT,
                       "input 'roi' has a minimum above its maximum; it is eta_min, eta_max, phi_min, "
                       "phi_max, z_min, z_max");
    if (roi && fmaxf(fabsf(roi[ROI_PHI]), fabsf(roi[ROI_PHI + 1])) > 2.01F * TD_PI)
        return td_fail(&event->error, TD_INVALID_ARGUMENT,
                       "input 'roi' must have its phi in radians, from -2 pi to 2 pi");
    return TD_OK;
}

static td_code check(const td_model *model, td_event *event)
{
    const td_seeder *seeder = model->state;
    const td_hit_columns hits = {column(event, X),         column(event, Y),        column(event, Z),
                                 column(event, VOLUME_ID), column(event, LAYER_ID), hit_count(event)};
    if (hits.count > seeder->max_hits)
        return td_fail(&event->error, TD_RESOURCE_EXHAUSTED,
                       "the event has %" PRId64 " hits, but the model's max_hits is %d", hits.count,
                       seeder->max_hits);
    TD_TRY(td_detector_check_hits(seeder->detector, &hits, &event->error));
    for (int slot = CLUSTER_WIDTH; slot <= VAR_Z; slot++)
        TD_TRY(check_not_negative(event, slot));
    enum { BINS_PER_ROW = 16 }; /* even an empty event has its bins */
    event->rows = hits.count + seeder->layer_count * seeder->cuts.phi_bins / BINS_PER_ROW;
    return check_beam_and_region(seeder->detector, event);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    const td_seeder *seeder = model->state;
    placed_seeder *placed = *resident = calloc(1, sizeof *placed);
    if (!placed)
        return td_fail_memory(error);
    const size_t index_bytes =
        sizeof *seeder->layer_index * seeder->detector->volume_limit * seeder->detector->layer_limit;
    TD_TRY(device->ops->keep(device, seeder->layer_index, index_bytes, &placed->layer_index, error));
    return device->ops->keep(device, seeder->layers, sizeof *seeder->layers * (size_t)seeder->layer_count,
                             &placed->layers, error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    (void)model;
    placed_seeder *placed = resident;
    device->ops->discard(device, placed->layers);
    device->ops->discard(device, placed->layer_index);
    free(placed);
}

/* sinh by its series, so that hosts with different C libraries draw the same line. */
static float tau_of(float eta)
{
    double term = eta, sum = eta;
    for (int n = 2; n < 80; n += 2)
        sum += term *= (double)eta * eta / (n * (n + 1));
    return (float)sum;
}

static td_seed_event describe_search(const td_seeder *seeder, const td_event *event)
{
    static const float origin[3] = {0};
    const float *beam = event->bound[BEAM_SPOT] ? column(event, BEAM_SPOT) : origin;
    const float full_scan[] = {-seeder->max_eta,         seeder->max_eta,         -TD_PI, TD_PI,
                               beam[2] - seeder->max_z0, beam[2] + seeder->max_z0};
    const float *roi = event->bound[ROI] ? column(event, ROI) : full_scan;

    float phi_width = roi[ROI_PHI + 1] - roi[ROI_PHI];
    if (phi_width < 0) /* across the seam */
        phi_width = fmodf(phi_width, 2 * TD_PI) + 2 * TD_PI;
    const float eta_min = fminf(fmaxf(roi[ROI_ETA], -seeder->max_eta), 20),
                eta_max = fmaxf(fminf(roi[ROI_ETA + 1], seeder->max_eta), -20);
    return (td_seed_event){
        .beam = {beam[0], beam[1]},
        .z0 = {roi[ROI_Z] - seeder->z0_margin, roi[ROI_Z + 1] + seeder->z0_margin},
        .tau = {tau_of(eta_min - seeder->eta_margin), tau_of(eta_max + seeder->eta_margin)},
        .phi_centre = remainderf(roi[ROI_PHI] + phi_width / 2, 2 * TD_PI),
        .phi_half_width = phi_width / 2,
    };
}

/* Where the event's part of a joined column starts. */
static int32_t advance(int32_t *cursor, const td_event *event, int slot)
{
    if (!event->bound[slot])
        return TD_NO_COLUMN;
    *cursor += (int32_t)hit_count(event);
    return *cursor - (int32_t)hit_count(event);
}

static td_code send_events(const td_seeder *seeder, td_lane *lane, td_event *const *events, size_t count,
                           td_seed_args *args)
{
    td_seed_event *described = NULL;
    if (!TD_HOST_SCRATCH(lane, described, count + 1))
        return lane->error.code;
    int32_t cursors[TD_COUNT(inputs)] = {0};
    for (size_t i = 0; i < count; i++) {
        described[i] = describe_search(seeder, events[i]);
        described[i].first_hit = advance(&cursors[X], events[i], X);
        described[i].first_width = advance(&cursors[CLUSTER_WIDTH], events[i], CLUSTER_WIDTH);
        described[i].first_var_r = advance(&cursors[VAR_R], events[i], VAR_R);
        described[i].first_var_z = advance(&cursors[VAR_Z], events[i], VAR_Z);
    }
    described[count] = (td_seed_event){.first_hit = cursors[X]};
    args->events = TD_SEND(lane, described, count + 1);
    args->event_count = (int32_t)count;
    args->hit_count = cursors[X];
    args->x = td_send_column(lane, events, count, X);
    args->y = td_send_column(lane, events, count, Y);
    args->z = td_send_column(lane, events, count, Z);
    args->volume_id = td_send_column(lane, events, count, VOLUME_ID);
    args->layer_id = td_send_column(lane, events, count, LAYER_ID);
    args->cluster_width = td_send_column(lane, events, count, CLUSTER_WIDTH);
    args->var_r = td_send_column(lane, events, count, VAR_R);
    args->var_z = td_send_column(lane, events, count, VAR_Z);
    return lane->error.code;
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    const td_seeder *seeder = model->state;
    const placed_seeder *placed = resident;
    td_seed_args args = {seeder->cuts, placed->layers, placed->layer_index, seeder->layer_count,
                         (int32_t)seeder->detector->layer_limit};
    TD_TRY(send_events(seeder, lane, events, count, &args));
    const td_seed_tally *tallies = td_seeder_run(lane, &args);
    if (!tallies)
        return lane->error.code;

    for (size_t i = 0; i < count; i++) {
        if (tallies[i].work > seeder->cuts.max_work) {
            td_error_set(&events[i]->error, TD_RESOURCE_EXHAUSTED,
                         "the event's hits are so crowded that seeding needs more than the model's max_work "
                         "of %" PRIu64 " combinations",
                         seeder->cuts.max_work);
            continue;
        }
        const int64_t first = tallies[i].first_seed, seeds = tallies[i + 1].first_seed - first;
        const void *results[] = {args.output_hits + 3 * first, args.output_q_over_pt + first,
                                 args.output_d0 + first, args.output_quality + first};
        for (size_t output = 0; output < TD_COUNT(outputs); output++)
            td_fetch_output(lane, events[i], &outputs[output], results[output], seeds);
    }
    return lane->device->ops->wait(lane);
}

/* Tracks crowded about the phi seam, so that there are fakes to reject as well as seeds to find. */
static td_code sample(const td_model *model, td_event *event)
{
    enum { TRACKS = 60 };
    td_particle particles[TRACKS];
    for (int i = 0; i < TRACKS; i++)
        particles[i] = (td_particle){.pt = 1 + i % 7,
                                     .eta = 3.5 * sin(i),
                                     .phi = TD_PI + 0.03 * cos(3 * i),
                                     .charge = i % 2 ? 1 : -1,
                                     .vertex = {0, 0, i % 5 * 10}};
    const td_simulation simulation = {.effects = TD_SMEARING | TD_SCATTERING | TD_OVERLAPS};
    td_labelled_event simulated;
    TD_TRY(td_simulate_particles(((const td_seeder *)model->state)->detector, &simulation, particles, TRACKS,
                                 &simulated, &event->error));
    td_tensor columns[TD_HIT_TENSORS];
    td_hit_tensors(&simulated.hits, columns);
    for (int i = 0; i < TD_HIT_TENSORS; i++) {
        void *copy = td_event_add_output(event, &inputs[i], simulated.hits.count);
        if (copy && simulated.hits.count > 0)
            memcpy(copy, columns[i].data, td_tensor_bytes(&columns[i]));
    }
    td_labelled_event_free(&simulated);
    return event->error.code;
}

const td_kind td_seeds_kind = {"seeds", load, unload, check, place, evict, run, sample};
