/* A few simulated particles, with their true hits as the fit's candidates. */
#ifndef TD_TESTS_UNIT_FIT_SCENE_H
#define TD_TESTS_UNIT_FIT_SCENE_H

#include "src/simulation/simulate.h"
#include "tests/support/fitting.h"

enum { EXACT = 0, REALISTIC = TD_SMEARING | TD_SCATTERING | TD_OVERLAPS | TD_HOLES, MOST_TRACKS = 200 };

#define OPEN_CUTS                                                                                            \
    "\"max_chi2_per_dof\": 1e30, \"min_pt\": 0, \"max_eta\": 20, \"max_d0\": 1e30, \"max_z0\": 1e30"
#define KEEP_ALL OPEN_CUTS ", \"max_dropped_hits\": 0"
#define NO_CUTS "{" KEEP_ALL "}"

typedef struct {
    td_detector *detector;
    td_labelled_event event;
    fit_case fit;
} scene;

/* `detector` is a shipped one, or "odd pixels". Particles lose energy, whatever the effects. */
void trace_species(scene *made, const char *detector, td_species species, const td_particle *particles,
                   int count, unsigned effects);
/* The same, for pions. */
void trace_particles(scene *made, const char *detector, const td_particle *particles, int count,
                     unsigned effects);
/* Particles from 1 to 100 GeV, out to eta 4. */
void make_scene(scene *made, const char *detector, int count, double beam_x, unsigned effects);
void free_scene(scene *made);
void move_along_phi(scene *made, int32_t row, float distance);

/* On the device under test. */
fitted_tracks fit_alone(const scene *made, fit_case *own, const char *settings);
void fit_on_plainest_cpu(const scene *made, fit_case *own, const char *settings);

void expect_at_most(const char *what, double value, double most);
void expect_same_track(const fitted_tracks *a, int64_t in_a, const fitted_tracks *b, int64_t in_b);

#endif
