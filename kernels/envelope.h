/* The region in which a layer's hits must lie: a range of r^2, in mm^2, and one of z, in mm. An event with a
 * hit outside its layer's envelope is refused. */
#ifndef TD_KERNELS_ENVELOPE_H
#define TD_KERNELS_ENVELOPE_H

typedef struct {
    float r2_min, r2_max, z_min, z_max;
} td_envelope;

/* Whether a point is inside an envelope; 0 for a NaN. It has no branches, so that a loop over hits is
 * vectorised. */
#define TD_IS_INSIDE(bounds, r2, z)                                                                          \
    (((r2) >= (bounds).r2_min) & ((r2) <= (bounds).r2_max) & ((z) >= (bounds).z_min) &                       \
     ((z) <= (bounds).z_max))

#endif
