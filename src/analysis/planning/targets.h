/* Targets, which are the particles that a plan must find: simulating them, and picking them out of an
 * event. */
#ifndef TD_SRC_ANALYSIS_PLANNING_TARGETS_H
#define TD_SRC_ANALYSIS_PLANNING_TARGETS_H

#include "kernels/fit/args.h"
#include "src/analysis/planning/request.h"
#include "src/seeds/seeder.h"
#include "src/simulation/simulate.h"

/* What every stage of planning is given. Its pointers are borrowed. */
typedef struct {
    const td_plan_request *request;
    const td_seeder *widest; /* a seeder with every layer and pair that a plan may use */
    /* The cuts of the fit that will follow the seeder, or NULL. A particle with too few hits to pass them is
     * not a target. */
    const td_fit_cuts *selection;
    bool seeds_in_strips; /* if not, the seeder's strips only confirm seeds */
} td_planning;

#define TD_PLANNING_SEED 0x706C616E0000U /* "plan" in ASCII: no user is likely to simulate with it */
#define TD_DEAD_SHARE 0.03               /* the share of dead modules that a plan must tolerate */

/* The index among the seeder's layers of the layer that a hit is on, or a negative number if the seeder does
 * not use it. The hits must have passed td_detector_check_hits. */
int td_seeder_layer_of(const td_seeder *seeder, const td_hit_columns *hits, int64_t row);

/* The same, but negative too for a layer that may hold no hit of a seed. */
int td_seed_layer_of(const td_planning *planning, const td_hit_columns *hits, int64_t row);

/* Draws a particle that starts at `vertex`, with a collision's spectrum but within the goal's limits on pT
 * and eta. */
td_particle td_draw_target(const td_plan_request *request, const double vertex[3], td_random *random);

/* Sets `vertex` to a random collision point, for a beam spot of the detector's size centred on `beam`. */
void td_draw_vertex(const td_detector *detector, const float beam[3], td_random *random, double vertex[3]);

/* Simulates just these particles, with ids from 1. There is no noise, and material may stop them but makes no
 * others. Each `number` gives different random numbers. The caller frees `event`. */
td_code td_simulate_targets(const td_detector *detector, uint64_t number, const td_particle *particles,
                            int64_t count, td_labelled_event *event, td_error *error);

/* Sets `owners[row]`, for each hit, to the index of its particle if that is a target, and otherwise to -1. A
 * target is within the goal, has hits on three of the seeder's layers, and has enough hits for the
 * `selection`. */
td_code td_find_targets(const td_planning *planning, const td_labelled_event *event, int32_t *owners,
                        td_error *error);

#endif
