#include "src/analysis/linear.h"

#include <math.h>
#include <stddef.h>

bool td_cholesky(double *matrix, int size)
{
    for (int i = 0; i < size; i++) {
        double *row = matrix + (ptrdiff_t)i * size;
        for (int j = 0; j < i; j++) {
            const double *other = matrix + (ptrdiff_t)j * size;
            row[j] = (row[j] - td_dot(row, other, j)) / other[j];
        }
        const double rest = row[i] - td_dot(row, row, i);
        if (!(rest > 0 && rest < INFINITY))
            return false;
        row[i] = sqrt(rest);
    }
    return true;
}

void td_solve_lower(const double *factor, int size, double *vector, int first)
{
    for (int i = first; i < size; i++) {
        const double *row = factor + (ptrdiff_t)i * size;
        vector[i] = (vector[i] - td_dot(row + first, vector + first, i - first)) / row[i];
    }
}

void td_solve_upper(const double *factor, int size, double *vector)
{
    for (int i = size - 1; i >= 0; i--) {
        const double *row = factor + (ptrdiff_t)i * size;
        vector[i] /= row[i];
        for (int j = 0; j < i; j++)
            vector[j] -= row[j] * vector[i];
    }
}

bool td_solve_symmetric(double *matrix, int size, double *vector)
{
    if (!td_cholesky(matrix, size))
        return false;
    td_solve_lower(matrix, size, vector, 0);
    td_solve_upper(matrix, size, vector);
    return true;
}
