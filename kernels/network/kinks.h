/* Edge features that treat an edge as part of a helix from the beam line. The "kinks" say how smoothly the
 * best neighbouring edge continues that helix. They take r and z in mm, and phi in radians, before scaling.
 * docs/reference/networks.md gives the formulas. Trained networks depend on every constant here.
 *
 * Each element of a vector has one edge. */
#ifndef TD_KERNELS_NETWORK_KINKS_H
#define TD_KERNELS_NETWORK_KINKS_H

#include "kernels/maths.h"
#include "kernels/network/args.h"

/* One node feature at the two ends of each edge, before scaling. */
typedef struct {
    float source[TD_ELEMENTS], target[TD_ELEMENTS];
} td_edge_ends;

/* A kernel's scratch, through which values pass between vectors and the rows of their edges. */
typedef struct {
    float indices[TD_ELEMENTS], plain[TD_ELEMENTS];
    td_edge_ends ends, radii;
    float columns[TD_EDGE_FEATURE_COUNT][TD_ELEMENTS];
} td_feature_scratch;

/* Up to a vector of consecutive edges. Spare elements repeat the last. */
typedef struct {
    int64_t first;
    int count;
    td_vi numbers, source, target;
} td_edges;

TD_INLINE td_edges td_edges_from(const td_feature_args *args, int64_t first)
{
    const int count = args->edge_count - first < TD_ELEMENTS ? (int)(args->edge_count - first) : TD_ELEMENTS;
    const td_vi numbers =
        td_min_ints(td_element_index(), td_to_bits(td_splat_index(count - 1))) + (int32_t)first;
    const td_edges edges = {first, count, numbers, td_gather_ints(args->graph.source, numbers),
                            td_gather_ints(args->graph.target, numbers)};
    return edges;
}

/* A feature of each element's node, before scaling. */
TD_INLINE td_vf td_raw_feature(const td_feature_args *args, td_vi nodes, int feature)
{
    return td_gather_rows(args->raw + feature, nodes, args->settings.node_count);
}

/* The sine by Taylor's series, good to 4e-6 from -pi/2 to pi/2. */
TD_INLINE td_vf td_near_sine(td_vf angle)
{
    const td_vf a2 = angle * angle;
    return angle * (1.0F - a2 * (1.0F / 6 - a2 * (1.0F / 120 - a2 * (1.0F / 5040 - a2 * (1.0F / 362880)))));
}

/* A NaN stays a NaN. */
TD_INLINE td_vf td_clamp(td_vf value, float limit)
{
    return td_min(td_splat(limit), td_max(td_splat(-limit), value));
}

/* The length of the arc over a chord, to second order. A chord is at most a diameter, hence the limit of
 * 2. */
TD_INLINE td_vf td_arc_over(td_vf chord, td_vf curvature)
{
    const td_vf turn = td_clamp(chord * curvature, 2);
    return chord * (1.0F + turn * turn * (1.0F / 24));
}

/* The helix through an edge and the beam line, in mm. tau is dz per mm travelled in x-y. These are also the
 * parts of its quad in td_feature_args. */
typedef struct {
    td_vf curvature, tau, z0, inverse_chord;
} td_edge_helix;

TD_INLINE td_edge_helix td_fit_helix(const td_feature_args *args, const td_edges *edges)
{
    const float shortest = 0.01F; /* mm; keeps the chord above zero for two hits at one point */
    const td_feature_settings *at = &args->settings;
    const td_vf r1 = td_raw_feature(args, edges->source, at->r),
                r2 = td_raw_feature(args, edges->target, at->r);
    const td_vf z1 = td_raw_feature(args, edges->source, at->z),
                dz = td_raw_feature(args, edges->target, at->z) - z1;
    const td_vf turn =
        td_raw_feature(args, edges->target, at->phi) - td_raw_feature(args, edges->source, at->phi);
    const td_vf wrapped = td_select(td_less(td_splat(TD_PI), turn), turn - 2 * TD_PI,
                                    td_select(td_less(turn, td_splat(-TD_PI)), turn + 2 * TD_PI, turn));
    const td_vf half = td_clamp(0.5F * wrapped, TD_PI / 2);
    const td_vf sine = td_near_sine(half), cosine = td_near_sine(TD_PI / 2 - td_abs(half));
    const td_vf chord =
        td_sqrt((r2 - r1) * (r2 - r1) + 4.0F * td_abs(r1 * r2) * sine * sine + shortest * shortest);
    const td_vf curvature = 4.0F * sine * cosine / chord, tau = dz / td_arc_over(chord, curvature);
    const td_edge_helix helix = {curvature, tau, z1 - tau * td_arc_over(r1, curvature), 1.0F / chord};
    return helix;
}

/* Stores the helices of TD_MAX_ELEMENTS edges. */
TD_INLINE void td_edge_helices(const td_feature_args *args, int64_t item, td_feature_scratch *scratch)
{
    for (int64_t first = item * TD_MAX_ELEMENTS;
         first < (item + 1) * TD_MAX_ELEMENTS && first < args->edge_count; first += TD_ELEMENTS) {
        const td_edges edges = td_edges_from(args, first);
        const td_edge_helix helix = td_fit_helix(args, &edges);
        float(*parts)[TD_ELEMENTS] = scratch->columns;
        td_store(parts[0], helix.curvature);
        td_store(parts[1], helix.tau);
        td_store(parts[2], helix.z0);
        td_store(parts[3], helix.inverse_chord);
        TD_EACH_ELEMENT (i, edges.count) {
            const td_quad quad = {{parts[0][i], parts[1][i], parts[2][i], parts[3][i]}};
            args->helices[first + i] = quad;
        }
    }
}

TD_INLINE td_edge_helix td_load_helix(const td_feature_args *args, td_vi edges, td_feature_scratch *scratch)
{
    td_vf parts[4];
    td_store(scratch->indices, td_from_bits(edges));
    td_gather_quads(args->helices, scratch->indices, parts);
    const td_edge_helix helix = {parts[0], parts[1], parts[2], parts[3]};
    return helix;
}

/* The curvature that the same particle would have in the training field. A network reads a curvature as a
 * momentum. */
TD_INLINE td_vf td_trained_curvature(td_field_change change, td_vf curvature)
{
    return curvature * (1 + change.gain) + change.assumed;
}

/* The squared angles, in phi and in theta, between two edges at their common hit, which is at radius `r`.
 * Each is divided by its rough variance in a silicon tracker. */
TD_INLINE void td_kink_chi2(td_field_change change, const td_edge_helix *a, const td_edge_helix *b, td_vf r,
                            td_vf chi2[2])
{
    const float scattering = 2.5F;  /* mm; the scattering angle, in radians, over the curvature */
    const float resolution = 0.02F; /* mm; a typical hit's error */
    const td_vf bend = scattering * td_trained_curvature(change, 0.5F * (a->curvature + b->curvature)),
                both = a->inverse_chord + b->inverse_chord;
    const td_vf variance = bend * bend + resolution * resolution * both * both;
    const td_vf in_phi = 0.5F * r * (a->curvature - b->curvature), in_tau = a->tau - b->tau;
    chi2[0] = in_phi * in_phi / variance;
    chi2[1] = in_tau * in_tau / (variance * (1.0F + td_abs(a->tau * b->tau)));
}

/* The kinks, as fourth roots of their chi2, to the edge that continues each one most smoothly on one side.
 * Both are -1 if no edge continues it. */
TD_INLINE void td_least_kinks(const td_feature_args *args, const td_edges *edges, const td_edge_helix *own,
                              td_side side, td_feature_scratch *scratch, td_vf kinks[2])
{
    enum { MOST_NEIGHBOURS = 64 }; /* or else a busy node would cost the square of its edges */
    const float largest = 1e4F;    /* the cap on a chi2, which makes a kink at most 10 */
    const td_vi node = side == TD_INCOMING ? edges->source : edges->target;
    const td_vi first = td_gather_ints(args->graph.offsets[side], node),
                last_of_all = td_to_bits(td_splat_index(args->edge_count - 1));
    const td_vf count = td_to_float(td_gather_ints(args->graph.offsets[side] + 1, node) - first);
    const td_vf r = td_raw_feature(args, node, args->settings.r);
    td_vf best[2] = {td_splat(largest), td_splat(largest)};
    for (int32_t i = 0; i < MOST_NEIGHBOURS && td_mask_bits(td_less(td_splat((float)i), count)); i++) {
        const td_vi neighbour = td_gather_ints(args->graph.edges[side], td_min_ints(first + i, last_of_all));
        const td_edge_helix other = td_load_helix(args, neighbour, scratch);
        td_vf chi2[2];
        td_kink_chi2(args->field_change, own, &other, r, chi2);
        const td_mask is_better =
            td_less(td_splat((float)i), count) & td_less(chi2[0] + chi2[1], best[0] + best[1]);
        best[0] = td_select(is_better, chi2[0], best[0]);
        best[1] = td_select(is_better, chi2[1], best[1]);
    }
    kinks[0] = td_select(td_less(td_splat(0), count), td_sqrt(td_sqrt(best[0])), td_splat(-1));
    kinks[1] = td_select(td_less(td_splat(0), count), td_sqrt(td_sqrt(best[1])), td_splat(-1));
}

/* Writes the edges' helix features to the scratch's columns, by td_edge_feature. */
TD_INLINE void td_helix_features(const td_feature_args *args, const td_edges *edges,
                                 td_feature_scratch *scratch)
{
    /* The scales make the features of order 1: per metre, in 100 mm, and per 10 mm. */
    const float curvature_scale = 1000, z0_scale = 0.01F, chord_scale = 10, limit = 10;
    const td_edge_helix helix = td_load_helix(args, edges->numbers, scratch);
    td_store(scratch->columns[TD_EDGE_CURVATURE],
             td_clamp(curvature_scale * td_trained_curvature(args->field_change, helix.curvature), limit));
    td_store(scratch->columns[TD_EDGE_Z0], td_clamp(z0_scale * helix.z0, limit));
    td_store(scratch->columns[TD_EDGE_INVERSE_CHORD], td_clamp(chord_scale * helix.inverse_chord, limit));
    TD_UNROLL
    for (int side = TD_INCOMING; side <= TD_OUTGOING; side++) {
        td_vf kinks[2];
        td_least_kinks(args, edges, &helix, (td_side)side, scratch, kinks);
        td_store(scratch->columns[TD_EDGE_PHI_KINK_IN + 2 * side], kinks[0]);
        td_store(scratch->columns[TD_EDGE_THETA_KINK_IN + 2 * side], kinks[1]);
    }
}

#endif
