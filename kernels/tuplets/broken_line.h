/* Blobel's broken-line fit (Nucl. Instrum. Meth. A 566 (2006) 14), in one plane. Each element of a vector has
 * one track.
 *
 * The track is a line with a kink at each hit. The unknowns are its offset from a pre-fit at each hit and,
 * for a circle, a change of curvature. Hits measure the offsets and scattering limits the kinks, so the
 * normal equations are a band with a border.
 *
 * Going inwards, each offset is eliminated as soon as all its kinks are in. That leaves the two innermost
 * offsets, which are all that the perigee needs, and stores nothing for each hit. */
#ifndef TD_KERNELS_TUPLETS_BROKEN_LINE_H
#define TD_KERNELS_TUPLETS_BROKEN_LINE_H

#include "kernels/maths.h"

/* The unknowns at one step: the offsets at three hits in a row, and the curvature. Then the right-hand
 * side. */
enum { TD_LINE_OUTER, TD_LINE_MIDDLE, TD_LINE_INNER, TD_LINE_CURVATURE, TD_LINE_VALUE, TD_LINE_TERMS };

/* The upper triangle of the normal equations, whose last corner is chi2. Between steps, it has no terms for
 * the inner offset. */
typedef struct {
    td_vf terms[TD_LINE_TERMS][TD_LINE_TERMS];
} td_broken_line;

/* A hit, with the kink at the hit just outside it. A weight is 1 over a variance. */
typedef struct {
    td_vf offset, weight; /* the hit's measured offset from the pre-fit, in mm */
    td_vf kink_weight;
    /* The kink for each unit of curvature; the kink that an uneven field explains. */
    td_vf by_curvature, turn;
} td_line_node;

/* Adds a direct measurement of one unknown. */
TD_INLINE void td_line_measure(td_broken_line *line, int unknown, const td_line_node *node)
{
    line->terms[unknown][unknown] += node->weight;
    line->terms[unknown][TD_LINE_VALUE] += node->weight * node->offset;
    line->terms[TD_LINE_VALUE][TD_LINE_VALUE] += node->weight * node->offset * node->offset;
}

/* Starts a fit that knows only that the change of curvature is near `curvature`. Its `weight` may be 0. */
TD_INLINE void td_line_start(td_broken_line *line, td_vf curvature, td_vf weight)
{
    TD_UNROLL
    for (int i = 0; i < TD_LINE_TERMS; i++) {
        TD_UNROLL
        for (int j = i; j < TD_LINE_TERMS; j++)
            line->terms[i][j] = td_splat(0);
    }
    const td_line_node prior = {curvature, weight};
    td_line_measure(line, TD_LINE_CURVATURE, &prior);
}

/* One step of Gaussian elimination. The unknown's own row stays, for back-substitution. */
TD_INLINE void td_line_eliminate(td_broken_line *line, int unknown)
{
    const td_vf inverse = 1.0F / line->terms[unknown][unknown];
    TD_UNROLL
    for (int i = unknown + 1; i < TD_LINE_TERMS; i++) {
        const td_vf share = line->terms[unknown][i] * inverse;
        TD_UNROLL
        for (int j = i; j < TD_LINE_TERMS; j++)
            line->terms[i][j] -= share * line->terms[unknown][j];
    }
}

/* Adds the next hit inwards in the `active` elements, and eliminates the outermost offset. `per_length` is 1
 * over the length of the outer stretch of track, and of the inner one. Returns the step's factor in the
 * square of the likelihood's normalisation. */
TD_INLINE td_vf td_line_extend(td_broken_line *line, const td_line_node *node, const td_vf per_length[2],
                               td_mask active)
{
    const td_vf kink[TD_LINE_TERMS] = {per_length[0], -per_length[0] - per_length[1], per_length[1],
                                       -node->by_curvature, node->turn};
    td_broken_line next;
    TD_UNROLL
    for (int i = 0; i < TD_LINE_TERMS; i++) {
        TD_UNROLL
        for (int j = i; j < TD_LINE_TERMS; j++)
            next.terms[i][j] = line->terms[i][j] + node->kink_weight * kink[i] * kink[j];
    }
    td_line_measure(&next, TD_LINE_INNER, node);
    td_line_eliminate(&next, TD_LINE_OUTER);
    TD_UNROLL
    for (int i = 0; i < TD_LINE_TERMS; i++) {
        TD_UNROLL
        for (int j = i; j < TD_LINE_TERMS; j++)
            if (i != TD_LINE_INNER && j != TD_LINE_INNER)
                line->terms[i][j] = td_select(
                    active, next.terms[i + (i < TD_LINE_INNER)][j + (j < TD_LINE_INNER)], line->terms[i][j]);
    }
    return node->weight * node->kink_weight * per_length[1] * per_length[1] /
           next.terms[TD_LINE_OUTER][TD_LINE_OUTER];
}

/* How a track differs from the pre-fit, at its innermost hit. */
typedef struct {
    td_vf offset, slope, curvature;
} td_line_shift;

typedef struct {
    td_line_shift best, errors[3]; /* the errors are independent, and each is one standard deviation */
    td_vf chi2, determinant;
} td_line_result;

/* Back-substitutes with the right-hand sides `outer`, `middle` and `curvature`. The last two arguments are as
 * for td_line_solve. */
TD_INLINE td_line_shift td_line_shift_of(const td_broken_line *line, td_vf outer, td_vf middle,
                                         td_vf curvature, td_vf per_length, td_vf by_curvature)
{
    const td_vf *first = line->terms[TD_LINE_OUTER], *second = line->terms[TD_LINE_MIDDLE];
    td_line_shift shift;
    shift.curvature = curvature / line->terms[TD_LINE_CURVATURE][TD_LINE_CURVATURE];
    shift.offset = (middle - second[TD_LINE_CURVATURE] * shift.curvature) / second[TD_LINE_MIDDLE];
    const td_vf outer_offset =
        (outer - first[TD_LINE_MIDDLE] * shift.offset - first[TD_LINE_CURVATURE] * shift.curvature) /
        first[TD_LINE_OUTER];
    shift.slope = (outer_offset - shift.offset) * per_length - by_curvature * shift.curvature;
    return shift;
}

/* Finishes the fit. `per_length` is 1 over the length of the innermost stretch of track. `by_curvature` is
 * the angle from that stretch's chord to its tangent, for each unit of curvature. */
TD_INLINE td_line_result td_line_solve(td_broken_line *line, td_vf per_length, td_vf by_curvature)
{
    td_line_eliminate(line, TD_LINE_OUTER);
    td_line_eliminate(line, TD_LINE_MIDDLE);
    td_line_eliminate(line, TD_LINE_CURVATURE);
    const td_vf zero = td_splat(0), outer = line->terms[TD_LINE_OUTER][TD_LINE_OUTER],
                middle = line->terms[TD_LINE_MIDDLE][TD_LINE_MIDDLE],
                curvature = line->terms[TD_LINE_CURVATURE][TD_LINE_CURVATURE];
    const td_line_result result = {
        td_line_shift_of(line, line->terms[TD_LINE_OUTER][TD_LINE_VALUE],
                         line->terms[TD_LINE_MIDDLE][TD_LINE_VALUE],
                         line->terms[TD_LINE_CURVATURE][TD_LINE_VALUE], per_length, by_curvature),
        {td_line_shift_of(line, td_sqrt(outer), zero, zero, per_length, by_curvature),
         td_line_shift_of(line, zero, td_sqrt(middle), zero, per_length, by_curvature),
         td_line_shift_of(line, zero, zero, td_sqrt(curvature), per_length, by_curvature)},
        td_max(zero, line->terms[TD_LINE_VALUE][TD_LINE_VALUE]),
        outer * middle * curvature};
    return result;
}

#endif
