/* Edge features that treat an edge as part of a helix from the beam line. The "kinks" say how smoothly the
 * best neighbouring edge continues that helix. They take r and z in mm, and phi in radians, before scaling.
 * docs/reference/networks.md gives the formulas. Trained networks depend on every constant here. */
#ifndef TD_KERNELS_NETWORK_KINKS_H
#define TD_KERNELS_NETWORK_KINKS_H

#include "kernels/maths.h"
#include "kernels/network/args.h"

TD_INLINE float td_raw_feature(const td_feature_args *args, int64_t node, int feature)
{
    return args->raw[node * args->settings.node_count + feature];
}

/* The sine by Taylor's series, good to 4e-6 from -pi/2 to pi/2. */
TD_INLINE float td_near_sine(float angle)
{
    const float a2 = angle * angle;
    return angle * (1 - a2 * (1.0F / 6 - a2 * (1.0F / 120 - a2 * (1.0F / 5040 - a2 * (1.0F / 362880)))));
}

TD_INLINE float td_clamp(float value, float limit)
{
    return value > limit ? limit : value < -limit ? -limit : value;
}

/* The length of the arc over a chord, to second order. A chord is at most a diameter, hence the limit of
 * 2. */
TD_INLINE float td_arc_over(float chord, float curvature)
{
    const float turn = td_clamp(chord * curvature, 2);
    return chord * (1 + turn * turn * (1.0F / 24));
}

/* Finds the helix through an edge's two hits and the beam line. */
TD_INLINE void td_edge_helix(const td_feature_args *args, int64_t edge)
{
    const float shortest = 0.01F; /* mm; keeps the chord above zero for two hits at one point */
    const td_feature_settings *at = &args->settings;
    const int32_t source = args->graph.source[edge], target = args->graph.target[edge];
    const float r1 = td_raw_feature(args, source, at->r), r2 = td_raw_feature(args, target, at->r);
    const float z1 = td_raw_feature(args, source, at->z), dz = td_raw_feature(args, target, at->z) - z1;
    const float turn = td_raw_feature(args, target, at->phi) - td_raw_feature(args, source, at->phi);
    const float half = td_clamp(0.5F * (turn > TD_PI    ? turn - 2 * TD_PI
                                        : turn < -TD_PI ? turn + 2 * TD_PI
                                                        : turn),
                                TD_PI / 2);
    const float sine = td_near_sine(half), cosine = td_near_sine(TD_PI / 2 - fabsf(half));
    const float chord = sqrtf((r2 - r1) * (r2 - r1) + 4 * fabsf(r1 * r2) * sine * sine + shortest * shortest);
    const float curvature = 4 * sine * cosine / chord, tau = dz / td_arc_over(chord, curvature);
    const td_edge_helix_fit fit = {curvature, tau, z1 - tau * td_arc_over(r1, curvature), 1 / chord};
    args->helices[edge] = fit;
}

/* The curvature that the same particle would have in the training field. A network reads a curvature as a
 * momentum. */
TD_INLINE float td_trained_curvature(td_field_change change, float curvature)
{
    return curvature * (1 + change.gain) + change.assumed;
}

/* The squared angles, in phi and in theta, between two edges at their common hit, which is at radius `r`.
 * Each is divided by its rough variance in a silicon tracker. */
TD_INLINE void td_kink_chi2(td_field_change change, const td_edge_helix_fit *a, const td_edge_helix_fit *b,
                            float r, float chi2[2])
{
    const float scattering = 2.5F;  /* mm; the scattering angle, in radians, over the curvature */
    const float resolution = 0.02F; /* mm; a typical hit's error */
    const float bend = scattering * td_trained_curvature(change, 0.5F * (a->curvature + b->curvature)),
                both = a->inverse_chord + b->inverse_chord;
    const float variance = bend * bend + resolution * resolution * both * both;
    const float in_phi = 0.5F * r * (a->curvature - b->curvature), in_tau = a->tau - b->tau;
    chi2[0] = in_phi * in_phi / variance;
    chi2[1] = in_tau * in_tau / (variance * (1 + fabsf(a->tau * b->tau)));
}

/* The kinks, as fourth roots of their chi2, to the edge that continues this one most smoothly on one side.
 * Both are -1 if no edge continues it. */
TD_INLINE void td_least_kinks(const td_feature_args *args, int64_t edge, td_side side, float kinks[2])
{
    enum { MOST_NEIGHBOURS = 64 }; /* or else a busy node would cost the square of its edges */
    const float largest = 1e4F;    /* the cap on a chi2, which makes a kink at most 10 */
    const int32_t node = side == TD_INCOMING ? args->graph.source[edge] : args->graph.target[edge];
    const int32_t first = args->graph.offsets[side][node], end = args->graph.offsets[side][node + 1];
    const float r = td_raw_feature(args, node, args->settings.r);
    const td_edge_helix_fit own = args->helices[edge];
    float best[2] = {largest, largest};
    for (int32_t at = first; at < end && at < first + MOST_NEIGHBOURS; at++) {
        float chi2[2];
        td_kink_chi2(args->field_change, &own, &args->helices[args->graph.edges[side][at]], r, chi2);
        const bool is_better = chi2[0] + chi2[1] < best[0] + best[1];
        best[0] = is_better ? chi2[0] : best[0];
        best[1] = is_better ? chi2[1] : best[1];
    }
    kinks[0] = first < end ? sqrtf(sqrtf(best[0])) : -1;
    kinks[1] = first < end ? sqrtf(sqrtf(best[1])) : -1;
}

/* Writes an edge's helix features, in the order of td_edge_feature from TD_EDGE_CURVATURE. */
TD_INLINE void td_helix_features(const td_feature_args *args, int64_t edge, float *features)
{
    /* The scales make the features of order 1: per metre, in 100 mm, and per 10 mm. */
    const float curvature_scale = 1000, z0_scale = 0.01F, chord_scale = 10, limit = 10;
    const td_edge_helix_fit *helix = &args->helices[edge];
    features[0] =
        td_clamp(curvature_scale * td_trained_curvature(args->field_change, helix->curvature), limit);
    features[1] = td_clamp(z0_scale * helix->z0, limit);
    features[2] = td_clamp(chord_scale * helix->inverse_chord, limit);
    td_least_kinks(args, edge, TD_INCOMING, features + 3);
    td_least_kinks(args, edge, TD_OUTGOING, features + 5);
}

#endif
