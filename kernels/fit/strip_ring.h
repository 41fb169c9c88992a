/* A ring of strip modules on a disc, as both the host's detector and the kernels hold it. */
#ifndef TD_KERNELS_FIT_STRIP_RING_H
#define TD_KERNELS_FIT_STRIP_RING_H

enum { TD_MAX_STRIP_RINGS = 8, TD_MAX_RING_MODULES = 4096 };

/* All are floats, so that TD_GATHER can load them. */
typedef struct {
    float max_r;   /* mm: it ends here, and starts where the ring before ends. A disc's last has no end */
    float modules; /* how many go round, evenly spaced */
    float phi;     /* of the middle of any one of them */
} td_strip_ring;

#endif
