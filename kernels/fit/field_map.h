/* A field given on an even grid in r and z. */
#ifndef TD_KERNELS_FIT_FIELD_MAP_H
#define TD_KERNELS_FIT_FIELD_MAP_H

#include <stdint.h>

typedef struct {
    float start, per_mm; /* the first node, and nodes per mm */
    int32_t count;       /* 2 or more */
} td_field_axis;

typedef struct {
    const float *tesla; /* [z.count][r.count]; NULL if there is no map */
    td_field_axis r, z; /* a map that starts at z >= 0 is in |z| */
} td_field_map;

#endif
