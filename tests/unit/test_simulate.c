#include "src/simulation/random.h"
#include "src/simulation/simulate.h"
#include "tests/unit/events.h"

static td_labelled_event follow(const td_detector *detector, unsigned effects, td_particle particle,
                                int copies)
{
    td_particle *particles = test_calloc((size_t)copies, sizeof *particles);
    for (int i = 0; i < copies; i++)
        particles[i] = particle;
    td_labelled_event event;
    td_error error;
    expect_ok(td_simulate_particles(detector, &(td_simulation){.effects = effects}, particles, copies, &event,
                                    &error),
              &error);
    test_free(particles);
    return event;
}

static td_labelled_event collide(const td_detector *detector, td_simulation simulation, int pileup)
{
    td_labelled_event event;
    td_error error;
    simulation.effects = TD_ALL_EFFECTS;
    expect_ok(td_simulate_event(detector, &simulation, pileup, &event, &error), &error);
    expect_ok(td_detector_check_hits(detector, &event.hits, &error), &error);
    return event;
}

static void exact_hits_lie_on_the_helix(void **state)
{
    (void)state;
    td_detector *detector = shipped_detector("itk"); /* 2 T everywhere */
    td_random random = {3};
    for (int i = 0; i < 300; i++) {
        td_particle particle = {.charge = i % 2 ? 1 : -1, .vertex = {1.5, -2, i - 150}};
        particle.pt = pow(10, td_random_uniform(&random, -0.5, 3));
        particle.eta = td_random_uniform(&random, -3.5, 3.5);
        particle.phi = td_random_uniform(&random, -M_PI, M_PI);
        td_labelled_event event = follow(detector, 0, particle, 1);
        assert_true(event.hits.count >= 4);
        assert_int_equal(event.particles[0].hit_count, event.hits.count);
        /* A positive particle turns clockwise, seen from +z. */
        const double radius = -particle.charge * particle.pt / (2 * 0.299792458e-3);
        for (int64_t row = 0; row < event.hits.count; row++) {
            const double dx = event.hits.x[row] - particle.vertex[0],
                         dy = event.hits.y[row] - particle.vertex[1];
            const double path = 2 * radius * asin(hypot(dx, dy) / (2 * radius)),
                         phi = particle.phi + path / radius;
            expect_near(dx, radius * (sin(phi) - sin(particle.phi)), 1e-3);
            expect_near(dy, radius * (cos(particle.phi) - cos(phi)), 1e-3);
            expect_near(event.hits.z[row], particle.vertex[2] + path * sinh(particle.eta), 2e-3);
        }
        td_labelled_event_free(&event);
    }
    td_detector_free(detector);
}

static void a_central_track_crosses_each_barrel_once_in_any_field(void **state)
{
    (void)state;
    td_detector *detector = odd_pixels();
    for (int tesla = -2; tesla <= 2; tesla += 2) {
        detector->field[0][1] = (float)tesla;
        td_labelled_event event = follow(detector, 0, (td_particle){1, .charge = 1}, 1);
        assert_int_equal(event.hits.count, 4);
        assert_memory_equal(event.hits.layer_id, ((int32_t[]){2, 4, 6, 8}), 16);
        expect_near(event.hits.y[3], -tesla * 170.45 * 170.45 * 0.2998e-3 / 2, 0.01);
        td_labelled_event_free(&event);
    }
    td_detector_free(detector);
}

/* The standard deviation of z on one barrel layer, for tracks at eta 0. */
static double z_spread(const td_labelled_event *event, int layer_id)
{
    double sum = 0, count = 0;
    for (int64_t row = 0; row < event->hits.count; row++) {
        sum += event->hits.layer_id[row] == layer_id ? pow(event->hits.z[row], 2) : 0;
        count += event->hits.layer_id[row] == layer_id;
    }
    return sqrt(sum / count);
}

static void each_effect_has_the_size_in_the_detector_file(void **state)
{
    (void)state;
    enum { TRACKS = 2000, CROSSINGS = 4 * TRACKS };
    td_detector *detector = odd_pixels();
    detector->support_count = 0;
    double noise = 0;
    for (td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++) {
        layer->material = 0.02F;
        layer->efficiency = 0.9F;
        layer->overlap = 0.25F;
        layer->resolution[1] = 0.05F;
        noise += layer->noise;
    }
    const double highland = 0.0136 / 5 * sqrt(0.02) * (1 + 0.038 * log(0.02)), lever = 68.75 - 33.2;
    const struct {
        td_effect effect;
        double hits, spread, particles;
    } cases[] = {
        {0, CROSSINGS, 0, TRACKS},
        {TD_SMEARING, CROSSINGS, 0.05, TRACKS},
        {TD_SCATTERING, CROSSINGS, 1.05 * highland * lever, TRACKS}, /* the tail adds 5% */
        {TD_HOLES, 0.9 * CROSSINGS, 0, TRACKS},
        {TD_OVERLAPS, 1.25 * CROSSINGS, 0, TRACKS},
        {TD_NOISE, CROSSINGS + noise, NAN, TRACKS},
        {TD_SECONDARIES, NAN, NAN, TRACKS + CROSSINGS * 0.02 * detector->collisions.secondaries},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        td_labelled_event event = follow(detector, cases[i].effect, (td_particle){5, .charge = -1}, TRACKS);
        expect_near(event.particle_count, cases[i].particles, 0.03 * TRACKS);
        if (!isnan(cases[i].hits))
            expect_near(event.hits.count, cases[i].hits, 0.02 * cases[i].hits);
        if (!isnan(cases[i].spread))
            expect_near(z_spread(&event, 4), cases[i].spread, 0.07 * cases[i].spread);
        td_labelled_event_free(&event);
    }
    td_detector_free(detector);
}

/* The momentum of each particle at its hit on the second barrel, over that at which it was made. */
static void find_kept_shares(const td_detector *detector, td_species species, double pt, double *shares,
                             int count)
{
    td_particle *particles = test_calloc((size_t)count, sizeof *particles);
    for (int i = 0; i < count; i++)
        particles[i] = (td_particle){pt, .charge = 1};
    td_labelled_event event;
    td_error error;
    expect_ok(td_simulate_particles(detector,
                                    &(td_simulation){.effects = TD_ENERGY_LOSS, .particle = species},
                                    particles, count, &event, &error),
              &error);
    memset(shares, 0, sizeof *shares * (size_t)count);
    for (int64_t row = 0; row < event.hits.count; row++)
        if (event.hits.layer_id[row] == 4)
            shares[event.particle_id[row] - 1] =
                hypotf(event.true_hits[row].momentum[0], event.true_hits[row].momentum[1]) / pt;
    td_labelled_event_free(&event);
    test_free(particles);
}

static void particles_lose_energy_as_in_silicon(void **state)
{
    (void)state;
    enum { ELECTRONS = 4000 };
    const double material = 0.1, grams = 21.82 * material; /* of silicon, on each cm^2 */
    td_detector *detector = odd_pixels();
    detector->support_count = 0;
    detector->ionisation = 0.036F;
    detector->layers[td_detector_find_layer(detector, 17, 2)].scattering = (float)material;
    /* Silicon takes 1.66 MeV for each g/cm^2 at the least, and about half as much again where the momentum is
     * the mass. */
    static const struct {
        td_species species;
        double momentum, mev_per_gram;
    } cases[] = {{TD_MUON, 0.4, 1.66}, {TD_PION, 0.5, 1.66}, {TD_KAON, 0.494, 2.5}, {TD_PROTON, 0.938, 2.5}};
    static double shares[ELECTRONS];
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        const double mass = td_species_masses[cases[i].species], momentum = cases[i].momentum;
        find_kept_shares(detector, cases[i].species, momentum, shares, 1);
        expect_near(1e3 * (hypot(momentum, mass) - hypot(momentum * shares[0], mass)) / grams,
                    cases[i].mev_per_gram, 0.06 * cases[i].mev_per_gram);
    }
    find_kept_shares(detector, TD_PROTON, 0.1, shares, 1);
    assert_true(shares[0] == 0); /* it has stopped */

    find_kept_shares(detector, TD_ELECTRON, 100, shares, ELECTRONS);
    double mean = 0, mean_square = 0;
    for (int i = 0; i < ELECTRONS; i++) {
        mean += shares[i] / ELECTRONS;
        mean_square += shares[i] * shares[i] / ELECTRONS;
    }
    expect_near(mean, exp(-material), 0.01);
    expect_near(mean_square, pow(3, -material / M_LN2), 0.013);
    td_detector_free(detector);
}

static void seed_and_number_decide_the_event(void **state)
{
    (void)state;
    td_detector *detector = shipped_detector("trackml");
    td_labelled_event first = collide(detector, (td_simulation){1, 2}, 3);
    const td_simulation others[] = {{1, 2}, {2, 2}, {1, 3}, {2, 1}};
    for (size_t i = 0; i < TD_COUNT(others); i++) {
        td_labelled_event event = collide(detector, others[i], 3);
        const bool same = event.hits.count == first.hits.count &&
                          memcmp(event.hits.z, first.hits.z, sizeof(float) * (size_t)first.hits.count) == 0;
        assert_int_equal(same, i == 0);
        td_labelled_event_free(&event);
    }
    td_labelled_event_free(&first);
    td_detector_free(detector);
}

static void the_itk_event_has_about_250000_pixel_hits(void **state)
{
    (void)state;
    td_detector *detector = shipped_detector("itk");
    td_labelled_event event = collide(detector, (td_simulation){1}, 200);
    int64_t pixel_hits = 0;
    for (int64_t row = 0; row < event.hits.count; row++)
        pixel_hits += detector
                          ->layers[td_detector_find_layer(detector, event.hits.volume_id[row],
                                                          event.hits.layer_id[row])]
                          .is_pixel;
    assert_in_range(pixel_hits, 225000, 275000);
    td_labelled_event_free(&event);
    td_detector_free(detector);
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    td_detector *detector = shipped_detector("odd");
    const td_simulation simulation = {0};
    td_labelled_event event;
    td_error error;
    expect_refusal(td_simulate_event(detector, &simulation, TD_MAX_PILEUP + 1, &event, &error), &error,
                   "pile-up");
    const td_particle bad[] = {
        {0, .charge = 1}, {1}, {1, NAN, .charge = 1}, {1, .charge = 1, .vertex = {INFINITY}}};
    for (size_t i = 0; i < TD_COUNT(bad); i++)
        expect_refusal(td_simulate_particles(detector, &simulation, &bad[i], 1, &event, &error), &error,
                       "particle 0");
    td_detector_free(detector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_hits_lie_on_the_helix),
        cmocka_unit_test(a_central_track_crosses_each_barrel_once_in_any_field),
        cmocka_unit_test(each_effect_has_the_size_in_the_detector_file),
        cmocka_unit_test(particles_lose_energy_as_in_silicon),
        cmocka_unit_test(seed_and_number_decide_the_event),
        cmocka_unit_test(the_itk_event_has_about_250000_pixel_hits),
        cmocka_unit_test(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
