/* The questions that can be asked of a detector's layers, and the check of an event's hits against them. */
#include "src/detector/detector.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void td_detector_free(td_detector *detector)
{
    if (!detector)
        return;
    free(detector->layers);
    free(detector->supports);
    free(detector->index);
    free((void *)detector->field_map.tesla);
    free(detector->module_table);
    free(detector->dead);
    json_decref(detector->layer_pairs);
    json_decref(detector->middle_layers);
    free(detector);
}

bool td_detector_has_modules(const td_detector *detector)
{
    for (int i = 0; i < detector->layer_count; i++)
        if (detector->layers[i].modules.ring_count == 0)
            return false;
    return true;
}

bool td_detector_surrounds(const td_detector *detector, const float point[2])
{
    const float r = hypotf(point[0], point[1]);
    for (int i = 0; i < detector->layer_count; i++)
        if (r > detector->layers[i].r_min)
            return false;
    return true;
}

int td_detector_find_layer(const td_detector *detector, int32_t volume_id, int32_t layer_id)
{
    if ((uint32_t)volume_id >= detector->volume_limit || (uint32_t)layer_id >= detector->layer_limit)
        return -1;
    return detector->index[(uint32_t)volume_id * detector->layer_limit + (uint32_t)layer_id];
}

td_envelope td_layer_envelope(const td_detector_layer *layer)
{
    const float inner = TD_MAX(layer->r_min - TD_HIT_TOLERANCE, 0), outer = layer->r_max + TD_HIT_TOLERANCE;
    return (td_envelope){inner * inner, outer * outer, layer->z_min - TD_HIT_TOLERANCE,
                         layer->z_max + TD_HIT_TOLERANCE};
}

static inline int is_inside(td_envelope bounds, const td_hit_columns *hits, int64_t row)
{
    const float r2 = hits->x[row] * hits->x[row] + hits->y[row] * hits->y[row], z = hits->z[row];
    return TD_IS_INSIDE(bounds, r2, z);
}

/* Hits are checked in blocks of a fixed length with no early exit, so that the compiler vectorises the
 * loop. */
enum { BLOCK = 32 };

/* The fast check: whether all the rows of a block belong to the first one's layer, and lie in it. Hits
 * usually come sorted by layer. */
static bool block_is_inside(td_envelope bounds, const td_hit_columns *hits, int64_t first)
{
    const int32_t *volumes = hits->volume_id + first, *layers = hits->layer_id + first;
    if (volumes[0] != volumes[BLOCK - 1] || layers[0] != layers[BLOCK - 1])
        return false;
    int inside = 1;
    for (int i = 0; i < BLOCK; i++)
        inside &= is_inside(bounds, hits, first + i) & (volumes[i] == volumes[0]) & (layers[i] == layers[0]);
    return inside;
}

static td_code fail_hit(const td_detector *detector, const td_hit_columns *hits, int64_t row, td_error *error)
{
    const int volume_id = hits->volume_id[row], layer_id = hits->layer_id[row];
    const int found = td_detector_find_layer(detector, volume_id, layer_id);
    if (found < 0)
        return td_fail_at(error, "layer_id", row,
                          "the hit in row %" PRId64
                          " has volume_id %d and layer_id %d, but the detector has no such layer",
                          row, volume_id, layer_id);
    const td_detector_layer *layer = &detector->layers[found];
    return td_fail_at(error, "layer_id", row,
                      "the hit in row %" PRId64 " is at r = %g, z = %g, far from its layer (volume_id %d, "
                      "layer_id %d: r from %g to %g, z from %g to %g); lengths must be in mm, and the model "
                      "must be for this detector",
                      row, hypotf(hits->x[row], hits->y[row]), hits->z[row], volume_id, layer_id,
                      layer->r_min, layer->r_max, layer->z_min, layer->z_max);
}

/* Whether every row of a block lies in its own layer, where the block has several. */
static bool mixed_block_is_inside(const td_detector *detector, const td_envelope *envelopes,
                                  const td_hit_columns *hits, int64_t first)
{
    td_envelope bounds[BLOCK];
    for (int i = 0; i < BLOCK; i++) {
        const int layer =
            td_detector_find_layer(detector, hits->volume_id[first + i], hits->layer_id[first + i]);
        if (layer < 0)
            return false;
        bounds[i] = envelopes[layer];
    }
    int inside = 1;
    for (int i = 0; i < BLOCK; i++)
        inside &= is_inside(bounds[i], hits, first + i);
    return inside;
}

td_code td_detector_check_hits(const td_detector *detector, const td_hit_columns *hits, td_error *error)
{
    td_envelope envelopes[TD_MAX_LAYERS];
    for (int i = 0; i < detector->layer_count; i++)
        envelopes[i] = td_layer_envelope(&detector->layers[i]);

    for (int64_t first = 0; first < hits->count; first += BLOCK) {
        const int64_t end = TD_MIN(first + BLOCK, hits->count);
        int layer = td_detector_find_layer(detector, hits->volume_id[first], hits->layer_id[first]);
        if (end - first == BLOCK && layer >= 0 &&
            (block_is_inside(envelopes[layer], hits, first) ||
             mixed_block_is_inside(detector, envelopes, hits, first)))
            continue;
        for (int64_t row = first; row < end; row++) {
            layer = td_detector_find_layer(detector, hits->volume_id[row], hits->layer_id[row]);
            if (layer < 0 || !is_inside(envelopes[layer], hits, row))
                return fail_hit(detector, hits, row, error);
        }
    }
    return TD_OK;
}

bool td_detector_is_dead(const td_detector *detector, int layer, int32_t module_id, const float point[3])
{
    for (int32_t i = detector->first_dead[layer]; i < detector->first_dead[layer + 1]; i++) {
        const td_dead_patch *patch = &detector->dead[i];
        if (module_id != TD_NO_MODULE && patch->module_id != TD_NO_MODULE) {
            if (patch->module_id == module_id)
                return true;
            continue;
        }
        const float place = detector->layers[layer].is_barrel ? point[2] : hypotf(point[0], point[1]);
        if (place >= patch->ends[0] && place <= patch->ends[1] &&
            fabsf(remainderf(atan2f(point[1], point[0]) - patch->phi, 2 * (float)M_PI)) <= patch->half_phi)
            return true;
    }
    return false;
}
