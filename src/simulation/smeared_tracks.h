/* Makes plausible fitted tracks without simulating a detector, to test and time the vertex finder. */
#ifndef TD_SRC_SIMULATION_SMEARED_TRACKS_H
#define TD_SRC_SIMULATION_SMEARED_TRACKS_H

#include "src/simulation/random.h"

enum { TD_TRACKS_PER_COLLISION = 14 }; /* about what the track finders give for TrackML */

/* Writes `pileup` times TD_TRACKS_PER_COLLISION rows of track_params to `params`, and of track_cov to
 * `cov`. */
void td_smear_tracks(td_random *random, int pileup, float *params, float *cov);

#endif
