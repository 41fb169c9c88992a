/* Finds the layers, and their shapes and extents. */
#include <math.h>
#include <stdlib.h>

#include "src/analysis/survey/stages.h"
#include "src/detector/file.h"

enum { R, Z, X, Y, AXES };

/* The bounds of one layer's hits. */
typedef struct {
    int volume_id, layer_id;
    int64_t hits;
    double ends[AXES][2]; /* least and greatest */
} box;

typedef struct {
    box boxes[TD_MAX_LAYERS];
    int count;
    int16_t places[TD_VOLUMES][TD_MAX_LAYER_ID + 1]; /* by ids: the layer's index in `boxes` plus 1, or 0 */
} box_list;

static void widen(double ends[2], double least, double greatest)
{
    ends[0] = fmin(ends[0], least);
    ends[1] = fmax(ends[1], greatest);
}

static td_code add_hits(const td_hit_columns *hits, box_list *list, td_error *error)
{
    for (int64_t row = 0; row < hits->count; row++) {
        const int volume = hits->volume_id[row], layer = hits->layer_id[row];
        if (volume < 0 || volume > TD_MAX_VOLUME_ID || layer < 0 || layer > TD_MAX_LAYER_ID)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "a hit has volume_id %d and layer_id %d, but they must be 0 to %d and 0 to %d",
                           volume, layer, TD_MAX_VOLUME_ID, TD_MAX_LAYER_ID);
        const double x = hits->x[row], y = hits->y[row], z = hits->z[row],
                     r = hypotf(hits->x[row], hits->y[row]);
        const double farthest = 5e4; /* mm: larger than any tracker */
        if (!(r < farthest && fabs(z) < farthest))
            return td_fail(error, TD_INVALID_ARGUMENT, "a hit is at r = %g, z = %g; lengths must be in mm", r,
                           z);
        int16_t *place = &list->places[volume][layer];
        if (*place == 0 && list->count == TD_MAX_LAYERS)
            return td_fail(error, TD_RESOURCE_EXHAUSTED, "a detector has at most %d layers", TD_MAX_LAYERS);
        if (*place == 0) {
            list->boxes[list->count++] = (box){volume, layer, 0, {{r, r}, {z, z}, {x, x}, {y, y}}};
            *place = (int16_t)list->count;
        }
        box *own = &list->boxes[*place - 1];
        own->hits++;
        widen(own->ends[R], r, r);
        widen(own->ends[Z], z, z);
        widen(own->ends[X], x, x);
        widen(own->ends[Y], y, y);
    }
    return TD_OK;
}

static double span(const box *layer, int axis)
{
    return layer->ends[axis][1] - layer->ends[axis][0];
}

/* The axis along which a layer's hits spread further: Z for a barrel, and R for a disc. A lone hit is taken
 * to be on a barrel if |z| is below 3 r, which is an |eta| of 1.8. */
static int longer_axis(const box *layer)
{
    if (layer->hits == 1)
        return fabs(layer->ends[Z][0]) < 3 * layer->ends[R][0] ? Z : R;
    return span(layer, Z) > span(layer, R) ? Z : R;
}

/* Whether a layer's hits can tell a barrel from a disc. A few that lie close together may differ only by the
 * stagger of their modules. */
static bool shows_its_shape(const box *layer)
{
    const double stagger = 30; /* mm */
    return layer->hits >= TD_FEW_HITS || fmax(span(layer, Z), span(layer, R)) > stagger;
}

/* Z for a barrel, and R for a disc. A layer that does not show its own shape takes that of most others in its
 * volume. */
static int long_axis(const box_list *list, const box *layer)
{
    int lead = 0; /* barrels less discs */
    for (const box *other = list->boxes; !shows_its_shape(layer) && other < list->boxes + list->count;
         other++)
        if (other->volume_id == layer->volume_id && shows_its_shape(other))
            lead += longer_axis(other) == Z ? 1 : -1;
    return lead == 0 ? longer_axis(layer) : lead > 0 ? Z : R;
}

/* Whether every layer is a plane across one axis, as in a telescope. */
static bool is_stacked_along(const box_list *list, int axis)
{
    const double flat = 0.02; /* a plane is at most this thick, as a share of its width */
    for (const box *layer = list->boxes; layer < list->boxes + list->count; layer++)
        if (!(span(layer, axis) < flat * fmax(span(layer, X), span(layer, Y))))
            return false;
    return true;
}

/* Whether discs lie about the z axis, with a hole for a beam. */
static bool are_about_a_pipe(const box_list *list, double least_r)
{
    const double narrowest_hole = 4; /* mm */
    bool surrounds = false;
    for (const box *layer = list->boxes; layer < list->boxes + list->count; layer++)
        surrounds |= layer->ends[X][0] * layer->ends[X][1] < 0 && layer->ends[Y][0] * layer->ends[Y][1] < 0;
    return surrounds && least_r > narrowest_hole;
}

static td_code check_layout(const box_list *list, td_error *error)
{
    const double narrowest_pipe = 1, shortest_detector = 10; /* mm */
    double r[2] = {INFINITY, 0}, z[2] = {INFINITY, -INFINITY};
    for (const box *layer = list->boxes; layer < list->boxes + list->count; layer++) {
        widen(r, layer->ends[R][0], layer->ends[R][1]);
        widen(z, layer->ends[Z][0], layer->ends[Z][1]);
    }
    if (list->count == 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "the events have no hits");
    if (r[0] < narrowest_pipe && fmax(r[1], z[1] - z[0]) < shortest_detector)
        return td_fail(error, TD_INVALID_ARGUMENT, "the hits reach only r = %g; lengths must be in mm", r[1]);
    if (r[0] < narrowest_pipe || is_stacked_along(list, X) || is_stacked_along(list, Y) ||
        (is_stacked_along(list, Z) && !are_about_a_pipe(list, r[0])))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s, as in a telescope; trackd needs barrels and discs about a beam that runs along z",
                       r[0] < narrowest_pipe ? "there are hits on the z axis"
                                             : "the layers are parallel planes");
    return TD_OK;
}

static bool overlap(const box *a, const box *b, int axis)
{
    return a->ends[axis][0] <= b->ends[axis][1] && a->ends[axis][1] >= b->ends[axis][0];
}

/* Widens `whole`, which began as a copy of `layer`, to reach as far as `other` along one axis. If `layer` has
 * very few hits, it also counts those of `other`. */
static void absorb(box *whole, const box *layer, const box *other, int axis)
{
    widen(whole->ends[axis], other->ends[axis][0], other->ends[axis][1]);
    whole->hits += other == layer || layer->hits >= TD_MIN_SAMPLES ? 0 : other->hits;
}

/* Whether a volume has the mirror image of a disc, at some of the same radii. */
static bool has_image_of(const box_list *list, int volume_id, const box *disc)
{
    const double slack = 15; /* mm in z */
    for (const box *image = list->boxes; image < list->boxes + list->count; image++)
        if (image->volume_id == volume_id && fabs(image->ends[Z][0] + disc->ends[Z][0]) < slack &&
            overlap(image, disc, R))
            return true;
    return false;
}

/* Guesses a layer's true extents, since a few hits stop short of its ends. A sparse layer is made as long as
 * the others of its shape in its volume, and a very sparse disc as those at the opposite z too. Each end then
 * gains three mean gaps between hits, but no more than a quarter of the length. */
static box extend(const box_list *list, const box *layer)
{
    const int axis = long_axis(list, layer);
    /* A layer with some dozens of hits shows roughly where it is. It may be a ring of its own, so it takes
     * only from layers that overlap it. */
    const bool is_very_sparse = layer->hits < TD_MIN_SAMPLES;
    box whole = *layer;
    double least_r = INFINITY;
    for (const box *other = list->boxes; other < list->boxes + list->count; other++) {
        least_r = fmin(least_r, other->ends[R][0]);
        if (layer->hits < TD_FEW_HITS && other->volume_id == layer->volume_id &&
            long_axis(list, other) == axis && (is_very_sparse || overlap(other, layer, axis)))
            absorb(&whole, layer, other, axis);
    }
    const box own = whole;
    for (const box *other = list->boxes; is_very_sparse && axis == R && other < list->boxes + list->count;
         other++)
        if (long_axis(list, other) == R && has_image_of(list, other->volume_id, &own))
            absorb(&whole, layer, other, R);
    const double gaps = span(&whole, axis) * fmin(3.0 / (double)whole.hits, 0.25);
    whole.ends[axis][0] -= gaps;
    whole.ends[axis][1] += gaps;
    whole.ends[R][0] = fmax(whole.ends[R][0], least_r);
    return whole;
}

/* The ends, rounded outwards to a tenth of a mm. */
static json_t *describe_ends(const double ends[2])
{
    return json_pack("[ff]", floor(ends[0] * 10) / 10, ceil(ends[1] * 10) / 10);
}

static td_code make_detector(const box_list *list, float tesla, td_survey *survey, td_error *error)
{
    json_t *volumes = json_array();
    int failures = 0;
    for (const box *layer = list->boxes; layer < list->boxes + list->count; layer++) {
        const box whole = extend(list, layer);
        survey->sparse_layers += layer->hits < TD_FEW_HITS;
        failures += json_array_append_new(
            volumes, json_pack("{si s[{si ss so so}]}", "volume_id", layer->volume_id, "layers", "layer_id",
                               layer->layer_id, "shape", long_axis(list, layer) == Z ? "barrel" : "disc", "r",
                               describe_ends(whole.ends[R]), "z", describe_ends(whole.ends[Z])));
    }
    json_t *file = json_pack("{si s[[if]] so}", "format", 1, "field", 0, (double)tesla, "volumes", volumes);
    const td_code code =
        file && !failures ? td_detector_parse(file, NULL, &survey->detector, error) : td_fail_memory(error);
    json_decref(file);
    return code;
}

td_code td_survey_layers(const td_survey_input *input, td_survey *survey, td_error *error)
{
    box_list *list = calloc(1, sizeof *list);
    if (!list)
        return td_fail_memory(error);
    td_code code = TD_OK;
    for (int i = 0; code == TD_OK && i < input->event_count; i++)
        code = add_hits(&input->events[i].labelled.hits, list, error);
    if (code == TD_OK)
        code = check_layout(list, error);
    if (code == TD_OK)
        code = make_detector(list, input->tesla, survey, error);
    free(list);
    return code;
}
