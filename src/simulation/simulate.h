/* A fast simulation of a tracker, which gives hits with their truth. The same settings always give the same
 * event. A particle is followed until it stops, leaves the detector or has made half a turn.
 * docs/reference/detectors.md describes the physics. */
#ifndef TD_SRC_SIMULATION_SIMULATE_H
#define TD_SRC_SIMULATION_SIMULATE_H

#include "src/datasets/labelled.h"
#include "src/simulation/settings.h"

/* Simulates `pileup` collisions, or TD_USUAL_PILEUP, as the detector file describes them. The hits are sorted
 * by layer and module, and have ids from 1. The caller frees `event` with td_labelled_event_free. On failure
 * it is zeroed. */
td_code td_simulate_event(const td_detector *detector, const td_simulation *simulation, int pileup,
                          td_labelled_event *event, td_error *error);

/* Simulates the caller's particles in place of collisions. They keep their own vertices, and come first among
 * the event's particles, in order, with ids from 1. Each needs a charge, pT above 0 and |eta| below 10. The
 * caller frees `event` with td_labelled_event_free. On failure it is zeroed. */
td_code td_simulate_particles(const td_detector *detector, const td_simulation *simulation,
                              const td_particle *particles, int64_t count, td_labelled_event *event,
                              td_error *error);

#endif
