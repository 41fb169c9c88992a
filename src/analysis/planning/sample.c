#include "src/analysis/planning/sample.h"

#include <string.h>
#include <xxhash.h>

#include "common/array.h"

enum { MIN_EVENTS = 3 }; /* the damaged event comes on top of those */
/* The targets added to each event: a prompt one for every HITS_FOR_A_TARGET hits but at least MIN_ADDED, the
 * jets, and the displaced ones. They are few enough to leave a busy event nearly as crowded as it was. */
enum { HITS_FOR_A_TARGET = 150, MIN_ADDED = 800, JETS = 3, JET_TRACKS = 100, DISPLACED = 300 };

typedef struct {
    const td_planning *planning;
    td_sample *sample;
    td_trial_event *event; /* the one that is being made */
    bool is_damaged;
    bool is_given; /* it starts as one of the given events */
    bool is_plain; /* no targets are added to it */
    td_random random;
    td_error *error;
} sample_builder;

/* Kills TD_DEAD_SHARE of the modules, by a hash of their places. A detector need not list its modules, so one
 * is taken to be a 32nd of a turn, and in a barrel 40 mm long. */
static bool is_on_dead_module(const td_detector *detector, const td_hit_columns *hits, int64_t row)
{
    const int layer = td_detector_find_layer(detector, hits->volume_id[row], hits->layer_id[row]);
    const int64_t module[] = {layer, (int64_t)floorf(atan2f(hits->y[row], hits->x[row]) * (float)(16 / M_PI)),
                              detector->layers[layer].is_barrel ? (int64_t)floorf(hits->z[row] / 40) : 0};
    return (double)XXH3_64bits(module, sizeof module) < TD_DEAD_SHARE * (double)UINT64_MAX;
}

/* Appends the hits of `from` to the event that is being made, except those on dead modules if it is damaged.
 * Returns a view of them with their truth, for td_find_targets. The caller frees none of it. */
static td_labelled_event append_hits(sample_builder *builder, const td_labelled_event *from)
{
    td_trial_event *to = builder->event;
    const int64_t first = to->count;
    td_labelled_event kept = *from;
    kept.particle_id = to->particle_id + first;
    for (int64_t row = 0; row < from->hits.count; row++) {
        if (builder->is_damaged && is_on_dead_module(builder->planning->request->detector, &from->hits, row))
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

/* Appends the hits of `from`, and numbers its targets. `types` has a type for each of its particles. If that
 * is NULL, all are of the type `usual`. */
static td_code append_event(sample_builder *builder, const td_labelled_event *from, const uint8_t *types,
                            td_target_type usual)
{
    td_sample *sample = builder->sample;
    int32_t *owners = builder->event->owners + builder->event->count;
    uint8_t *all_types = realloc(sample->types, (size_t)(sample->target_count + from->particle_count + 1));
    if (!all_types)
        return td_fail_memory(builder->error);
    sample->types = all_types;
    const td_labelled_event kept = append_hits(builder, from);
    /* By particle: its target's number plus 1. */
    int32_t *numbers = td_new_array(from->particle_count, sizeof *numbers);
    const td_code code = numbers ? td_find_targets(builder->planning, &kept, owners, builder->error)
                                 : td_fail_memory(builder->error);
    for (int64_t row = 0; code == TD_OK && row < kept.hits.count; row++) {
        const int32_t particle = owners[row];
        if (particle < 0)
            continue;
        if (numbers[particle] == 0) {
            const td_target_type type = types ? types[particle] : usual;
            all_types[sample->target_count] =
                builder->is_damaged && type <= TD_PROMPT_TARGETS ? TD_DAMAGED_TARGETS : type;
            numbers[particle] = ++sample->target_count;
        }
        owners[row] = numbers[particle] - 1;
    }
    free(numbers);
    return code;
}

/* Picks a vertex for an added target. It is one of the event's own collisions if possible, since the seeder
 * favours places where many tracks start. */
static void choose_vertex(sample_builder *builder, const td_labelled_event *base, double vertex[3])
{
    enum { TRIES = 50 };
    const double beam_width = 0.1; /* mm: a particle made this near the beam is from a collision */
    const float *beam = builder->event->beam_spot;
    for (int i = 0; base->particle_count > 0 && i < TRIES; i++) {
        const uint64_t particle = td_random_bits(&builder->random) % (uint64_t)base->particle_count;
        memcpy(vertex, base->particles[particle].vertex, sizeof base->particles[particle].vertex);
        if (hypot(vertex[0] - beam[0], vertex[1] - beam[1]) < beam_width)
            return;
    }
    td_draw_vertex(builder->planning->request->detector, beam, &builder->random, vertex);
}

/* Turns these particles into a jet about the first: from its vertex, within a cone, and even in 1 / pT up to
 * 50 times the goal's least pT. */
static void draw_jet(sample_builder *builder, td_particle particles[JET_TRACKS])
{
    const double cone = 0.05; /* its radius in eta and phi */
    const td_particle axis = particles[0];
    for (td_particle *particle = particles; particle < particles + JET_TRACKS; particle++) {
        const double away = cone * sqrt(td_random_uniform(&builder->random, 0, 1));
        const double bearing = td_random_uniform(&builder->random, -M_PI, M_PI);
        memcpy(particle->vertex, axis.vertex, sizeof axis.vertex);
        particle->eta = axis.eta + away * cos(bearing);
        particle->phi = axis.phi + away * sin(bearing);
        particle->pt = builder->planning->request->goal.min_pt / td_random_uniform(&builder->random, 0.02, 1);
    }
}

/* Draws the added targets: the jets first, then the displaced tracks, then the prompt ones. */
static void draw_targets(sample_builder *builder, const td_labelled_event *base, td_particle *particles,
                         uint8_t *types, int count)
{
    const td_plan_request *request = builder->planning->request;
    for (int i = 0; i < count; i++) {
        double vertex[3];
        choose_vertex(builder, base, vertex);
        particles[i] = td_draw_target(request, vertex, &builder->random);
        types[i] = i < JETS * JET_TRACKS               ? TD_JET_TARGETS
                   : i < JETS * JET_TRACKS + DISPLACED ? TD_DISPLACED_TARGETS
                                                       : TD_PROMPT_TARGETS;
        if (types[i] != TD_DISPLACED_TARGETS)
            continue;
        const double d0 = td_random_uniform(&builder->random, -request->goal.max_d0, request->goal.max_d0);
        particles[i].vertex[0] -= d0 * sin(particles[i].phi);
        particles[i].vertex[1] += d0 * cos(particles[i].phi);
    }
    for (int jet = 0; jet < JETS; jet++)
        draw_jet(builder, particles + (ptrdiff_t)jet * JET_TRACKS);
}

static td_code join(sample_builder *builder, const td_labelled_event *base, const td_labelled_event *added,
                    const uint8_t *types)
{
    td_trial_event *event = builder->event;
    const int64_t most = base->hits.count + added->hits.count;
    event->x = td_new_array(most, sizeof *event->x);
    event->y = td_new_array(most, sizeof *event->y);
    event->z = td_new_array(most, sizeof *event->z);
    event->volume_id = td_new_array(most, sizeof *event->volume_id);
    event->layer_id = td_new_array(most, sizeof *event->layer_id);
    event->owners = td_new_array(most, sizeof *event->owners);
    event->particle_id = td_new_array(most, sizeof *event->particle_id);
    if (!event->particle_id || !event->x || !event->y || !event->z || !event->volume_id || !event->layer_id ||
        !event->owners)
        return td_fail_memory(builder->error);
    /* A given event that is used again shows nothing new about its own targets. */
    td_labelled_event own = *base;
    if (builder->is_given && !builder->is_plain && !builder->is_damaged)
        own.particle_count = 0;
    TD_TRY(append_event(builder, &own, NULL, builder->is_given ? TD_GIVEN_TARGETS : TD_PROMPT_TARGETS));
    event->own_count = event->count;
    event->has_given_targets = builder->is_given && builder->is_plain;
    event->shows_fakes = builder->is_plain && base->particle_id && !base->has_partial_truth;
    return append_event(builder, added, types, TD_PROMPT_TARGETS);
}

static td_code add_targets(sample_builder *builder, const td_labelled_event *base)
{
    if (builder->is_plain)
        return join(builder, base, &(td_labelled_event){0}, NULL);
    const int count =
        JETS * JET_TRACKS + DISPLACED + (int)TD_MAX(base->hits.count / HITS_FOR_A_TARGET, MIN_ADDED);
    td_particle *particles = td_new_array(count, sizeof *particles);
    uint8_t *types = td_new_array(count, sizeof *types);
    td_labelled_event added = {0};
    td_code code = particles && types ? TD_OK : td_fail_memory(builder->error);
    if (code == TD_OK) {
        draw_targets(builder, base, particles, types, count);
        code =
            td_simulate_targets(builder->planning->request->detector, (uint64_t)builder->sample->event_count,
                                particles, count, &added, builder->error);
    }
    if (code == TD_OK)
        code = join(builder, base, &added, types);
    td_labelled_event_free(&added);
    free(types);
    free(particles);
    return code;
}

/* Adds an event to the sample: the given one of that number, going round them if need be, or a simulated one
 * if `given` is negative. Only a simulated one has its beam shifted when it is damaged, since a given one's
 * hits cannot be moved. */
static td_code make_event(sample_builder *builder, int given)
{
    const float beam_offset = 0.7F; /* mm in both x and y, which makes 1 mm */
    const td_plan_request *request = builder->planning->request;
    const int number = builder->sample->event_count++;
    float *beam = (builder->event = &builder->sample->events[number])->beam_spot;
    memcpy(beam, request->detector->beam_spot, sizeof request->detector->beam_spot);
    builder->is_given = given >= 0 && request->event_count > 0;
    if (builder->is_given)
        return add_targets(builder, &request->events[given % request->event_count]);

    for (int axis = 0; builder->is_damaged && axis < 2; axis++)
        beam[axis] += beam_offset;
    const td_simulation simulation = {TD_PLANNING_SEED, (uint64_t)number, TD_ALL_EFFECTS, beam};
    td_labelled_event base;
    TD_TRY(td_simulate_event(request->detector, &simulation, TD_USUAL_PILEUP, &base, builder->error));
    const td_code code = add_targets(builder, &base);
    td_labelled_event_free(&base);
    return code;
}

/* Adds events as they are, with no targets added. Added ones would sharpen the collisions' z0, and so hide
 * fakes. The given events come first. If too few of their hits have whole truth, simulated ones follow. */
static td_code add_plain_events(sample_builder *builder)
{
    enum { ENOUGH_JUDGED = 100000 }; /* hits */
    const td_sample *sample = builder->sample;
    int64_t hits = 0, judged = 0;
    builder->is_plain = true;
    for (int i = 0; i < TD_MIN(builder->planning->request->event_count, TD_MAX_TRIAL_EVENTS) &&
                    hits < TD_ENOUGH_TRIAL_HITS;
         i++) {
        TD_TRY(make_event(builder, i));
        hits += builder->event->count;
        judged += builder->event->shows_fakes ? builder->event->count : 0;
    }
    for (const int end = sample->event_count + TD_MAX_TRIAL_EVENTS;
         judged < ENOUGH_JUDGED && sample->event_count < end;) {
        TD_TRY(make_event(builder, -1));
        judged += builder->event->count;
    }
    builder->is_plain = false;
    return TD_OK;
}

td_code td_sample_make_plain(const td_planning *planning, td_sample *sample, td_error *error)
{
    return add_plain_events(&(sample_builder){planning, sample, .error = error});
}

td_code td_sample_make(const td_planning *planning, td_sample *sample, td_error *error)
{
    enum { ENOUGH_TARGETS = 10000 }; /* these measure an efficiency of 0.99 to 0.001 */
    sample_builder builder = {planning, sample, .random = {TD_PLANNING_SEED}, error};
    TD_TRY(add_plain_events(&builder));
    int64_t hits = 0;
    for (int i = 0; i < sample->event_count; i++)
        hits += sample->events[i].count;
    int loaded = 0;
    do {
        TD_TRY(make_event(&builder, loaded++));
        hits += builder.event->count;
    } while (sample->event_count < MIN_EVENTS ||
             (hits < TD_ENOUGH_TRIAL_HITS && loaded < TD_MAX_TRIAL_EVENTS - 1 &&
              sample->target_count < ENOUGH_TARGETS));
    builder.is_damaged = true;
    return make_event(&builder, loaded);
}

void td_sample_release(td_sample *sample)
{
    for (td_trial_event *event = sample->events; event < sample->events + sample->event_count; event++) {
        void *arrays[] = {event->x,        event->y,      event->z,          event->volume_id,
                          event->layer_id, event->owners, event->particle_id};
        for (size_t i = 0; i < TD_COUNT(arrays); i++)
            free(arrays[i]);
    }
    free(sample->types);
}
