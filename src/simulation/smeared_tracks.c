#include "src/simulation/smeared_tracks.h"

#include <string.h>

#include "kernels/fit/args.h"

/* Draws a track from a vertex on the beam line, with Gaussian errors. The numbers are rough values for a
 * pixel detector, and need only be plausible. */
static void smear_track(td_random *random, double vertex_z, float *params, float *cov)
{
    const double pt = 0.6 + 0.6 * td_random_exponential(random); /* GeV */
    const double eta = td_random_uniform(random, -3, 3), secant = cosh(eta);
    const double charge = td_random_chance(random, 0.5) ? 1 : -1;
    const double truth[TD_PARAMETERS] = {0, vertex_z, td_random_uniform(random, -3.1, 3.1),
                                         2 * atan(exp(-eta)), charge / (pt * secant)};
    const double angle = 1e-3 * sqrt(secant) / pt; /* radians of scattering in the first layer */
    const double lever = 40;                       /* mm: that layer's radius */
    /* d0 and z0 also have a sensor's error, in mm, and the momentum is known to 2%. */
    const double errors[TD_PARAMETERS] = {hypot(0.012, lever * angle), hypot(0.015, lever * angle * secant),
                                          angle, angle / secant, 0.02 / (pt * secant)};
    memset(cov, 0, TD_COVARIANCES * sizeof *cov);
    for (int i = 0; i < TD_PARAMETERS; i++) {
        params[i] = (float)(truth[i] + td_random_normal(random, errors[i]));
        cov[TD_VARIANCE_AT(i)] = (float)(errors[i] * errors[i]);
    }
}

void td_smear_tracks(td_random *random, int pileup, float *params, float *cov)
{
    const double beam_length = 55; /* mm: the standard deviation of the collisions' z */
    for (int collision = 0; collision < pileup; collision++) {
        const double z = td_random_normal(random, beam_length);
        for (int i = 0; i < TD_TRACKS_PER_COLLISION; i++, params += TD_PARAMETERS, cov += TD_COVARIANCES)
            smear_track(random, z, params, cov);
    }
}
