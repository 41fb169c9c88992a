/* Where a set of tracks says that the beam line is. Lengths are in mm. */
#ifndef TD_SRC_BEAM_FIT_H
#define TD_SRC_BEAM_FIT_H

#include <stdbool.h>

#include "kernels/sighting.h"

/* The search reaches this far from the line that d0 was measured from, in x and in y. */
#define TD_BEAM_REACH 3.0

typedef struct {
    bool is_confirmed; /* the tracks surely come from the line that their d0 was measured from */
    bool has_better;   /* more of them pass another line that could be a beam, `shift` away in x and y */
    bool is_elsewhere; /* so many more that it is not chance */
    double shift[2];
    double support; /* about how many pass the line that their d0 was measured from */
} td_beam_fit;

td_beam_fit td_fit_beam(const td_sighting *tracks, int count);

#endif
