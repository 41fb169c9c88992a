/* Dense linear algebra, for the small symmetric systems of least-squares fits. A matrix is stored by rows. */
#ifndef TD_SRC_ANALYSIS_LINEAR_H
#define TD_SRC_ANALYSIS_LINEAR_H

#include <stdbool.h>

static inline double td_dot(const double *a, const double *b, int count)
{
    double sums[4] = {0}; /* four sums can be worked on at once */
    int i = 0;
    for (; i + 4 <= count; i += 4)
        for (int part = 0; part < 4; part++)
            sums[part] += a[i + part] * b[i + part];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[2] + (sums[1] + sums[3]);
}

/* Replaces the lower triangle of a symmetric matrix by its Cholesky factor L. Returns false if the matrix is
 * not positive definite, or has a NaN. */
bool td_cholesky(double *matrix, int size);

/* Replaces `vector` by L^-1 times it. Its entries before `first` must be zero. */
void td_solve_lower(const double *factor, int size, double *vector, int first);

/* Replaces `vector` by the transpose of L^-1 times it. After td_solve_lower, that solves the whole system. */
void td_solve_upper(const double *factor, int size, double *vector);

/* Solves a symmetric system in place, and leaves the factor in `matrix`. Returns false as td_cholesky does.
 */
bool td_solve_symmetric(double *matrix, int size, double *vector);

#endif
