/* Where a set of tracks says that the beam line is. Lengths are in mm. */
#ifndef TD_SRC_HITS_BEAM_FIT_H
#define TD_SRC_HITS_BEAM_FIT_H

#include "kernels/sighting.h"
#include "src/core/event.h"

/* The search reaches this far from the line that d0 was measured from, in x and in y. */
#define TD_BEAM_REACH 3.0

/* Finds the line that most of the tracks pass, and compares it with the one that their d0 was measured from.
 */
td_beam_fit td_fit_beam(const td_sighting *tracks, int count);

#endif
