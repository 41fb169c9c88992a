/* Hits sorted by event, layer and phi, in device memory, as kernels/hit_search.h reads them. */
#ifndef TD_KERNELS_HIT_INDEX_H
#define TD_KERNELS_HIT_INDEX_H

#include <stdint.h>

#include "kernels/max_elements.h"

enum { TD_PHI_SECTORS = 64 }; /* in which hits are counted to judge a layer's occupancy; each is whole bins */

typedef struct {
    float *x, *y, *z, *var_r, *var_z; /* each ends with TD_MAX_ELEMENTS zeros, for a vector to run into */
    int32_t *bin_offsets;             /* [event][layer][phi bin], and one more */
    int32_t phi_bins;                 /* a power of two */
} td_hit_index;

#endif
