/* Edge features that treat an edge as part of a helix from the beam line. They take r and z in mm, and phi in
 * radians, before scaling. docs/reference/networks.md gives the formulas. */
#ifndef TD_KERNELS_NETWORK_KINKS_H
#define TD_KERNELS_NETWORK_KINKS_H

#include "kernels/maths.h"
#include "kernels/network/args.h"

TD_INLINE float td_raw_feature(const td_feature_args *args, int64_t node, int feature)
{
    return args->raw[node * args->settings.node_count + feature];
}

/* Good to 4e-6 from -pi/2 to pi/2. */
TD_INLINE float td_near_sine(float angle)
{
    const float a2 = angle * angle;
    return angle * (1 - a2 * (1.0F / 6 - a2 * (1.0F / 120 - a2 * (1.0F / 5040 - a2 * (1.0F / 362880)))));
}

TD_INLINE float td_clamp(float value, float limit)
{
    return value > limit ? limit : value < -limit ? -limit : value;
}

/* The length of the arc over a chord, to second order. */
TD_INLINE float td_arc_over(float chord, float curvature)
{
    const float turn = td_clamp(chord * curvature, 2);
    return chord * (1 + turn * turn * (1.0F / 24));
}

TD_INLINE void td_edge_helix(const td_feature_args *args, int64_t edge)
{
    const float shortest = 0.01F; /* mm; keeps hits in one place finite */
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

/* A network reads a curvature as a momentum. */
TD_INLINE float td_trained_curvature(td_field_change change, float curvature)
{
    return curvature * (1 + change.gain) + change.assumed;
}

/* The squared angles between two edges at their common hit, in phi and in theta, each over its rough variance
 * in a silicon tracker. */
TD_INLINE void td_kink_chi2(td_field_change change, const td_edge_helix_fit *a, const td_edge_helix_fit *b,
                            float r, float chi2[2])
{
    const float scattering = 2.5F;  /* mm: radians per unit of curvature */
    const float resolution = 0.02F; /* mm */
    const float bend = scattering * td_trained_curvature(change, 0.5F * (a->curvature + b->curvature)),
                both = a->inverse_chord + b->inverse_chord;
    const float variance = bend * bend + resolution * resolution * both * both;
    const float in_phi = 0.5F * r * (a->curvature - b->curvature), in_tau = a->tau - b->tau;
    chi2[0] = in_phi * in_phi / variance;
    chi2[1] = in_tau * in_tau / (variance * (1 + fabsf(a->tau * b->tau)));
}

/* The smoothest way onward from one end of an edge: its kinks as fourth roots of chi2, or -1 if there is
 * none. */
TD_INLINE void td_least_kinks(const td_feature_args *args, int64_t edge, td_side side, float kinks[2])
{
    enum { MOST_NEIGHBOURS = 64 }; /* or a hub would cost the square of its edges */
    const float largest = 1e4F;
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

/* In the order of td_edge_feature, from TD_EDGE_CURVATURE. */
TD_INLINE void td_helix_features(const td_feature_args *args, int64_t edge, float *features)
{
    const float limit = 10;
    const td_edge_helix_fit *helix = &args->helices[edge];
    features[0] = td_clamp(1000 * td_trained_curvature(args->field_change, helix->curvature), limit);
    features[1] = td_clamp(0.01F * helix->z0, limit);
    features[2] = td_clamp(10 * helix->inverse_chord, limit);
    td_least_kinks(args, edge, TD_INCOMING, features + 3);
    td_least_kinks(args, edge, TD_OUTGOING, features + 5);
}

#endif
