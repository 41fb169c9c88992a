#include "src/seeds/links.h"

#include <math.h>
#include <stdlib.h>

#include "common/array.h"
#include "src/core/settings.h"
#include "src/detector/helix.h"

enum { MAX_LINKS = 1 << 19 }; /* enough to link each of TD_MAX_LAYERS with every other, both ways */

typedef struct {
    int list; /* twice the middle layer, plus the direction */
    td_seed_link link;
} listed_link;

typedef struct {
    listed_link *items;
    size_t count;
} link_draft;

bool td_seeder_may_link(const td_seeder *seeder, int middle, int partner, td_direction direction)
{
    const int inner = direction == TD_OUTWARD ? middle : partner, outer = middle + partner - inner;
    const td_detector_layer *in = td_seeder_layer(seeder, inner), *out = td_seeder_layer(seeder, outer);
    const td_doublet_cuts *cuts = &seeder->cuts.doublet;
    /* The tests below reject only layers that can share no doublet. So they allow for hits that stray from
     * both layers, and for radii that are measured from a beam anywhere inside the first layer. */
    const float stray = 2 * TD_HIT_TOLERANCE, beam = 2 * seeder->least_radius;
    const float gap = fmaxf(in->z_min - out->z_max, out->z_min - in->z_max);
    /* The inner layer must reach inside the outer one, and the gap in z must be one that a doublet can span,
     * with 1% to spare. Two discs must also be within the model's limit on their distance. */
    return seeder->layers[middle].middle_r[1] > 0 && seeder->pairs[inner * seeder->layer_count + outer] &&
           in->r_min < out->r_max + stray + beam && gap < 1.01F * cuts->max_length + stray &&
           (in->is_barrel || out->is_barrel ||
            fabsf(seeder->layers[inner].depth - seeder->layers[outer].depth) <= cuts->max_disc_dz[direction]);
}

static void add_link(const td_seeder *seeder, int middle, td_direction direction, td_seed_link link,
                     link_draft *draft)
{
    if (td_seeder_may_link(seeder, middle, link.layer, direction))
        draft->items[draft->count++] = (listed_link){2 * middle + (int)direction, link};
}

/* Reads [volume_id, layer_id], and sets `*own` to that layer's index among the seeder's, or to -1 if it is
 * not used. */
static td_code read_layer(const td_seeder *seeder, const char *key, json_t *name, int *own, td_error *error)
{
    double ids[2] = {0};
    TD_TRY(
        td_setting_read(name, &(td_setting){key, TD_SETTING_DOUBLE, ids, 0, INT32_MAX, .count = 2}, error));
    const int32_t volume = (int32_t)ids[0], layer = (int32_t)ids[1];
    if (volume != ids[0] || layer != ids[1] || td_detector_find_layer(seeder->detector, volume, layer) < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: the detector has no layer %g in volume %g", key,
                       ids[1], ids[0]);
    *own = td_seeder_find_layer(seeder, volume, layer);
    return TD_OK;
}

static td_code read_zone(const td_seeder *seeder, json_t *zone, link_draft *draft, td_error *error)
{
    static const char *const sides[] = {[TD_INWARD] = "inner", [TD_OUTWARD] = "outer"};
    json_t *name = NULL, *partners[2] = {NULL};
    td_seed_link link = {.along = {-TD_NO_LIMIT, TD_NO_LIMIT}};
    const td_setting fields[] = {
        {"layer", TD_SETTING_ARRAY, &name, .required = true},
        {"along", TD_SETTING_FLOAT, link.along, -TD_NO_LIMIT, TD_NO_LIMIT, .count = 2},
        {sides[TD_INWARD], TD_SETTING_ARRAY, &partners[TD_INWARD], .required = true},
        {sides[TD_OUTWARD], TD_SETTING_ARRAY, &partners[TD_OUTWARD], .required = true},
    };
    TD_TRY(td_settings_read(zone, fields, TD_COUNT(fields), error));
    if (link.along[0] >= link.along[1])
        return td_fail(error, TD_INVALID_ARGUMENT, "'along' must be a range, from low to high");
    int middle = -1;
    TD_TRY(read_layer(seeder, "layer", name, &middle, error));
    for (int direction = TD_INWARD; direction <= TD_OUTWARD; direction++)
        for (size_t i = 0; i < json_array_size(partners[direction]); i++) {
            TD_TRY(read_layer(seeder, sides[direction], json_array_get(partners[direction], i), &link.layer,
                              error));
            if (draft->count == MAX_LINKS)
                return td_fail(error, TD_INVALID_ARGUMENT, "the zones may name at most %d partners",
                               MAX_LINKS);
            if (middle >= 0 && link.layer >= 0)
                add_link(seeder, middle, direction, link, draft);
        }
    return TD_OK;
}

static int compare_links(const void *left, const void *right)
{
    const listed_link *a = left, *b = right;
    if (a->list != b->list)
        return a->list - b->list;
    if (a->link.layer != b->link.layer)
        return a->link.layer - b->link.layer;
    return (a->link.along[0] > b->link.along[0]) - (a->link.along[0] < b->link.along[0]);
}

/* Sorts the links into the seeder's lists. Ranges that touch and have the same partner are joined, so that no
 * middle hit searches a layer twice. */
static td_code keep_links(td_seeder *seeder, link_draft *draft, td_error *error)
{
    seeder->links = td_new_array((int64_t)draft->count, sizeof *seeder->links);
    if (!seeder->links)
        return td_fail_memory(error);
    qsort(draft->items, draft->count, sizeof *draft->items, compare_links);
    const listed_link *next = draft->items, *end = next + draft->count;
    int32_t count = 0;
    for (int list = 0; list < 2 * seeder->layer_count; list++) {
        for (; next < end && next->list == list; next++) {
            td_seed_link *last = count > seeder->first_link[list] ? &seeder->links[count - 1] : NULL;
            if (last && last->layer == next->link.layer && next->link.along[0] <= last->along[1])
                last->along[1] = fmaxf(last->along[1], next->link.along[1]);
            else
                seeder->links[count++] = next->link;
        }
        seeder->first_link[list + 1] = count;
        seeder->most_links = TD_MAX(seeder->most_links, count - seeder->first_link[list]);
    }
    return TD_OK;
}

td_code td_seeder_set_up_links(td_seeder *seeder, json_t *zones, td_error *error)
{
    link_draft draft = {malloc(MAX_LINKS * sizeof *draft.items)};
    if (!draft.items)
        return td_fail_memory(error);
    for (int list = 0; !zones && list < 2 * seeder->layer_count; list++)
        for (int partner = 0; partner < seeder->layer_count; partner++)
            add_link(seeder, list / 2, list % 2, (td_seed_link){partner, {-TD_NO_LIMIT, TD_NO_LIMIT}},
                     &draft);
    td_code code = TD_OK;
    for (size_t i = 0; code == TD_OK && i < json_array_size(zones); i++)
        if (read_zone(seeder, json_array_get(zones, i), &draft, error) != TD_OK)
            code = td_error_context(error, "middle_zones: entry %zu", i);
    if (code == TD_OK)
        code = keep_links(seeder, &draft, error);
    free(draft.items);
    return code;
}

/* Marks follows[inner][outer] for the layers that are next to each other on one line from the beam. */
static void mark_successors(const td_seeder *seeder, double z0, double tau, uint8_t *follows)
{
    const td_detector *detector = seeder->detector;
    td_line_crossing met[TD_MAX_LAYERS];
    const int count = td_detector_cross(detector, z0, tau, 0, met);
    for (int i = 0, last = -1; i < count; i++) {
        const td_detector_layer *layer = &detector->layers[met[i].layer];
        const int own = td_seeder_find_layer(seeder, layer->volume_id, layer->layer_id);
        if (own >= 0 && last >= 0)
            follows[last * seeder->layer_count + own] = true;
        last = own >= 0 ? own : last;
    }
}

td_code td_seeder_set_up_successors(td_seeder *seeder, td_error *error)
{
    enum { Z0_STEPS = 6, ETA_STEPS = 300 }; /* the lines that are tried, on either side of zero */
    const int layers = seeder->layer_count;
    uint8_t *follows = td_new_array(layers * layers, sizeof *follows);
    seeder->successors = td_new_array(2 * layers * layers, sizeof *seeder->successors);
    if (!follows || !seeder->successors) {
        free(follows);
        return td_fail_memory(error);
    }
    for (int eta = -ETA_STEPS; seeder->cuts.chain.layers > 0 && eta <= ETA_STEPS; eta++) {
        const double tau = td_tau_of((seeder->max_eta + seeder->eta_margin) * (float)eta / ETA_STEPS);
        for (int z = -Z0_STEPS; z <= Z0_STEPS; z++)
            mark_successors(seeder, seeder->detector->beam_spot[2] + seeder->max_z0 * (double)z / Z0_STEPS,
                            tau, follows);
    }
    int32_t count = 0;
    for (int list = 0; list < 2 * layers; list++) {
        for (int other = 0, own = list / 2; other < layers; other++)
            if (follows[list % 2 == TD_OUTWARD ? own * layers + other : other * layers + own])
                seeder->successors[count++] = other;
        seeder->first_successor[list + 1] = count;
    }
    free(follows);
    return TD_OK;
}
