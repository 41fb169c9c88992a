/* The particles that a plan is to find: making them, and telling them in an event. */
#ifndef TD_SRC_ANALYSIS_PLANNING_TARGETS_H
#define TD_SRC_ANALYSIS_PLANNING_TARGETS_H

#include "src/analysis/planning/request.h"
#include "src/seeds/seeder.h"
#include "src/simulation/simulate.h"

/* What every stage of planning is told. */
typedef struct {
    const td_plan_request *request;
    const td_seeder *widest; /* with every layer and pair that a plan may use, and its loosest cuts */
} td_planning;

#define TD_PLANNING_SEED 0x706C616E0000U /* far from any that a person would simulate with */
#define TD_DEAD_SHARE 0.03               /* of the modules: what a plan must bear */

/* The seeder's own index for a hit's layer, or a negative number. */
int td_seeder_layer_of(const td_seeder *seeder, const td_hit_columns *hits, int64_t row);

/* A particle from `vertex` that is within the goal's ranges, with a collision's spectrum. */
td_particle td_draw_target(const td_plan_request *request, const double vertex[3], td_random *random);
/* A point where the beams collide. */
void td_draw_vertex(const td_detector *detector, const float beam[3], td_random *random, double vertex[3]);
/* Simulates just those particles, with ids from 1. Material may stop them, but makes no others. */
td_code td_simulate_targets(const td_detector *detector, uint64_t number, const td_particle *particles,
                            int64_t count, td_labelled_event *event, td_error *error);

/* Sets owners[row] to the index of the hit's particle if that is a target, and otherwise to -1. A target is
 * within the goal, crosses three of the seeder's layers, and has hits enough for the selection. */
td_code td_find_targets(const td_planning *planning, const td_labelled_event *event, int32_t *owners,
                        td_error *error);

#endif
