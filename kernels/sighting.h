/* A sighting is one track's or seed's measurement of the beam line's position: how far it passes from the
 * line that the search assumed. src/hits/beam.h fits a beam line to an event's sightings. */
#ifndef TD_KERNELS_SIGHTING_H
#define TD_KERNELS_SIGHTING_H

typedef struct {
    float cos, sin; /* of the track's phi at the beam */
    float z0;       /* mm */
    float d0;       /* mm, from the line that the search assumed */
    float variance; /* of d0, in mm^2; infinite if the sighting is to be ignored */
} td_sighting;

#endif
