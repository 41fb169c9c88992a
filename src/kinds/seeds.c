/* Hits in, triplets of hits out: the seeding of ATLAS's Fast Track Finder. */
#include <stdlib.h>

#include "src/core/model.h"
#include "src/core/transfer.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"
#include "src/seeds/seeder.h"
#include "src/seeds/settings.h"

enum { ROI = TD_HIT_INPUTS };

static const td_tensor_spec outputs[] = {
    {"seeds", TD_INT32, 2, {TD_DIM('S'), 3}},
    {"q_over_pt", TD_FP32, 1, {TD_DIM('S')}},
    {"d0", TD_FP32, 1, {TD_DIM('S')}},
    {"quality", TD_FP32, 1, {TD_DIM('S')}},
};

typedef struct {
    td_seeder seeder; /* first, so that a test can read the state as a seeder */
    td_detector *detector;
    int max_hits;
} seeds_model;

static td_code load(td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, td_hit_inputs, TD_HIT_INPUTS, outputs, TD_COUNT(outputs));
    model->inputs[model->input_count++] = td_roi_input;
    seeds_model *self = model->state = calloc(1, sizeof *self);
    if (!self)
        return td_fail_memory(error);
    TD_TRY(td_hits_load(model, settings, &self->detector, &self->max_hits, error));
    TD_TRY(td_beam_load(model, settings, true, error));
    self->seeder.gives_sightings = true;
    TD_TRY(td_seeder_load(&self->seeder, self->detector, settings, error));
    model->layer_index = self->seeder.layer_index;
    return TD_OK;
}

static void unload(void *state)
{
    seeds_model *self = state;
    td_seeder_release(&self->seeder);
    td_detector_free(self->detector);
    free(self);
}

static td_code check(const td_model *model, td_event *event)
{
    const seeds_model *self = model->state;
    TD_TRY(td_hits_check(self->detector, self->max_hits, event));
    /* Even an empty event takes memory for its phi bins. This many count as one hit. */
    enum { BINS_PER_ROW = 16 };
    event->rows = td_hit_count(event) + self->seeder.layer_count * self->seeder.cuts.phi_bins / BINS_PER_ROW;
    return td_roi_check(event->bound[ROI], &event->error);
}

static td_code place(const td_model *model, td_device *device, void **resident, td_error *error)
{
    return td_seeder_place(&((const seeds_model *)model->state)->seeder, device, resident, error);
}

static void evict(const td_model *model, td_device *device, void *resident)
{
    (void)model;
    td_seeder_evict(device, resident);
}

static td_code run(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count)
{
    td_hit_batch hits;
    td_found_seeds found;
    TD_TRY(td_hits_send(lane, events, count, &hits));
    TD_TRY(td_seeder_run(&((const seeds_model *)model->state)->seeder, resident, lane, events, &hits, ROI,
                         &found));
    for (size_t i = 0; i < count; i++) {
        const int64_t first = found.tallies[i].first_seed, seeds = found.tallies[i + 1].first_seed - first;
        const void *results[] = {found.hits + 3 * first, found.q_over_pt + first, found.d0 + first,
                                 found.quality + first};
        for (size_t output = 0; !events[i]->error.code && output < TD_COUNT(outputs); output++)
            td_fetch_output(lane, events[i], &outputs[output], results[output], seeds);
    }
    const td_sighting *sightings =
        found.sightings ? TD_RECEIVE(lane, found.sightings, found.tallies[count].first_seed) : NULL;
    TD_TRY(lane->device->ops->wait(lane));
    for (size_t i = 0; i < count; i++) {
        const int64_t first = found.tallies[i].first_seed, seeds = found.tallies[i + 1].first_seed - first;
        if (!events[i]->error.code && events[i]->beam.is_sought)
            td_beam_measure(events[i], sightings + first, seeds);
    }
    return TD_OK;
}

const td_kind td_seeds_kind = {"seeds", load, unload, check, place, evict, run, td_hits_sample};
