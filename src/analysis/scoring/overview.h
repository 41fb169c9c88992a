/* Scores tracks against every particle at once: by the TrackML challenge's weights, and by a few standard
 * groups of particles. docs/reference/trackctl.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_OVERVIEW_H
#define TD_SRC_ANALYSIS_SCORING_OVERVIEW_H

#include <stdio.h>

#include "src/analysis/scoring/track_score.h"

enum { TD_PARTICLE_GROUPS = 5 };

/* Sums over events. Start with it zeroed. */
typedef struct {
    double weight_found, weight; /* of the hits */
    int64_t found[TD_PARTICLE_GROUPS], particles[TD_PARTICLE_GROUPS];
} td_overview;

/* Adds an event, whose selection `needs_most_hits`. `match` is from td_match_tracks. */
td_code td_overview_add(td_overview *overview, const td_labelled_event *event, const td_track_match *match,
                        td_error *error);

/* Writes the figures as further members of an open JSON object. */
void td_overview_write(const td_overview *overview, FILE *stream);

#endif
