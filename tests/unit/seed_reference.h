/* Seeding as docs/reference/seeding.md describes it: every pair of hits, in double precision, sharing no code
 * with the kernels. It scans the whole event, with the beam at the origin. It does not chain, so for a
 * planned model it gives the triplets but not their qualities. */
#ifndef TD_TESTS_UNIT_SEED_REFERENCE_H
#define TD_TESTS_UNIT_SEED_REFERENCE_H

#include "src/seeds/seeder.h"

typedef struct {
    int32_t hits[3];
    double q_over_pt, q_over_pt_variance, d0, breaking_chi2, quality;
    bool confirmed;
} reference_seed;

typedef struct {
    const float *cluster_width, *var_r, *var_z; /* each may be NULL */
} optional_columns;

/* The caller frees the result. */
reference_seed *reference_seeds(const td_seeder *seeder, const td_hit_columns *columns, optional_columns more,
                                int *count);

#endif
