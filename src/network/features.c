#include "src/network/features.h"

#include <string.h>

#include "src/core/settings.h"

static td_code read_node_feature(json_t *entry, int index, td_feature_settings *features, td_error *error)
{
    const char *name = NULL;
    features->scales[index] = 1;
    const td_setting fields[] = {
        {"name", TD_SETTING_STRING, &name, .required = true},
        {"scale", TD_SETTING_DOUBLE, &features->scales[index], -1e30, 1e30},
    };
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields), error));
    if (features->scales[index] == 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "'scale' must not be zero");
    const struct {
        const char *name;
        int *index;
    } known[] = {{"r", &features->r}, {"phi", &features->phi}, {"z", &features->z}, {"eta", &features->eta}};
    for (size_t i = 0; i < TD_COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            *known[i].index = index;
    return TD_OK;
}

/* The name of a node feature that `feature` needs and the model lacks, or NULL. */
static const char *missing_for(td_edge_feature feature, const td_feature_settings *features)
{
    const bool slope = feature >= TD_EDGE_PHISLOPE, helix = feature >= TD_EDGE_CURVATURE;
    if ((feature == TD_EDGE_DR || slope) && features->r < 0)
        return "r";
    if ((feature == TD_EDGE_DPHI || slope) && features->phi < 0)
        return "phi";
    if ((feature == TD_EDGE_DZ || helix) && features->z < 0)
        return "z";
    return feature == TD_EDGE_DETA && features->eta < 0 ? "eta" : NULL;
}

td_code td_features_read(json_t *node_features, json_t *edge_features, td_feature_settings *features,
                         td_error *error)
{
    static const char *const edge_names[] = {
        "dr", "dphi",          "dz",          "deta",          "phislope",     "rphislope",      "curvature",
        "z0", "inverse_chord", "phi_kink_in", "theta_kink_in", "phi_kink_out", "theta_kink_out", NULL};
    const size_t node_count = json_array_size(node_features), edge_count = json_array_size(edge_features);
    if (node_count < 1 || node_count > TD_MAX_NODE_FEATURES || edge_count > TD_MAX_EDGE_FEATURES)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "there must be 1 to %d 'node_features' and at most %d 'edge_features'",
                       TD_MAX_NODE_FEATURES, TD_MAX_EDGE_FEATURES);
    *features =
        (td_feature_settings){(int)node_count, (int)edge_count, .r = -1, .phi = -1, .z = -1, .eta = -1};

    for (int i = 0; i < features->node_count; i++)
        if (read_node_feature(json_array_get(node_features, i), i, features, error) != TD_OK)
            return td_error_context(error, "node feature %d", i);
    for (int i = 0; i < features->edge_count; i++) {
        const td_setting choice = {"edge_features", TD_SETTING_CHOICE, &features->edge[i],
                                   .choices = edge_names};
        TD_TRY(td_setting_read(json_array_get(edge_features, i), &choice, error));
        features->uses_helices |= features->edge[i] >= TD_EDGE_CURVATURE;
        const char *missing = missing_for(features->edge[i], features);
        if (missing)
            return td_fail(error, TD_INVALID_ARGUMENT, "edge feature '%s' needs a node feature named '%s'",
                           edge_names[features->edge[i]], missing);
    }
    return TD_OK;
}
