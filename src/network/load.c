#include "src/network/load.h"

#include "src/core/settings.h"
#include "src/io/files.h"
#include "src/network/compile.h"
#include "src/network/features.h"
#include "src/network/fixed.h"

static td_code compile(td_network *network, td_model *model, const char *path, json_t *stages, json_t *mlps,
                       td_error *error)
{
    char *bytes = NULL;
    size_t size = 0;
    TD_TRY(td_model_read_file(model, path, &bytes, &size, error));
    td_safetensors weights;
    const td_code code = td_safetensors_parse(bytes, size, &weights, error) == TD_OK
                             ? td_network_compile(network, stages, mlps, &weights, error)
                             : td_error_context(error, "%s", path);
    td_safetensors_release(&weights);
    return code;
}

td_code td_network_load(td_network *network, td_model *model, const char *folder, json_t *settings,
                        td_error *error)
{
    const char *weights = NULL;
    json_t *node_features = NULL, *edge_features = NULL, *mlps = NULL, *stages = NULL, *fixed = NULL;
    const td_setting fields[] = {
        {"weights", TD_SETTING_STRING, &weights, .required = true},
        {"precision", TD_SETTING_CHOICE, &network->precision, .choices = td_precision_names},
        {"gpu_precision", TD_SETTING_CHOICE, &network->gpu_precision, .choices = td_gpu_precision_names},
        {"cpu_precision", TD_SETTING_CHOICE, &network->cpu_precision, .choices = td_cpu_precision_names},
        {"fixed_point", TD_SETTING_OBJECT, &fixed},
        {"node_features", TD_SETTING_ARRAY, &node_features, .required = true},
        {"edge_features", TD_SETTING_ARRAY, &edge_features},
        {"trained_field", TD_SETTING_FLOAT, &network->trained_field, 0, 100},
        {"undirected", TD_SETTING_BOOL, &network->undirected},
        {"strip_endcap_overwrite", TD_SETTING_BOOL, &network->overwrites_strip_endcap},
        {"mlps", TD_SETTING_OBJECT, &mlps, .required = true},
        {"stages", TD_SETTING_ARRAY, &stages, .required = true},
    };
    TD_TRY(td_settings_read(settings, fields, TD_COUNT(fields), error));
    if (network->precision != TD_PRECISION_FP32)
        network->gpu_precision = network->cpu_precision = network->precision;
    if (network->precision == TD_PRECISION_FIXED && network->is_embedding)
        return td_fail(error, TD_INVALID_ARGUMENT, "an embedding cannot have the precision 'fixed'");
    if (fixed && network->precision != TD_PRECISION_FIXED)
        return td_fail(error, TD_INVALID_ARGUMENT, "'fixed_point' needs the precision 'fixed'");
    TD_TRY(td_fixed_format_read(fixed, &network->fixed, error));
    TD_TRY(td_features_read(node_features, edge_features, &network->features, error));
    if (network->overwrites_strip_endcap && network->features.node_count < TD_STRIP_ENDCAP_FEATURES)
        return td_fail(error, TD_INVALID_ARGUMENT, "'strip_endcap_overwrite' needs %d node features",
                       TD_STRIP_ENDCAP_FEATURES);
    char path[PATH_MAX];
    TD_TRY(td_join_path(folder, weights, path, error));
    return compile(network, model, path, stages, mlps, error);
}
