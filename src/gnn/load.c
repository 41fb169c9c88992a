/* Reads a gnn_tracks model, and the edge_scores model that it names. */
#include "src/network/load.h"
#include "src/core/settings.h"
#include "src/gnn/pipeline.h"
#include "src/hits/beam.h"
#include "src/intake/hit_model.h"
#include "src/io/files.h"
#include "src/network/features.h"

static td_code compile_network(td_gnn *gnn, td_model *model, const char *folder, td_error *error)
{
    static const char *const kinds[] = {"edge_scores", NULL};
    json_t *settings = gnn->network_settings, *node_features = json_object_get(settings, "node_features");
    int checked = 0; /* these keys are checked and then ignored: the graph has limits of its own */
    const td_setting of_kind[] = {
        {"format", TD_SETTING_INT, &checked, TD_MODEL_FORMAT, TD_MODEL_FORMAT, .required = true},
        {"kind", TD_SETTING_CHOICE, &checked, .choices = kinds, .required = true},
        {"max_nodes", TD_SETTING_INT, &checked, 1, INT32_MAX},
        {"max_edges", TD_SETTING_INT, &checked, 1, INT32_MAX},
    };
    TD_TRY(td_settings_take_numbers(settings, of_kind, TD_COUNT(of_kind), error));
    json_t *edge_features = json_object_get(settings, "edge_features");
    const bool only_features = json_object_size(settings) == 1U + (edge_features != NULL);
    TD_TRY(only_features ? td_features_read(node_features, edge_features, &gnn->network.features, error)
                         : td_network_load(&gnn->network, model, folder, settings, error));
    TD_TRY(td_hit_features_load(model, node_features, &gnn->features, error));
    const td_tensor_spec region = {"region", TD_INT32, 1, {TD_DIM('N')}};
    return gnn->network.overwrites_strip_endcap ? td_model_require(model, &region, &gnn->region_slot, error)
                                                : TD_OK;
}

static td_code load_network(td_gnn *gnn, td_model *model, const char *folder, td_error *error)
{
    char path[PATH_MAX];
    TD_TRY(td_join_path(folder, "model.json", path, error));
    TD_TRY(td_model_read_json(model, path, &gnn->network_settings, error));
    return compile_network(gnn, model, folder, error) == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}

td_code td_gnn_load(td_gnn *gnn, td_model *model, json_t *settings, td_error *error)
{
    td_model_declare(model, td_hit_inputs, TD_HIT_INPUTS, td_track_outputs, TD_TRACK_OUTPUTS);
    TD_TRY(td_hits_load(model, settings, &gnn->detector, &gnn->max_hits, error));
    /* A trigger asks whether the tracks come from the beam, so they must not decide where that is. */
    TD_TRY(td_beam_load(model, settings, !json_object_get(settings, "trigger"), error));
    const char *network = NULL;
    json_t *graph = NULL, *tracks = NULL, *fit = NULL, *vertices = NULL, *trigger = NULL;
    const td_setting fields[] = {
        {"graph", TD_SETTING_OBJECT, &graph, .required = true},
        {"network", TD_SETTING_STRING, &network, .required = true},
        {"tracks", TD_SETTING_OBJECT, &tracks},
        {"fit", TD_SETTING_OBJECT, &fit},
        {"vertices", TD_SETTING_OBJECT, &vertices},
        {"trigger", TD_SETTING_OBJECT, &trigger},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    if (td_graph_maker_load(&gnn->graph, model, gnn->detector, graph, error) != TD_OK)
        return td_error_context(error, "graph");
    if (td_walk_cuts_read(tracks, &gnn->walk, error) != TD_OK)
        return td_error_context(error, "tracks");
    TD_TRY(td_fitter_load(&gnn->fitter, gnn->detector, fit, error));
    TD_TRY(td_fitter_declare(&gnn->fitter, model, TD_FOUND_CANDIDATES, vertices, error));
    gnn->fitter.feeds_trigger = trigger != NULL;
    if (trigger)
        TD_TRY(td_trigger_load(&gnn->trigger, model, trigger, error));
    return load_network(gnn, model, network, error);
}

void td_gnn_release(td_gnn *gnn)
{
    td_network_release(&gnn->network);
    json_decref(gnn->network_settings);
    td_graph_maker_release(&gnn->graph);
    td_detector_free(gnn->detector);
}
