#include "tests/unit/seeding.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/core/plan_file.h"
#include "src/io/files.h"
#include "tests/unit/events.h"

static void merge(json_t *into, json_t *changes)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (changes, key, value) {
        if (json_is_object(json_object_get(into, key)))
            json_object_update(json_object_get(into, key), value);
        else
            json_object_set(into, key, value);
    }
}

served serve_default(const char *name, const char *changes, td_device *device)
{
    const char *source = source_folder();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/deploy/models/%s/model.json", source, name);
    json_t *settings = NULL, *parsed = json_loads(changes, 0, NULL);
    assert_non_null(parsed);
    td_error error;
    must(td_file_read_json(path, &settings, &error), &error);
    if (json_object_get(settings, "goal")) {
        json_t *plan = NULL;
        snprintf(path, sizeof path, "%s/deploy/models/%s/" TD_PLAN_FILE, source, name);
        must(td_file_read_json(path, &plan, &error), &error);
        must(td_plan_apply(plan, settings, &error), &error);
        json_decref(plan);
    }
    merge(settings, parsed);
    json_decref(parsed);
    static const char *const path_keys[] = {"detector", "network"};
    for (size_t i = 0; i < TD_COUNT(path_keys); i++) {
        const char *relative = json_string_value(json_object_get(settings, path_keys[i]));
        if (relative)
            json_object_set_new(settings, path_keys[i],
                                json_sprintf("%s/deploy/models/%s/%s", source, name, relative));
    }
    return serve_settings(settings, NULL, 0, device);
}

hit_event make_tracks(const served *model, uint64_t seed, int count, track_ranges ranges, unsigned effects)
{
    td_random random = {seed};
    td_particle *particles = must_allocate((size_t)count, sizeof *particles);
    for (td_particle *p = particles; p < particles + count; p++) {
        p->pt = 1 / td_random_uniform(&random, 1 / ranges.pt[1], 1 / ranges.pt[0]);
        p->eta = td_random_uniform(&random, ranges.eta[0], ranges.eta[1]);
        p->phi = td_random_uniform(&random, ranges.phi[0], ranges.phi[1]);
        p->charge = td_random_chance(&random, 0.5) ? 1 : -1;
        const double d0 = td_random_uniform(&random, -ranges.d0, ranges.d0);
        p->vertex[0] = ranges.beam[0] - d0 * sin(p->phi);
        p->vertex[1] = ranges.beam[1] + d0 * cos(p->phi);
        p->vertex[2] = ranges.beam[2] + td_random_uniform(&random, -ranges.z0, ranges.z0);
    }
    hit_event event = {.input_count = TD_HIT_TENSORS};
    td_error error;
    must(td_simulate_particles(model->model->detector, &(td_simulation){seed, .effects = effects}, particles,
                               count, &event.truth, &error),
         &error);
    td_hit_tensors(&event.truth.hits, event.inputs);
    free(particles);
    return event;
}

void add_input(hit_event *event, const char *name, const float *values, int64_t count)
{
    event->inputs[event->input_count++] = (td_tensor){name, TD_FP32, 1, {count}, values};
}

td_event find_seeds(const served *model, const hit_event *event)
{
    return run_one(model, event->inputs, event->input_count);
}

const td_particle *owner_of(const hit_event *event, const int32_t *hits)
{
    const uint64_t *ids = event->truth.particle_id, id = ids[hits[0]];
    return id && id == ids[hits[1]] && id == ids[hits[2]] ? &event->truth.particles[id - 1] : NULL;
}

double share_found(const served *model, const hit_event *event, const td_event *answer, int least_layers)
{
    const td_labelled_event *truth = &event->truth;
    const td_detector *detector = seeder_of(model)->detector;
    struct {
        int layers, last_layer;
        bool found;
    } *particles = must_allocate((size_t)truth->particle_count + 1, sizeof *particles);
    for (int64_t row = 0; row < truth->hits.count; row++) { /* sorted by layer */
        const int layer =
            td_detector_find_layer(detector, truth->hits.volume_id[row], truth->hits.layer_id[row]);
        particles[truth->particle_id[row]].layers +=
            detector->layers[layer].is_pixel && particles[truth->particle_id[row]].last_layer != layer + 1;
        particles[truth->particle_id[row]].last_layer = layer + 1;
    }
    for (int64_t seed = 0; seed < seed_count(answer); seed++) {
        const td_particle *owner = owner_of(event, seed_hits(answer, seed));
        particles[owner ? owner->id : 0].found = true;
    }
    int targets = 0, found = 0;
    for (int64_t id = 1; id <= truth->particle_count; id++) {
        targets += particles[id].layers >= least_layers;
        found += particles[id].layers >= least_layers && particles[id].found;
    }
    free(particles);
    assert_true(targets > 0);
    return (double)found / targets;
}
