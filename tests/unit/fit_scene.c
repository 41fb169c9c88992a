#include "tests/unit/fit_scene.h"

#include <math.h>

#include "src/device/cpu.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/events.h"

void trace_species(scene *made, const char *detector, td_species species, const td_particle *particles,
                   int count, unsigned effects)
{
    const float beam[] = {(float)particles[0].vertex[0], (float)particles[0].vertex[1], 0};
    td_error error;
    made->detector = strcmp(detector, "odd pixels") == 0 ? odd_pixels() : shipped_detector(detector);
    must(td_simulate_particles(
             made->detector,
             &(td_simulation){7, .effects = effects | TD_ENERGY_LOSS, beam, .particle = species}, particles,
             count, &made->event, &error),
         &error);
    made->fit = true_candidates(&made->event);
}

void trace_particles(scene *made, const char *detector, const td_particle *particles, int count,
                     unsigned effects)
{
    trace_species(made, detector, TD_PION, particles, count, effects);
}

void make_scene(scene *made, const char *detector, int count, double beam_x, unsigned effects)
{
    td_particle particles[MOST_TRACKS];
    td_random random = {(uint64_t)count};
    for (int i = 0; i < count; i++) {
        particles[i] = (td_particle){
            1 / td_random_uniform(&random, 0.01, 1), .charge = i % 2 ? 1 : -1, {beam_x, -beam_x / 2}};
        particles[i].eta = td_random_uniform(&random, -4, 4);
        particles[i].phi = td_random_uniform(&random, -M_PI, M_PI);
        particles[i].vertex[2] = td_random_normal(&random, 50);
    }
    trace_particles(made, detector, particles, count, effects);
}

void free_scene(scene *made)
{
    free_fit_case(&made->fit);
    td_labelled_event_free(&made->event);
    td_detector_free(made->detector);
}

fitted_tracks fit_alone(const scene *made, fit_case *own, const char *settings)
{
    fit_batch(fresh_lane(), made->detector, settings, own, 1);
    return tracks_of(own);
}

void expect_at_most(const char *what, double value, double most)
{
    if (!(value <= most))
        fail_msg("%s is %g, above %g", what, value, most);
}

void expect_same_track(const fitted_tracks *a, int64_t in_a, const fitted_tracks *b, int64_t in_b)
{
    const int32_t count = a->offsets[in_a + 1] - a->offsets[in_a];
    assert_int_equal(count, b->offsets[in_b + 1] - b->offsets[in_b]);
    assert_memory_equal(a->rows + a->offsets[in_a], b->rows + b->offsets[in_b], count * sizeof *a->rows);
    assert_memory_equal(a->params[in_a], b->params[in_b], sizeof *a->params);
    assert_memory_equal(a->cov[in_a], b->cov[in_b], sizeof *a->cov);
    assert_memory_equal(&a->chi2[in_a], &b->chi2[in_b], sizeof *a->chi2);
}

void move_along_phi(scene *made, int32_t row, float distance)
{
    float *x = (float *)made->event.hits.x + row, *y = (float *)made->event.hits.y + row;
    const float phi = atan2f(*y, *x) + distance / hypotf(*x, *y), r = hypotf(*x, *y);
    *x = r * cosf(phi);
    *y = r * sinf(phi);
}

void fit_on_plainest_cpu(const scene *made, fit_case *own, const char *settings)
{
    td_device *cpu = NULL;
    td_lane *lane = NULL;
    td_error error;
    must(td_cpu_open("baseline", 1, &cpu, &error), &error);
    must(td_lane_open(cpu, &lane, &error), &error);
    fit_batch(lane, made->detector, settings, own, 1);
    td_lane_close(lane);
    cpu->ops->close(cpu);
}
