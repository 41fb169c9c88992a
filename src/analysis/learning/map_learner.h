/* Learns a module map. A triplet is any three hits of a particle on three layers that it crosses in turn, and
 * each cut is the range that the triplets cover. */
#ifndef TD_SRC_ANALYSIS_LEARNING_MAP_LEARNER_H
#define TD_SRC_ANALYSIS_LEARNING_MAP_LEARNER_H

#include "src/datasets/labelled.h"
#include "src/graphs/map_file.h"

/* Which particles and hits to learn from. */
typedef struct {
    double min_pt, max_vertex_r; /* GeV; mm from the z axis */
    bool skips_volume[TD_MAX_VOLUME_ID + 1];
} td_map_selection;

/* Set `selection`, and zero the rest. */
typedef struct {
    td_map_selection selection;
    td_map_rows learnt;
    int32_t *slots, slot_count;  /* a hash table of those rows, each plus 1 */
    int64_t particles, triplets; /* seen so far */
    double missed; /* the share of about the last tenth of those that the map did not yet cover */
} td_map_learner;

/* `module_ids` is the hits' INT32 or INT64 column. */
td_code td_map_learn(td_map_learner *learner, const td_labelled_event *event, const td_tensor *module_ids,
                     td_error *error);
/* Sorts the rows by their modules. Nothing more can be learnt. */
void td_map_learner_finish(td_map_learner *learner);
void td_map_learner_release(td_map_learner *learner);

#endif
