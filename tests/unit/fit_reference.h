/* The track fit again, sharing nothing with it but the physics: one least-squares problem in double
 * precision, with two unknown angles at each scatterer, true intersections with surfaces, and numerical
 * derivatives. */
#ifndef TD_TESTS_UNIT_FIT_REFERENCE_H
#define TD_TESTS_UNIT_FIT_REFERENCE_H

#include "tests/support/fitting.h"

typedef struct {
    double params[TD_PARAMETERS], cov[TD_PARAMETERS][TD_PARAMETERS], chi2;
} reference_fit;

/* Iterates from the particle's true parameters. */
reference_fit fit_by_least_squares(const td_detector *detector, const fit_case *own, const int32_t *rows,
                                   int count, const td_particle *particle);

#endif
