/* Regions of interest: the ranges of eta, phi and z0 to which a request may limit the search for seeds. */
#include <math.h>

#include "kernels/maths.h"
#include "src/detector/helix.h"
#include "src/seeds/seeder.h"

enum { ROI_ETA = 0, ROI_PHI = 2, ROI_Z = 4 }; /* where each range starts in the input */

const td_tensor_spec td_roi_input = {"roi", TD_FP32, 1, {6}, .optional = true};

td_code td_roi_check(const td_tensor *input, td_error *error)
{
    const float *roi = input ? input->data : NULL;
    if (roi && (roi[ROI_ETA] > roi[ROI_ETA + 1] || roi[ROI_Z] > roi[ROI_Z + 1]))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "input 'roi' has a minimum above its maximum; it is eta_min, eta_max, phi_min, "
                       "phi_max, z_min, z_max");
    /* This catches an angle in degrees. The limit is a little over 2 pi, so that 6.3 passes. */
    if (roi && fmaxf(fabsf(roi[ROI_PHI]), fabsf(roi[ROI_PHI + 1])) > 2.01F * TD_PI)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "input 'roi' must have its phi in radians, from -2 pi to 2 pi");
    return TD_OK;
}

td_seed_region td_seeder_region(const td_seeder *seeder, const float beam[3], const td_tensor *input)
{
    const float full_scan[] = {-seeder->max_eta,         seeder->max_eta,         -TD_PI, TD_PI,
                               beam[2] - seeder->max_z0, beam[2] + seeder->max_z0};
    const float *roi = input ? input->data : full_scan;

    float phi_width = roi[ROI_PHI + 1] - roi[ROI_PHI];
    if (phi_width < 0) /* the range runs through phi = pi */
        phi_width = fmodf(phi_width, 2 * TD_PI) + 2 * TD_PI;
    const float far_eta = 20; /* beyond any track, but with a tau that is still finite */
    const float eta_min = fminf(fmaxf(roi[ROI_ETA], -seeder->max_eta), far_eta),
                eta_max = fmaxf(fminf(roi[ROI_ETA + 1], seeder->max_eta), -far_eta);
    return (td_seed_region){
        .z0 = {roi[ROI_Z] - seeder->z0_margin, roi[ROI_Z + 1] + seeder->z0_margin},
        .tau = {td_tau_of(eta_min - seeder->eta_margin), td_tau_of(eta_max + seeder->eta_margin)},
        .phi_centre = remainderf(roi[ROI_PHI] + phi_width / 2, 2 * TD_PI),
        .phi_half_width = phi_width / 2,
    };
}
