/* Four floats that one load fetches. Values that are gathered together are stored so: see td_gather_quads. */
#ifndef TD_KERNELS_QUAD_H
#define TD_KERNELS_QUAD_H

typedef struct __attribute__((aligned(16))) {
    float parts[4];
} td_quad;

#endif
