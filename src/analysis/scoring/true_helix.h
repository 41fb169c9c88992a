/* Traces a true particle back from where it was made to where it would pass the beam line. */
#ifndef TD_SRC_ANALYSIS_SCORING_TRUE_HELIX_H
#define TD_SRC_ANALYSIS_SCORING_TRUE_HELIX_H

#include "src/datasets/labelled.h"

/* Sets the event's `true_field` to the one that bends its particles on to their first hits. So truth needs no
 * detector file. It stays 0 if the particles have no charges. */
td_code td_settle_true_field(td_labelled_event *event, td_error *error);

/* A helix at its nearest to a line along z, as in a track's parameters. */
typedef struct {
    double d0, z0, phi; /* mm and radians */
} td_perigee;

/* `line` is the x and y of that line. */
td_perigee td_true_perigee(const td_labelled_event *event, const td_particle *particle, const float line[2]);

#endif
