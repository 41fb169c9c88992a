/* What one track or seed says of where the beam line is. */
#ifndef TD_KERNELS_SIGHTING_H
#define TD_KERNELS_SIGHTING_H

typedef struct {
    float cos, sin; /* of its phi at the beam */
    float z0;       /* mm */
    float d0;       /* mm, from the line that the search assumed */
    float variance; /* of d0, in mm^2; infinite if it is too likely a fake to be heeded */
} td_sighting;

#endif
