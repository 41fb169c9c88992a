#include "src/tuplets/pairs.h"

#include <math.h>
#include <stdlib.h>

#include "src/core/settings.h"
#include "src/detector/helix.h"

#define NO_LIMIT 1e9F

/* The pairs while they are read: [inner][outer], by the detector's own indices of the layers. */
typedef struct {
    const td_detector *detector;
    td_layer_pair *cuts;
} pair_table;

/* A pair that cuts nothing. Its max_dphi is just under a right angle, beyond which the sine would fall
 * again. */
static const td_layer_pair open_pair = {1.5F, 1, {-NO_LIMIT, NO_LIMIT}, {-NO_LIMIT, NO_LIMIT}, {0, NO_LIMIT}};

static td_layer_pair *pair_at(const pair_table *table, int inner, int outer)
{
    return &table->cuts[inner * table->detector->layer_count + outer];
}

static td_code read_layer(const td_detector *detector, const char *key, const double ids[2], int *layer,
                          td_error *error)
{
    *layer = ids[0] == floor(ids[0]) && ids[1] == floor(ids[1])
                 ? td_detector_find_layer(detector, (int32_t)ids[0], (int32_t)ids[1])
                 : -1;
    return *layer >= 0 ? TD_OK
                       : td_fail(error, TD_INVALID_ARGUMENT, "%s: the detector has no layer %g in volume %g",
                                 key, ids[1], ids[0]);
}

/* Changes `*layer` to its mirror image in z. A barrel that is centred on the origin is its own. */
static td_code find_mirror(const td_detector *detector, int *layer, td_error *error)
{
    const td_detector_layer *own = &detector->layers[*layer];
    const float near = 1; /* mm */
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *other = &detector->layers[i];
        if (fabsf(other->z_min + own->z_max) < near && fabsf(other->z_max + own->z_min) < near &&
            fabsf(other->r_min - own->r_min) < near && fabsf(other->r_max - own->r_max) < near) {
            *layer = i;
            return TD_OK;
        }
    }
    return td_fail(error, TD_INVALID_ARGUMENT, "layer %d of volume %d has no mirror image", own->layer_id,
                   own->volume_id);
}

static td_code add_pair(const pair_table *table, int inner, int outer, td_layer_pair pair, td_error *error)
{
    if (pair_at(table, inner, outer)->max_dphi > 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "these layers are already a pair");
    *pair_at(table, inner, outer) = pair;
    return TD_OK;
}

static td_code read_pair(const pair_table *table, json_t *entry, td_error *error)
{
    double ids[2][2];
    bool mirror = false;
    td_layer_pair pair = open_pair;
    const td_setting fields[] = {
        {"inner", TD_SETTING_DOUBLE, ids[0], 0, TD_MAX_LAYER_ID, .count = 2, .required = true},
        {"outer", TD_SETTING_DOUBLE, ids[1], 0, TD_MAX_LAYER_ID, .count = 2, .required = true},
        {"mirror", TD_SETTING_BOOL, &mirror},
        {"max_dphi", TD_SETTING_FLOAT, &pair.max_dphi, 1e-6, 1.5},
        {"inner_z", TD_SETTING_FLOAT, pair.inner_z, -NO_LIMIT, NO_LIMIT, .count = 2},
        {"outer_z", TD_SETTING_FLOAT, pair.outer_z, -NO_LIMIT, NO_LIMIT, .count = 2},
        {"outer_r", TD_SETTING_FLOAT, pair.outer_r, 0, NO_LIMIT, .count = 2},
    };
    int inner = 0, outer = 0;
    TD_TRY(td_settings_read(entry, fields, TD_COUNT(fields), error));
    TD_TRY(read_layer(table->detector, "inner", ids[0], &inner, error));
    TD_TRY(read_layer(table->detector, "outer", ids[1], &outer, error));
    if (pair.inner_z[0] >= pair.inner_z[1] || pair.outer_z[0] >= pair.outer_z[1] ||
        pair.outer_r[0] >= pair.outer_r[1])
        return td_fail(error, TD_INVALID_ARGUMENT, "a window must be a range, from low to high");
    /* The sine is taken in double precision, so that the float is the same with every C library. */
    pair.max_sine = (float)sin((double)pair.max_dphi);
    TD_TRY(add_pair(table, inner, outer, pair, error));
    if (!mirror)
        return TD_OK;
    TD_TRY(find_mirror(table->detector, &inner, error));
    TD_TRY(find_mirror(table->detector, &outer, error));
    const td_layer_pair image = {pair.max_dphi,
                                 pair.max_sine,
                                 {-pair.inner_z[1], -pair.inner_z[0]},
                                 {-pair.outer_z[1], -pair.outer_z[0]},
                                 {pair.outer_r[0], pair.outer_r[1]}};
    return add_pair(table, inner, outer, image, error);
}

/* Returns the next pixel layer that a straight track crosses beyond radius `*r`, or -1, and moves `*r` to
 * there. */
static int cross_next(const td_detector *detector, float z0, float tau, float *r)
{
    int next = -1;
    float nearest = INFINITY;
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        const float at = layer->is_barrel ? (layer->r_min + layer->r_max) / 2
                                          : ((layer->z_min + layer->z_max) / 2 - z0) / tau;
        const bool is_within = layer->is_barrel
                                   ? z0 + tau * at >= layer->z_min && z0 + tau * at <= layer->z_max
                                   : at >= layer->r_min && at <= layer->r_max;
        if (layer->is_pixel && is_within && at > *r && at < nearest) {
            nearest = at;
            next = i;
        }
    }
    *r = nearest;
    return next;
}

static void pair_neighbours(const pair_table *table, float max_z0, float max_eta)
{
    enum { Z0_STEPS = 8, ETA_STEPS = 200 }; /* the tracks that are tried, on either side of zero */
    for (int i = -Z0_STEPS; i <= Z0_STEPS; i++)
        for (int j = -ETA_STEPS; j <= ETA_STEPS; j++) {
            const float z0 = max_z0 * (float)i / Z0_STEPS, tau = td_tau_of(max_eta * (float)j / ETA_STEPS);
            float r = 0;
            for (int inner = cross_next(table->detector, z0, tau, &r), outer = 0;
                 (outer = cross_next(table->detector, z0, tau, &r)) >= 0; inner = outer)
                *pair_at(table, inner, outer) = open_pair;
        }
}

static td_code keep_paired_layers(td_layer_pairs *pairs, const pair_table *table, td_error *error)
{
    const int all = table->detector->layer_count;
    for (int layer = 0; layer < all; layer++) {
        int inside = 0, outside = 0;
        for (int other = 0; other < all; other++) {
            inside += pair_at(table, other, layer)->max_dphi > 0;
            outside += pair_at(table, layer, other)->max_dphi > 0;
        }
        if (inside > TD_MAX_INNER_LAYERS)
            return td_fail(error, TD_INVALID_ARGUMENT, "a layer may be the outer one of at most %d pairs",
                           TD_MAX_INNER_LAYERS);
        if (inside + outside > 0)
            pairs->layers[pairs->layer_count++] = layer;
    }
    /* The table shrinks in place, which is safe because no entry moves to a later slot. */
    for (int i = 0; i < pairs->layer_count; i++)
        for (int j = 0; j < pairs->layer_count; j++)
            pairs->cuts[i * pairs->layer_count + j] = *pair_at(table, pairs->layers[i], pairs->layers[j]);
    return TD_OK;
}

static td_code find_longest_path(td_layer_pairs *pairs, td_error *error)
{
    int steps[TD_MAX_LAYERS] = {0};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int at = 0; at < pairs->layer_count * pairs->layer_count; at++) {
            const int inner = at / pairs->layer_count, outer = at % pairs->layer_count;
            if (pairs->cuts[at].max_dphi == 0 || steps[outer] > steps[inner])
                continue;
            has_grown = true;
            steps[outer] = steps[inner] + 1;
            pairs->longest_path = TD_MAX(pairs->longest_path, steps[outer] + 1);
            if (pairs->longest_path > TD_MAX_TUPLET_LAYERS)
                return td_fail(error, TD_INVALID_ARGUMENT,
                               "they form a loop, or a path of more than %d layers", TD_MAX_TUPLET_LAYERS);
        }
    }
    return TD_OK;
}

td_code td_layer_pairs_load(td_layer_pairs *pairs, const td_detector *detector, json_t *list, float max_z0,
                            float max_eta, td_error *error)
{
    pairs->cuts = calloc((size_t)detector->layer_count * (size_t)detector->layer_count, sizeof *pairs->cuts);
    if (!pairs->cuts)
        return td_fail_memory(error);
    const pair_table table = {detector, pairs->cuts};
    if (!list)
        pair_neighbours(&table, max_z0, max_eta);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (read_pair(&table, json_array_get(list, i), error) != TD_OK)
            return td_error_context(error, "entry %zu", i);
    TD_TRY(keep_paired_layers(pairs, &table, error));
    return find_longest_path(pairs, error);
}
