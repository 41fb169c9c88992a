/* Reads calorimeter files. docs/reference/calorimeter.md has their format. */
#include <stdio.h>
#include <string.h>

#include "common/installed.h"
#include "common/macros.h"
#include "kernels/calo/args.h"
#include "src/core/settings.h"
#include "src/io/files.h"
#include "src/simulation/calorimeter.h"

/* The file gives only the regions at positive eta. Those at negative eta are their mirror images. */
static td_code read_regions(json_t *list, td_calo_layer *layer, td_error *error)
{
    const int count = (int)TD_MIN(json_array_size(list), TD_MAX_CALO_REGIONS + 1);
    if (count < 1 || count > TD_MAX_CALO_REGIONS)
        return td_fail(error, TD_INVALID_ARGUMENT, "there must be from 1 to %d 'regions'",
                       TD_MAX_CALO_REGIONS);
    layer->region_count = 2 * count;
    for (int i = 0; i < count; i++) {
        td_calo_region *region = &layer->regions[count + i], *mirror = &layer->regions[count - 1 - i];
        region->min_eta = i > 0 ? region[-1].max_eta : 0;
        const td_setting fields[] = {
            {"max_eta", TD_SETTING_DOUBLE, &region->max_eta, region->min_eta + 0.01, 10, .required = true},
            {"eta_cells", TD_SETTING_INT, &region->eta_cells, 1, 4096, .required = true},
            {"phi_cells", TD_SETTING_INT, &region->phi_cells, 4, 4096, .required = true},
            {"noise", TD_SETTING_FLOAT, &region->noise, 1e-6, 1e3, .required = true},
        };
        if (td_settings_read(json_array_get(list, (size_t)i), fields, TD_COUNT(fields), error) != TD_OK)
            return td_error_context(error, "regions: entry %d", i);
        *mirror = *region;
        mirror->min_eta = -region->max_eta;
        mirror->max_eta = -region->min_eta;
    }
    return TD_OK;
}

static td_code read_layer(json_t *object, td_calorimeter *calorimeter, td_error *error)
{
    td_calo_layer *layer = &calorimeter->layers[calorimeter->layer_count++];
    json_t *regions = NULL;
    const td_setting fields[] = {
        {"photon_share", TD_SETTING_DOUBLE, &layer->shares[TD_PHOTON], 0, 1},
        {"hadron_share", TD_SETTING_DOUBLE, &layer->shares[TD_HADRON], 0, 1},
        {"photon_width", TD_SETTING_DOUBLE, &layer->widths[TD_PHOTON], 0, 1},
        {"hadron_width", TD_SETTING_DOUBLE, &layer->widths[TD_HADRON], 0, 1},
        {"regions", TD_SETTING_ARRAY, &regions, .required = true},
    };
    TD_TRY(td_settings_read(object, fields, TD_COUNT(fields), error));
    TD_TRY(read_regions(regions, layer, error));
    for (td_calo_region *region = layer->regions; region < layer->regions + layer->region_count; region++) {
        region->first_cell = calorimeter->cell_count;
        calorimeter->cell_count += region->eta_cells * region->phi_cells;
        if (calorimeter->cell_count > TD_MAX_CALO_CELLS)
            return td_fail(error, TD_INVALID_ARGUMENT, "there may be at most %d cells", TD_MAX_CALO_CELLS);
    }
    return TD_OK;
}

static td_code parse(json_t *object, td_calorimeter *calorimeter, td_error *error)
{
    int format = 0;
    const char *description = NULL;
    json_t *layers = NULL, *collisions = NULL;
    const td_setting fields[] = {
        {"format", TD_SETTING_INT, &format, 1, 1, .required = true},
        {"description", TD_SETTING_STRING, &description},
        {"layers", TD_SETTING_ARRAY, &layers, .required = true},
        {"collisions", TD_SETTING_OBJECT, &collisions},
    };
    const td_setting collision_fields[] = {
        {"showers", TD_SETTING_DOUBLE, &calorimeter->showers, 0, 1000},
        {"mean_et", TD_SETTING_DOUBLE, &calorimeter->mean_et, 0, 1e3},
        {"jets", TD_SETTING_DOUBLE, &calorimeter->jets, 0, 100},
        {"jet_et", TD_SETTING_DOUBLE, &calorimeter->jet_et, 0, 1e4},
    };
    TD_TRY(td_settings_read(object, fields, TD_COUNT(fields), error));
    TD_TRY(td_settings_read_section("collisions", collisions, collision_fields, TD_COUNT(collision_fields),
                                    error));
    if (json_array_size(layers) < 1 || json_array_size(layers) > TD_MAX_CALO_LAYERS)
        return td_fail(error, TD_INVALID_ARGUMENT, "there must be from 1 to %d 'layers'", TD_MAX_CALO_LAYERS);
    for (size_t i = 0; i < json_array_size(layers); i++)
        if (read_layer(json_array_get(layers, i), calorimeter, error) != TD_OK)
            return td_error_context(error, "layers: entry %zu", i);
    return TD_OK;
}

td_code td_calorimeter_load(const char *path_or_name, td_calorimeter *calorimeter, td_error *error)
{
    char installed[PATH_MAX];
    snprintf(installed, sizeof installed, "%.3800s/%.200s.json",
             td_installed_path(TD_DATA_DIR "/calorimeters").text, path_or_name);
    const char *path = strpbrk(path_or_name, "/.") ? path_or_name : installed;
    json_t *object = NULL;
    TD_TRY(td_file_read_json(path, &object, error));
    *calorimeter = (td_calorimeter){.showers = 10, .mean_et = 1};
    const td_code code = parse(object, calorimeter, error);
    json_decref(object);
    return code == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}
