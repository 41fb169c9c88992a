#include "src/analysis/planning/sample.h"

#include <string.h>
#include <xxhash.h>

#include "common/array.h"

enum { MIN_EVENTS = 3, ENOUGH_HITS = 1000000 }; /* one more event is damaged */
/* Few enough to leave an event nearly as crowded as it was. */
enum { HITS_FOR_A_TARGET = 150, MIN_ADDED = 800, JETS = 3, JET_TRACKS = 100, DISPLACED = 300 };

typedef struct {
    const td_planning *planning;
    td_sample *sample;
    td_trial_event *event; /* that is being made */
    bool is_damaged;
    td_random random;
    td_error *error;
} workshop;

/* A module is taken to be a 32nd of a ring, or of 40 mm of a barrel. */
static bool is_on_dead_module(const td_detector *detector, const td_hit_columns *hits, int64_t row)
{
    const int layer = td_detector_find_layer(detector, hits->volume_id[row], hits->layer_id[row]);
    const int64_t module[] = {layer, (int64_t)floorf(atan2f(hits->y[row], hits->x[row]) * (float)(16 / M_PI)),
                              detector->layers[layer].is_barrel ? (int64_t)floorf(hits->z[row] / 40) : 0};
    return (double)XXH3_64bits(module, sizeof module) < TD_DEAD_SHARE * (double)UINT64_MAX;
}

/* A copy of `from` with only what td_find_targets reads, without the hits that damage takes. Its hits are
 * appended to the workshop's event; the caller frees its `particle_id`. */
static td_labelled_event append_hits(workshop *shop, const td_labelled_event *from)
{
    td_trial_event *to = shop->event;
    const int64_t first = to->count;
    td_labelled_event kept = *from;
    kept.particle_id = td_new_array(from->hits.count, sizeof *kept.particle_id);
    for (int64_t row = 0; kept.particle_id && row < from->hits.count; row++) {
        if (shop->is_damaged && is_on_dead_module(shop->planning->request->detector, &from->hits, row))
            continue;
        kept.particle_id[to->count - first] = from->particle_id ? from->particle_id[row] : 0;
        to->x[to->count] = from->hits.x[row];
        to->y[to->count] = from->hits.y[row];
        to->z[to->count] = from->hits.z[row];
        to->volume_id[to->count] = from->hits.volume_id[row];
        to->layer_id[to->count++] = from->hits.layer_id[row];
    }
    kept.hits = (td_hit_columns){to->x + first,         to->y + first,        to->z + first,
                                 to->volume_id + first, to->layer_id + first, to->count - first};
    memcpy(kept.beam_spot, to->beam_spot, sizeof kept.beam_spot);
    return kept;
}

/* The targets among `from`'s particles are of `sorts`, or all of `usual` if that is NULL. */
static td_code append_event(workshop *shop, const td_labelled_event *from, const uint8_t *sorts,
                            td_target_type usual)
{
    td_sample *sample = shop->sample;
    int32_t *owners = shop->event->owners + shop->event->count;
    uint8_t *all_sorts = realloc(sample->sorts, (size_t)(sample->target_count + from->particle_count + 1));
    if (!all_sorts)
        return td_fail_memory(shop->error);
    sample->sorts = all_sorts;
    const td_labelled_event kept = append_hits(shop, from);
    int32_t *numbers = td_new_array(from->particle_count, sizeof *numbers); /* plus 1 */
    const td_code code = kept.particle_id && numbers
                             ? td_find_targets(shop->planning, &kept, owners, shop->error)
                             : td_fail_memory(shop->error);
    for (int64_t row = 0; code == TD_OK && row < kept.hits.count; row++) {
        const int32_t particle = owners[row];
        if (particle < 0)
            continue;
        if (numbers[particle] == 0) {
            const td_target_type sort = sorts ? sorts[particle] : usual;
            all_sorts[sample->target_count] =
                shop->is_damaged && sort <= TD_PROMPT_TARGETS ? TD_DAMAGED_TARGETS : sort;
            numbers[particle] = ++sample->target_count;
        }
        owners[row] = numbers[particle] - 1;
    }
    free(numbers);
    free(kept.particle_id);
    return code;
}

/* One of the event's own collisions, since the seeder favours the places where many tracks start. */
static void choose_vertex(workshop *shop, const td_labelled_event *base, double vertex[3])
{
    enum { TRIES = 50 };
    const double beam_width = 0.1; /* mm */
    const float *beam = shop->event->beam_spot;
    for (int i = 0; base->particle_count > 0 && i < TRIES; i++) {
        const uint64_t particle = td_random_bits(&shop->random) % (uint64_t)base->particle_count;
        memcpy(vertex, base->particles[particle].vertex, sizeof base->particles[particle].vertex);
        if (hypot(vertex[0] - beam[0], vertex[1] - beam[1]) < beam_width)
            return;
    }
    td_draw_vertex(shop->planning->request->detector, beam, &shop->random, vertex);
}

/* Tracks within 0.05 of the first in eta and phi, even in 1 / pT. */
static void draw_jet(workshop *shop, td_particle particles[JET_TRACKS])
{
    const double cone = 0.05;
    const td_particle axis = particles[0];
    for (td_particle *particle = particles; particle < particles + JET_TRACKS; particle++) {
        const double away = cone * sqrt(td_random_uniform(&shop->random, 0, 1));
        const double bearing = td_random_uniform(&shop->random, -M_PI, M_PI);
        memcpy(particle->vertex, axis.vertex, sizeof axis.vertex);
        particle->eta = axis.eta + away * cos(bearing);
        particle->phi = axis.phi + away * sin(bearing);
        particle->pt = shop->planning->request->goal.min_pt / td_random_uniform(&shop->random, 0.02, 1);
    }
}

/* Jets, then displaced tracks, then prompt ones. */
static void draw_targets(workshop *shop, const td_labelled_event *base, td_particle *particles,
                         uint8_t *sorts, int count)
{
    const td_plan_request *request = shop->planning->request;
    for (int i = 0; i < count; i++) {
        double vertex[3];
        choose_vertex(shop, base, vertex);
        particles[i] = td_draw_target(request, vertex, &shop->random);
        sorts[i] = i < JETS * JET_TRACKS               ? TD_JET_TARGETS
                   : i < JETS * JET_TRACKS + DISPLACED ? TD_DISPLACED_TARGETS
                                                       : TD_PROMPT_TARGETS;
        if (sorts[i] != TD_DISPLACED_TARGETS)
            continue;
        const double d0 = td_random_uniform(&shop->random, -request->goal.max_d0, request->goal.max_d0);
        particles[i].vertex[0] -= d0 * sin(particles[i].phi);
        particles[i].vertex[1] += d0 * cos(particles[i].phi);
    }
    for (int jet = 0; jet < JETS; jet++)
        draw_jet(shop, particles + (ptrdiff_t)jet * JET_TRACKS);
}

static td_code join(workshop *shop, const td_labelled_event *base, const td_labelled_event *added,
                    const uint8_t *sorts)
{
    td_trial_event *event = shop->event;
    const int64_t most = base->hits.count + added->hits.count;
    event->x = td_new_array(most, sizeof *event->x);
    event->y = td_new_array(most, sizeof *event->y);
    event->z = td_new_array(most, sizeof *event->z);
    event->volume_id = td_new_array(most, sizeof *event->volume_id);
    event->layer_id = td_new_array(most, sizeof *event->layer_id);
    event->owners = td_new_array(most, sizeof *event->owners);
    if (!event->x || !event->y || !event->z || !event->volume_id || !event->layer_id || !event->owners)
        return td_fail_memory(shop->error);
    /* A given event that is used again shows nothing new about its own targets. */
    const int given = shop->planning->request->event_count;
    td_labelled_event own = *base;
    if (given > 0 && shop->sample->event_count > given && !shop->is_damaged)
        own.particle_count = 0;
    TD_TRY(append_event(shop, &own, NULL, given > 0 ? TD_GIVEN_TARGETS : TD_PROMPT_TARGETS));
    event->own_count = event->count;
    return append_event(shop, added, sorts, TD_PROMPT_TARGETS);
}

static td_code add_targets(workshop *shop, const td_labelled_event *base)
{
    const int count =
        JETS * JET_TRACKS + DISPLACED + (int)TD_MAX(base->hits.count / HITS_FOR_A_TARGET, MIN_ADDED);
    td_particle *particles = td_new_array(count, sizeof *particles);
    uint8_t *sorts = td_new_array(count, sizeof *sorts);
    td_labelled_event added = {0};
    td_code code = particles && sorts ? TD_OK : td_fail_memory(shop->error);
    if (code == TD_OK) {
        draw_targets(shop, base, particles, sorts, count);
        code = td_simulate_targets(shop->planning->request->detector, (uint64_t)shop->sample->event_count,
                                   particles, count, &added, shop->error);
    }
    if (code == TD_OK)
        code = join(shop, base, &added, sorts);
    td_labelled_event_free(&added);
    free(sorts);
    free(particles);
    return code;
}

/* A given event keeps its beam, whether damaged or not. */
static td_code make_event(workshop *shop)
{
    const float beam_offset = 0.7F; /* mm, in both x and y */
    const td_plan_request *request = shop->planning->request;
    const int number = shop->sample->event_count++;
    float *beam = (shop->event = &shop->sample->events[number])->beam_spot;
    memcpy(beam, request->detector->beam_spot, sizeof request->detector->beam_spot);
    if (request->event_count > 0)
        return add_targets(shop, &request->events[number % request->event_count]);

    for (int axis = 0; shop->is_damaged && axis < 2; axis++)
        beam[axis] += beam_offset;
    const td_simulation simulation = {TD_PLANNING_SEED, (uint64_t)number, TD_ALL_EFFECTS, beam};
    td_labelled_event base;
    TD_TRY(td_simulate_event(request->detector, &simulation, TD_USUAL_PILEUP, &base, shop->error));
    const td_code code = add_targets(shop, &base);
    td_labelled_event_free(&base);
    return code;
}

td_code td_sample_make(const td_planning *planning, td_sample *sample, td_error *error)
{
    enum { ENOUGH_TARGETS = 10000 };
    workshop shop = {planning, sample, .random = {TD_PLANNING_SEED}, error};
    int64_t hits = 0;
    while (
        sample->event_count < MIN_EVENTS ||
        (hits < ENOUGH_HITS && sample->event_count < TD_MAX_TRIAL_EVENTS - 1 &&
         (sample->target_count < ENOUGH_TARGETS || sample->event_count < planning->request->event_count))) {
        TD_TRY(make_event(&shop));
        hits += shop.event->count;
    }
    shop.is_damaged = true;
    return make_event(&shop);
}

void td_sample_release(td_sample *sample)
{
    for (td_trial_event *event = sample->events; event < sample->events + sample->event_count; event++) {
        void *arrays[] = {event->x, event->y, event->z, event->volume_id, event->layer_id, event->owners};
        for (size_t i = 0; i < TD_COUNT(arrays); i++)
            free(arrays[i]);
    }
    free(sample->sorts);
}
