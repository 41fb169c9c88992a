/* The true particle that an explanation is about, with its hits in order along its path. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_TRACED_PARTICLE_H
#define TD_SRC_ANALYSIS_EXPLAINING_TRACED_PARTICLE_H

#include "src/analysis/scoring/true_helix.h"

typedef struct {
    const td_labelled_event *event; /* borrowed */
    const td_particle *truth;       /* among the event's */
    td_perigee perigee;             /* about the event's beam line; z0 is from the beam spot */
    int32_t *rows;                  /* its hits, going away from its vertex */
    int32_t hit_count;
} td_traced_particle;

/* Fails if the event has no such particle. The caller frees `particle->rows`, even on failure. */
td_code td_trace_particle(const td_labelled_event *event, uint64_t id, td_traced_particle *particle,
                          td_error *error);

/* Whether two rows of an event are on one layer. */
static inline bool td_are_on_one_layer(const td_labelled_event *event, int32_t a, int32_t b)
{
    return event->hits.volume_id[a] == event->hits.volume_id[b] &&
           event->hits.layer_id[a] == event->hits.layer_id[b];
}

#endif
