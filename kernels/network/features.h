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

/* Loads a node feature at both ends of each edge. */
TD_INLINE void td_load_ends(const td_feature_args *args, const td_edges *edges, int feature,
                            td_edge_ends *ends)
{
    td_store(ends->source, td_raw_feature(args, edges->source, feature));
    td_store(ends->target, td_raw_feature(args, edges->target, feature));
}

/* The change in that feature along one element's edge, after scaling. */
TD_INLINE double td_feature_step(const td_edge_ends *ends, int element, double scale)
{
    return (double)ends->target[element] / scale - (double)ends->source[element] / scale;
}

/* The change in scaled phi, wrapped to -1 to 1. As in acorn, that takes phi to be in units of pi, whatever
 * the model's scale is. */
TD_INLINE double td_edge_dphi(const td_edge_ends *phi, int element, double scale)
{
    const double dphi = td_feature_step(phi, element, scale);
    return dphi > 1 ? dphi - 2 : dphi < -1 ? dphi + 2 : dphi;
}

TD_INLINE double td_edge_phislope(const td_feature_settings *settings, const td_feature_scratch *scratch,
                                  int element)
{
    const double limit = 100; /* acorn's; the slope is unbounded as dr goes to 0 */
    const double dphi = td_edge_dphi(&scratch->ends, element, settings->scales[settings->phi]);
    const double slope =
        dphi == 0 ? 0 : dphi / td_feature_step(&scratch->radii, element, settings->scales[settings->r]);
    return slope > limit ? limit : slope < -limit ? -limit : slope;
}

/* Writes a feature that needs no helix to the scratch's `plain`. The loops have a fixed length, so that a
 * compiler can give them vectors of doubles. */
TD_INLINE void td_plain_feature(const td_feature_args *args, const td_edges *edges, td_edge_feature feature,
                                td_feature_scratch *scratch)
{
    const td_feature_settings *at = &args->settings;
    const int of = feature == TD_EDGE_DR     ? at->r
                   : feature == TD_EDGE_DZ   ? at->z
                   : feature == TD_EDGE_DETA ? at->eta
                                             : at->phi;
    const double scale = at->scales[of];
    td_load_ends(args, edges, of, &scratch->ends);
    if (feature == TD_EDGE_DPHI) {
        TD_EACH_ELEMENT (i, TD_ELEMENTS)
            scratch->plain[i] = (float)td_edge_dphi(&scratch->ends, i, scale);
    } else if (feature < TD_EDGE_PHISLOPE) {
        TD_EACH_ELEMENT (i, TD_ELEMENTS)
            scratch->plain[i] = (float)td_feature_step(&scratch->ends, i, scale);
    } else {
        td_load_ends(args, edges, at->r, &scratch->radii);
        TD_EACH_ELEMENT (i, TD_ELEMENTS) {
            const double slope = td_edge_phislope(at, scratch, i),
                         radii = (double)scratch->radii.source[i] / at->scales[at->r] +
                                 (double)scratch->radii.target[i] / at->scales[at->r];
            scratch->plain[i] = (float)(feature == TD_EDGE_PHISLOPE ? slope : slope * 0.5 * radii);
        }
    }
}

/* Writes the features of TD_MAX_ELEMENTS edges, each as a padded row. */
TD_INLINE void td_edge_features(const td_feature_args *args, int64_t item, td_feature_scratch *scratch)
{
    enum { STRIDE = TD_PADDED(TD_MAX_EDGE_FEATURES) };
    const td_feature_settings *settings = &args->settings;
    for (int64_t first = item * TD_MAX_ELEMENTS;
         first < (item + 1) * TD_MAX_ELEMENTS && first < args->edge_count; first += TD_ELEMENTS) {
        const td_edges edges = td_edges_from(args, first);
        float *rows = args->output + first * STRIDE;
        if (settings->uses_helices)
            td_helix_features(args, &edges, scratch);
        TD_EACH_ELEMENT (element, edges.count)
            td_clear_row(rows + (int64_t)element * STRIDE, STRIDE);
        for (int i = 0; i < settings->edge_count; i++) {
            const bool is_plain = settings->edge[i] < TD_EDGE_CURVATURE;
            const float *column = is_plain ? scratch->plain : scratch->columns[settings->edge[i]];
            if (is_plain)
                td_plain_feature(args, &edges, settings->edge[i], scratch);
            TD_EACH_ELEMENT (element, edges.count)
                rows[element * STRIDE + i] = column[element];
        }
    }
}

#endif
