/* The physical and mathematical constants of the whole tree. Units are mm, GeV, tesla and radians.
 *
 * The physical ones are doubles. Kernels cast them to float where they use them. */
#ifndef TD_KERNELS_CONSTANTS_H
#define TD_KERNELS_CONSTANTS_H

#include <math.h>

/* Floats, for kernels. Code that works in doubles uses M_PI itself. */
#define TD_PI ((float)M_PI)
#define TD_LN2 ((float)M_LN2)

/* The speed of light, in the units that give a unit charge's pT from its field and its radius of curvature:
 * pT = TD_GEV_PER_TESLA_MM * B * R. */
#define TD_GEV_PER_TESLA_MM 0.299792458e-3

/* The same to five figures, which is 8 parts in a million less. Only the seeder's cuts use it. The full value
 * would move those cuts slightly, and so change which seeds at their edges are found. */
#define TD_SEEDER_GEV_PER_TESLA_MM 0.29979e-3

/* The charged pion's mass, in GeV. A particle is taken to be a pion unless a setting says otherwise. */
#define TD_PION_MASS 0.13957

/* Highland's formula gives the RMS angle, in one plane, by which a unit charge scatters in a path of x
 * radiation lengths: TD_HIGHLAND_GEV / (beta * p) * sqrt(x) * (1 + TD_HIGHLAND_LOG_FACTOR * ln(x)). */
#define TD_HIGHLAND_GEV 0.0136
#define TD_HIGHLAND_LOG_FACTOR 0.038

/* Bethe's formula gives a unit charge's mean loss by ionisation in silicon. Over its least value, and with u
 * = (mass / momentum)^2, it is ((1 + u) * (LOG - ln((u + CUT) * (u + DENSITY)) / 2) - 1) / LEAST. */
#define TD_BETHE_LOG 8.684 /* ln(twice the electron's mass / the mean excitation energy of 173 eV) */
#define TD_BETHE_CUT 0.2   /* twice that mass / 5 MeV: harder knocks are too rare to shift a typical track */
#define TD_BETHE_DENSITY 0.01185 /* exp(-C) of Sternheimer's density effect, which levels the loss off */
#define TD_BETHE_LEAST 10.3
#define TD_BETHE_SLOWEST 100 /* the greatest u at which the formula holds */

#endif
