/* A charged particle's path in a field along z, in double precision on the host. A "path" here is a distance
 * along the track as projected on the x-y plane. Lengths are in mm, momenta in GeV and angles in radians. */
#ifndef TD_SRC_DETECTOR_HELIX_H
#define TD_SRC_DETECTOR_HELIX_H

#include <stdbool.h>

/* A point on a helix, and the way on from it. */
typedef struct {
    double x, y, z;
    double phi;       /* the direction in the x-y plane */
    double tau;       /* dz per mm of path: cot(theta), or sinh(eta) */
    double curvature; /* the change in phi per mm of path; never 0 */
} td_helix;

/* The curvature, in 1/mm, of a track with this charge over pT. A positive particle in a positive field turns
 * clockwise, so its curvature is negative. A straight track gets a tiny curvature in place of 0. */
double td_helix_curvature(double q_over_pt, double tesla);

/* The same helix, `path` further on. A negative path goes backwards. */
td_helix td_helix_advance(td_helix helix, double path);

/* A helix's position in x and y, resolved along its direction and across it. It does not depend on the
 * curvature, so one serves for trying several curvatures. */
typedef struct {
    double along, across;
} td_helix_offset;

td_helix_offset td_helix_offset_of(const td_helix *helix);

/* The path to where the helix next crosses `radius`, going outwards or inwards as asked. Returns INFINITY if
 * it never does. `offset` is td_helix_offset_of the helix. */
double td_helix_path_to_radius(const td_helix *helix, td_helix_offset offset, double radius, bool outwards);

/* Highland's formula: the RMS angle by which a track scatters, in one plane, times its momentum and its speed
 * over c. The material must be above 0. */
double td_highland(double radiation_lengths);

/* sinh(eta). It is summed as a series, so that a cut made from it has the same bits with every C library. */
float td_tau_of(float eta);

#endif
