#include "src/analysis/planning/strips.h"

#include "src/detector/helix.h"

enum { ETA_STEPS = 200 }; /* the lines that are tried, on either side of zero */
/* A line takes strips until it has this many layers: three for a seed, one to confirm it, and two to spare.
 */
enum { ENOUGH_LAYERS = 6 };

json_t *td_seeding_layers(const td_detector *detector, const td_goal *goal)
{
    bool is_used[TD_MAX_LAYERS] = {0};
    for (int side = -1; side <= 1; side++)
        for (int eta = -ETA_STEPS; eta <= ETA_STEPS; eta++) {
            td_line_crossing met[TD_MAX_LAYERS];
            const int count =
                td_detector_cross(detector, detector->beam_spot[2] + side * goal->max_z0 / 2,
                                  td_tau_of((float)goal->max_eta * (float)eta / ETA_STEPS), 0, met);
            for (int i = 0; i < (goal->max_radius > 0 ? count : TD_MIN(count, ENOUGH_LAYERS)); i++)
                is_used[met[i].layer] = true;
        }
    json_t *list = json_array();
    int failures = 0;
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        end = td_volume_end(detector, first);
        json_t *ids = json_array();
        for (int i = first; i < end; i++)
            if (is_used[i] || detector->layers[i].is_pixel)
                failures += json_array_append_new(ids, json_integer(detector->layers[i].layer_id));
        if (json_array_size(ids) > 0)
            failures += json_array_append_new(
                list, json_pack("{si sO}", "volume_id", detector->layers[first].volume_id, "layer_ids", ids));
        json_decref(ids);
    }
    if (failures == 0)
        return list;
    json_decref(list);
    return NULL;
}
