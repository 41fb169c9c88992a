/* What the tests of the kinds that use the seeder share. */
#ifndef TD_TESTS_UNIT_SEEDING_H
#define TD_TESTS_UNIT_SEEDING_H

#include "src/seeds/seeder.h"
#include "src/simulation/random.h"
#include "src/simulation/simulate.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"

/* A default model, with the JSON in `changes` merged into its settings. */
served serve_default(const char *name, const char *changes, td_device *device);

static inline const td_seeder *seeder_of(const served *model)
{
    return model->model->state;
}

typedef struct {
    double pt[2], eta[2], phi[2], d0,
        z0; /* ranges; 1 / pT is uniform, and d0 and z0 go either side of zero */
    double beam[3];
} track_ranges;

/* Everything that the default model is to find. */
#define WHOLE_ACCEPTANCE ((track_ranges){{0.9, 100}, {-4, 4}, {-M_PI, M_PI}, 2, 200})

typedef struct {
    td_labelled_event truth;
    td_tensor inputs[TD_MAX_TENSORS];
    size_t input_count;
} hit_event;

hit_event make_tracks(const served *model, uint64_t seed, int count, track_ranges ranges, unsigned effects);
/* `values` is borrowed. */
void add_input(hit_event *event, const char *name, const float *values, int64_t count);
td_event find_seeds(const served *model, const hit_event *event);

static inline int64_t seed_count(const td_event *answer)
{
    return answer->outputs[0].shape[0];
}

static inline const int32_t *seed_hits(const td_event *answer, int64_t seed)
{
    return (const int32_t *)answer->outputs[0].data + 3 * seed;
}

/* The particle that made all three hits, or NULL. */
const td_particle *owner_of(const hit_event *event, const int32_t *hits);
/* Of the particles that crossed `least_layers` or more pixel layers, the share that have a seed. */
double share_found(const served *model, const hit_event *event, const td_event *answer, int least_layers);

#endif
