/* Places supports where a tracker usually has its tubes, cables and cooling: in the gaps between volumes.
 * Each is cut into pieces, since their material varies along them. */
#include <math.h>

#include "src/analysis/survey/stages.h"

enum { TUBE_PIECES = 12, PLATE_PIECES = 2 };

static void add_pieces(td_detector *detector, bool is_barrel, float position, const float ends[2], int pieces)
{
    const float start = 0.01F; /* radiation lengths, from which the fit goes up or down */
    for (int i = 0; i < pieces && detector->support_count < TD_MAX_LAYERS; i++) {
        const float length = (ends[1] - ends[0]) / (float)pieces, from = roundf(ends[0] + length * (float)i),
                    to = roundf(ends[0] + length * (float)(i + 1)), middle = roundf(position);
        detector->supports[detector->support_count++] =
            is_barrel ? (td_detector_layer){.is_barrel = true, .r_min = middle, middle, from, to, start}
                      : (td_detector_layer){.r_min = fmaxf(from, 1), fmaxf(to, 1), middle, middle, start};
    }
}

/* The box around the layers from `first` up to `end`. */
static td_detector_layer bounds_of(const td_detector *detector, int first, int end)
{
    td_detector_layer box = detector->layers[first];
    for (const td_detector_layer *layer = detector->layers + first; layer < detector->layers + end; layer++) {
        box.r_min = fminf(box.r_min, layer->r_min);
        box.r_max = fmaxf(box.r_max, layer->r_max);
        box.z_min = fminf(box.z_min, layer->z_min);
        box.z_max = fmaxf(box.z_max, layer->z_max);
    }
    return box;
}

/* Adds a tube just outside a volume, if no volume reaches across that radius and some lie beyond it. */
static void add_tube(td_detector *detector, const td_detector_layer *boxes, int count, int own)
{
    const float r = boxes[own].r_max;
    float next = INFINITY, ends[2] = {0, 0};
    for (int i = 0; i < count; i++) {
        if (boxes[i].r_min <= r && (boxes[i].r_max > r || (boxes[i].r_max == r && i < own)))
            return;
        if (boxes[i].r_min <= r)
            continue;
        next = fminf(next, boxes[i].r_min);
        ends[0] = fminf(ends[0], boxes[i].z_min);
        ends[1] = fmaxf(ends[1], boxes[i].z_max);
    }
    if (next < INFINITY)
        add_pieces(detector, true, (r + next) / 2, ends, TUBE_PIECES);
}

/* Adds a plate between one end of a barrel and the nearest disc beyond it. `side` is the sign of z there. */
static void add_plate(td_detector *detector, const td_detector_layer *barrel, float side)
{
    const float end = side > 0 ? barrel->z_max : -barrel->z_min;
    float next = INFINITY;
    for (const td_detector_layer *disc = detector->layers; disc < detector->layers + detector->layer_count;
         disc++) {
        const float start = side > 0 ? disc->z_min : -disc->z_max;
        if (!disc->is_barrel && start > end && disc->r_min < barrel->r_max && disc->r_max > barrel->r_min)
            next = fminf(next, start);
    }
    if (next < INFINITY)
        add_pieces(detector, false, side * (end + next) / 2, (float[]){barrel->r_min, barrel->r_max},
                   PLATE_PIECES);
}

void td_survey_add_supports(td_detector *detector)
{
    td_detector_layer boxes[TD_VOLUMES];
    int count = 0;
    for (int first = 0; first < detector->layer_count; first = td_volume_end(detector, first))
        boxes[count++] = bounds_of(detector, first, td_volume_end(detector, first));
    for (int i = 0; i < count; i++)
        add_tube(detector, boxes, count, i);
    for (int side = -1; side <= 1; side += 2)
        for (int i = 0; i < count; i++)
            if (boxes[i].is_barrel)
                add_plate(detector, &boxes[i], (float)side);
}

void td_survey_drop_supports(td_detector *detector)
{
    const float least = 0.004F; /* radiation lengths: a fifth of a usual layer */
    int kept = 0;
    for (int i = 0; i < detector->support_count; i++)
        if (detector->supports[i].material >= least)
            detector->supports[kept++] = detector->supports[i];
    detector->support_count = kept;
}
