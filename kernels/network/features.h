/* Computes a network's input features for nodes and edges, as acorn defines them.
 *
 * As in acorn, they are computed in double precision: phislope divides two small differences, and single
 * precision would move scores by up to 7e-4. */
#ifndef TD_KERNELS_NETWORK_FEATURES_H
#define TD_KERNELS_NETWORK_FEATURES_H

#include "kernels/network/kinks.h"

TD_INLINE double td_scaled_feature(const td_feature_args *args, int64_t node, int feature)
{
    return (double)args->raw[node * args->settings.node_count + feature] / args->settings.scales[feature];
}

/* A GPU's thread pays for each store to a row of its own, whatever the store's size. */
TD_INLINE void td_clear_row(float *row, int stride)
{
    const td_quad zeros = {{0}};
    for (int i = 0; i < stride / 4; i++)
        ((td_quad *)row)[i] = zeros;
}

/* Writes a node's scaled features as a padded row. If `region` is given, a hit in a strip endcap has the four
 * features of each of its two clusters replaced by its own, as acorn does. */
TD_INLINE void td_node_features(const td_feature_args *args, int64_t node)
{
    enum { HIT_FEATURES = 4, WITH_BOTH_CLUSTERS = 12 };
    enum { STRIP_ENDCAP = 2, OTHER_STRIP_ENDCAP = 6 }; /* acorn's numbers for those regions of the ITk */
    const int count = args->settings.node_count, stride = TD_PADDED(count);
    const bool in_strip_endcap =
        args->region && (args->region[node] == STRIP_ENDCAP || args->region[node] == OTHER_STRIP_ENDCAP);
    float *output = args->output + node * stride;
    td_clear_row(output, stride);
    for (int i = 0; i < count; i++) {
        const int from = in_strip_endcap && i < WITH_BOTH_CLUSTERS ? i % HIT_FEATURES : i;
        output[i] = (float)td_scaled_feature(args, node, from);
    }
}

/* The change in a scaled node feature from an edge's source to its target. */
TD_INLINE double td_feature_step(const td_feature_args *args, int64_t edge, int feature)
{
    return td_scaled_feature(args, args->graph.target[edge], feature) -
           td_scaled_feature(args, args->graph.source[edge], feature);
}

/* The change in scaled phi along an edge, wrapped to -1 to 1. As in acorn, that takes phi to be in units of
 * pi, whatever the model's scale is. */
TD_INLINE double td_edge_dphi(const td_feature_args *args, int64_t edge)
{
    const double dphi = td_feature_step(args, edge, args->settings.phi);
    return dphi > 1 ? dphi - 2 : dphi < -1 ? dphi + 2 : dphi;
}

TD_INLINE double td_edge_phislope(const td_feature_args *args, int64_t edge)
{
    const double limit = 100; /* acorn's; the slope is unbounded as dr goes to 0 */
    const double dphi = td_edge_dphi(args, edge);
    const double slope = dphi == 0 ? 0 : dphi / td_feature_step(args, edge, args->settings.r);
    return slope > limit ? limit : slope < -limit ? -limit : slope;
}

/* One of the features that need no helix. The default case is TD_EDGE_RPHISLOPE. */
TD_INLINE double td_one_edge_feature(const td_feature_args *args, int64_t edge, td_edge_feature feature)
{
    const td_feature_settings *settings = &args->settings;
    switch (feature) {
    case TD_EDGE_DR:
        return td_feature_step(args, edge, settings->r);
    case TD_EDGE_DPHI:
        return td_edge_dphi(args, edge);
    case TD_EDGE_DZ:
        return td_feature_step(args, edge, settings->z);
    case TD_EDGE_DETA:
        return td_feature_step(args, edge, settings->eta);
    case TD_EDGE_PHISLOPE:
        return td_edge_phislope(args, edge);
    default:
        return td_edge_phislope(args, edge) * 0.5 *
               (td_scaled_feature(args, args->graph.source[edge], settings->r) +
                td_scaled_feature(args, args->graph.target[edge], settings->r));
    }
}

TD_INLINE void td_edge_features(const td_feature_args *args, int64_t edge)
{
    float *output = args->output + edge * TD_PADDED(TD_MAX_EDGE_FEATURES);
    td_clear_row(output, TD_PADDED(TD_MAX_EDGE_FEATURES));
    float of_helix[TD_EDGE_FEATURE_COUNT - TD_EDGE_CURVATURE] = {0};
    if (args->settings.uses_helices)
        td_helix_features(args, edge, of_helix);
    for (int i = 0; i < args->settings.edge_count; i++) {
        const td_edge_feature feature = args->settings.edge[i];
        output[i] = feature < TD_EDGE_CURVATURE ? (float)td_one_edge_feature(args, edge, feature)
                                                : of_helix[feature - TD_EDGE_CURVATURE];
    }
}

#endif
