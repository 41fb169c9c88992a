#include "src/detector/helix.h"

#include <math.h>

#include "kernels/constants.h"

double td_helix_curvature(double q_over_pt, double tesla)
{
    const double least = 1e-9; /* 1/mm: stands in for a straight line, with 0.1 um of sagitta in a metre */
    const double curvature = -TD_GEV_PER_TESLA_MM * tesla * q_over_pt;
    return copysign(fmax(fabs(curvature), least), curvature);
}

td_helix td_helix_advance(td_helix helix, double path)
{
    const double half_turn = helix.curvature * path / 2, chord = 2 * sin(half_turn) / helix.curvature;
    helix.x += chord * cos(helix.phi + half_turn);
    helix.y += chord * sin(helix.phi + half_turn);
    helix.z += helix.tau * path;
    helix.phi += 2 * half_turn;
    return helix;
}

td_helix_offset td_helix_offset_of(const td_helix *helix)
{
    const double cosine = cos(helix->phi), sine = sin(helix->phi);
    return (td_helix_offset){helix->x * cosine + helix->y * sine, helix->y * cosine - helix->x * sine};
}

/* With t = (2 / k) tan(k path / 2), the crossing solves a t^2 + 2 b t + c = 0, which stays well conditioned
 * as the curvature k goes to 0. */
double td_helix_path_to_radius(const td_helix *helix, td_helix_offset offset, double radius, bool outwards)
{
    const double k = helix->curvature, b = offset.along, across = offset.across;
    const double c = helix->x * helix->x + helix->y * helix->y - radius * radius;
    const double a = 1 + k * across + k * k * c / 4, discriminant = b * b - a * c;
    if (discriminant <= 0)
        return INFINITY;
    const double root = outwards ? sqrt(discriminant) : -sqrt(discriminant);
    const double t = b * root > 0 ? -c / (b + root) : (root - b) / a;
    const double path = 2 * atan(fabs(k) * t / 2) / fabs(k);
    /* A crossing up to this many mm behind the helix is where it stands, not a whole turn ahead. */
    const double rounding = 1e-6;
    return path > -rounding ? fmax(path, 0) : path + 2 * M_PI / fabs(k);
}

float td_tau_of(float eta)
{
    enum { LAST_POWER = 79 }; /* enough for any |eta| up to 20, which is the most that settings allow */
    double term = eta, sum = eta;
    for (int n = 2; n < LAST_POWER; n += 2)
        sum += term *= (double)eta * eta / (n * (n + 1));
    return (float)sum;
}

double td_highland(double radiation_lengths)
{
    return TD_HIGHLAND_GEV * sqrt(radiation_lengths) * (1 + TD_HIGHLAND_LOG_FACTOR * log(radiation_lengths));
}
