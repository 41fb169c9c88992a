/* Fitted tracks made without a detector, as a load for the vertex finder. */
#ifndef TD_SRC_SIMULATION_SMEARED_TRACKS_H
#define TD_SRC_SIMULATION_SMEARED_TRACKS_H

#include "src/simulation/random.h"

enum { TD_TRACKS_PER_COLLISION = 14 }; /* as the track finders give for TrackML */

/* Fills that many rows of track_params and track_cov for each collision. */
void td_smear_tracks(td_random *random, int pileup, float *params, float *cov);

#endif
