#ifndef TD_KERNELS_QUAD_H
#define TD_KERNELS_QUAD_H

/* Four floats that one load fetches: see td_gather_quads. */
typedef struct __attribute__((aligned(16))) {
    float parts[4];
} td_quad;

#endif
