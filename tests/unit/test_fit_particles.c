/* The fit of particles that lose energy, and of strips that are tilted, on every device. */
#include <math.h>
#include <stdio.h>

#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/fit_scene.h"

/* Spreads particles of one pT round the beam, from one eta to another. */
static void make_gun(scene *made, td_species species, int count, double pt, const double etas[2],
                     unsigned effects)
{
    td_particle particles[MOST_TRACKS];
    for (int i = 0; i < count; i++)
        particles[i] = (td_particle){pt, etas[0] + (etas[1] - etas[0]) * i / count,
                                     remainder(2.4 * i, 2 * M_PI), i % 2 ? 1 : -1};
    trace_species(made, "odd", species, particles, count, effects);
}

/* The error of each track's |q/p|: as a share of it, or in standard deviations. */
static td_spread momentum_errors(const scene *made, const fitted_tracks *tracks, bool as_pulls)
{
    double errors[MOST_TRACKS];
    for (int t = 0; t < tracks->count; t++) {
        const td_particle *particle =
            &made->event.particles[made->event.particle_id[tracks->rows[tracks->offsets[t]]] - 1];
        const double inverse = 1 / (particle->pt * cosh(particle->eta));
        errors[t] = ((double)tracks->params[t][TD_Q_OVER_P] * particle->charge - inverse) /
                    (as_pulls ? sqrtf(tracks->cov[t][TD_VARIANCE_AT(TD_Q_OVER_P)]) : inverse);
    }
    return td_find_spread(errors, tracks->count);
}

static double momentum_bias(scene *made, td_species species)
{
    char settings[256];
    snprintf(settings, sizeof settings, "{" KEEP_ALL ", \"particle\": \"%s\"}", td_species_names[species]);
    const fitted_tracks tracks = fit_alone(made, &made->fit, settings);
    assert_int_equal(tracks.count, made->fit.count);
    return momentum_errors(made, &tracks, false).median;
}

static void the_momentum_is_that_before_any_loss(void **state)
{
    (void)state;
    for (td_species species = TD_PION; species <= TD_PROTON; species++) {
        scene made;
        make_gun(&made, species, 10, 1.01, (double[]){-0.8, 0.8}, EXACT);
        expect_at_most("the bias", fabs(momentum_bias(&made, species)), 3e-4);
        if (species == TD_PROTON)
            assert_true(momentum_bias(&made, TD_PION) > 1e-3);
        made.detector->ionisation = 0;
        assert_true(momentum_bias(&made, species) > 2e-3);
        free_scene(&made);
    }
}

static void electrons_keep_their_hits_and_have_honest_errors(void **state)
{
    (void)state;
    scene made;
    make_gun(&made, TD_ELECTRON, device_is_emulated() ? 100 : MOST_TRACKS, 5, (double[]){-0.9, 0.9},
             REALISTIC);
    const int32_t hits = made.fit.offsets[made.fit.count];
    const fitted_tracks pions = fit_alone(&made, &made.fit, "{}");
    assert_true(momentum_errors(&made, &pions, true).width > 2 && pions.offsets[pions.count] < 0.95 * hits);

    const char *settings = "{\"particle\": \"electron\", \"details\": true}";
    const fitted_tracks electrons = fit_alone(&made, &made.fit, settings);
    assert_true(electrons.offsets[electrons.count] > 0.98 * hits);
    const td_spread pulls = momentum_errors(&made, &electrons, true);
    expect_at_most("the pulls' median", fabs(pulls.median), 0.4);
    expect_at_most("the error of their width", fabs(pulls.width - 1), 0.4);
    fit_case plain = true_candidates(&made.event);
    fit_on_plainest_cpu(&made, &plain, settings);
    assert_true(same_outputs(&plain.answer, &made.fit.answer));
    free_fit_case(&plain);
    free_scene(&made);
}

/* Joins the inner hits of one helix to the outer hits of a softer one, which starts from the fifth hit. */
static void a_hard_loss_is_found_where_it_happened(void **state)
{
    (void)state;
    enum { BEFORE = 5 };
    scene whole, made;
    td_particle particles[2] = {{10, 0.2, 0, 1}};
    trace_particles(&whole, "odd", particles, 1, EXACT);
    const td_true_hit *at = &whole.event.true_hits[whole.fit.rows[BEFORE - 1]];
    particles[1] = (td_particle){2, 0.2, atan2f(at->momentum[1], at->momentum[0]), 1};
    for (int axis = 0; axis < 3; axis++)
        particles[1].vertex[axis] = at->position[axis] + 1e-3 * at->momentum[axis];
    trace_particles(&made, "odd", particles, 2, EXACT);
    int32_t rows[16], count = 0;
    for (; count < BEFORE; count++)
        rows[count] = made.fit.rows[count];
    for (int32_t row = 0; row < made.event.hits.count; row++)
        if (made.event.particle_id[row] == 2)
            rows[count++] = row;
    assert_int_equal(count, 10);
    fit_case joined = new_fit_case(&made.event);
    add_candidate(&joined, rows, count);
    const fitted_tracks track = fit_alone(&made, &joined, "{\"particle\": \"electron\"}");
    assert_true(track.count == 1 && track.offsets[1] == count);
    expect_at_most("the error of q/p", fabs(momentum_errors(&made, &track, false).median), 0.02);
    expect_at_most("the chi2", track.chi2[0], 1);
    free_fit_case(&joined);
    free_scene(&made);
    free_scene(&whole);
}

static double mean_chi2(scene *made)
{
    const fitted_tracks tracks = fit_alone(made, &made->fit, NO_CUTS);
    double sum = 0;
    for (int t = 0; t < tracks.count; t++)
        sum += tracks.chi2[t];
    return sum / (double)(2 * tracks.offsets[tracks.count] - TD_PARAMETERS * tracks.count);
}

/* These tracks are too stiff to scatter, and cross the discs of strips. */
static void a_strip_s_error_lies_along_it(void **state)
{
    (void)state;
    scene made;
    make_gun(&made, TD_MUON, 100, 500, (double[]){1.3, 1.9}, TD_SMEARING);
    expect_at_most("the chi2 for each degree of freedom", mean_chi2(&made), 1.15);
    for (int i = 0; i < made.detector->layer_count; i++)
        made.detector->layers[i].strip_ring_count = 0;
    assert_true(mean_chi2(&made) > 1.3);
    free_scene(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_momentum_is_that_before_any_loss),
        cmocka_unit_test(electrons_keep_their_hits_and_have_honest_errors),
        cmocka_unit_test(a_hard_loss_is_found_where_it_happened),
        cmocka_unit_test(a_strip_s_error_lies_along_it),
    };
    return RUN_ON_DEVICES(tests);
}
