/* Hits sorted by event, layer and phi, in device memory, as kernels/hit_search.h reads them. */
#ifndef TD_KERNELS_HIT_INDEX_H
#define TD_KERNELS_HIT_INDEX_H

#include <stdint.h>

#include "kernels/max_elements.h"

/* A layer's occupancy is judged from its hits in this many equal sectors of phi. Each sector is whole
 * bins. */
enum { TD_PHI_SECTORS = 64 };

typedef struct {
    float *x, *y, *z, *var_r, *var_z; /* mm and mm^2. Each ends with TD_MAX_ELEMENTS zeros */
    int32_t *bin_offsets;             /* [event][layer][phi bin]: the bin's first hit; then the total */
    int32_t phi_bins;                 /* a power of two */
} td_hit_index;

#endif
