/* A charged particle's path in a field along z. Paths are measured in the xy plane, in mm. */
#ifndef TD_SRC_DETECTOR_HELIX_H
#define TD_SRC_DETECTOR_HELIX_H

#include <stdbool.h>

typedef struct {
    double x, y, z;
    double phi;       /* of the direction */
    double tau;       /* dz over path: sinh(eta) */
    double curvature; /* dphi over path; never 0 */
} td_helix;

double td_helix_curvature(double q_over_pt, double tesla);
/* A negative path goes backwards. */
td_helix td_helix_advance(td_helix helix, double path);

/* The position, resolved along the direction and across it. It does not depend on the curvature. */
typedef struct {
    double along, across;
} td_helix_offset;

td_helix_offset td_helix_offset_of(const td_helix *helix);
/* The path to where the helix next crosses this radius, outwards or else inwards. INFINITY if it never does.
 */
double td_helix_path_to_radius(const td_helix *helix, td_helix_offset offset, double radius, bool outwards);

/* The angle of scattering in this many radiation lengths, times momentum and speed. */
double td_highland(double path);

/* sinh by its series, so that hosts with different C libraries draw the same line. */
float td_tau_of(float eta);

#endif
