/* Learns a module map from events with truth. Any three hits of a particle, on three layers that it crosses
 * in turn, give a triplet of modules. Each of that triplet's cuts is the range of values that its particles
 * were seen to have. */
#ifndef TD_SRC_ANALYSIS_LEARNING_MAP_LEARNER_H
#define TD_SRC_ANALYSIS_LEARNING_MAP_LEARNER_H

#include "src/datasets/labelled.h"
#include "src/graphs/map_file.h"

/* Which particles and hits to learn from. */
typedef struct {
    /* A particle must be above this pT, and start within this many mm of the z axis. */
    double min_pt, max_vertex_r;
    bool skips_volume[TD_MAX_VOLUME_ID + 1]; /* by volume_id: its hits are left out */
} td_map_selection;

/* A map while it is learnt. To start one, set `selection` and zero the rest. */
typedef struct {
    td_map_selection selection;
    td_map_rows learnt;          /* the map so far */
    int32_t *slots, slot_count;  /* a hash table of its rows by their modules: a row plus 1, or 0 if empty */
    int64_t particles, triplets; /* how many have been learnt from */
    /* The share of recent triplets, about the last tenth, that the map did not cover before it saw them. It
     * estimates what the map would lose on a new event. */
    double missed;
} td_map_learner;

/* Adds an event's triplets to the map. `module_ids` is the hits' column of that name, as INT32 or INT64. */
td_code td_map_learn(td_map_learner *learner, const td_labelled_event *event, const td_tensor *module_ids,
                     td_error *error);

/* Sorts the map's rows by their modules. That spoils the hash table, so nothing more can be learnt. */
void td_map_learner_finish(td_map_learner *learner);

/* Frees the learner's arrays, including the map's rows. */
void td_map_learner_release(td_map_learner *learner);

#endif
