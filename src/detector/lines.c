/* The geometry of a detector's layers in the r-z plane, where a stiff track is nearly a straight line. */
#include <math.h>
#include <stdlib.h>

#include "src/detector/detector.h"

enum { R, Z };

double td_layer_crossing(const td_detector_layer *layer, const double from[2], const double to[2],
                         double margin)
{
    const double ends[2][2] = {{layer->r_min, layer->r_max}, {layer->z_min, layer->z_max}};
    const int thin = layer->is_barrel ? R : Z, other = !thin;
    const double place = ((ends[thin][0] + ends[thin][1]) / 2 - from[thin]) / (to[thin] - from[thin]);
    const double along = from[other] + place * (to[other] - from[other]);
    return along >= ends[other][0] - margin && along <= ends[other][1] + margin ? place : NAN;
}

static int compare_crossings(const void *left, const void *right)
{
    const td_line_crossing *a = left, *b = right;
    return a->r != b->r ? (a->r < b->r ? -1 : 1) : a->layer - b->layer;
}

int td_detector_cross(const td_detector *detector, double z0, double tau, double margin,
                      td_line_crossing met[TD_MAX_LAYERS])
{
    int count = 0;
    for (int i = 0; i < detector->layer_count; i++) {
        const double r =
            td_layer_crossing(&detector->layers[i], (double[]){0, z0}, (double[]){1, z0 + tau}, margin);
        if (r > 0)
            met[count++] = (td_line_crossing){r, i};
    }
    qsort(met, (size_t)count, sizeof *met, compare_crossings);
    return count;
}

/* The logarithm is taken in double precision and then rounded, so that the float is the same with every C
 * library. */
float td_layer_area(const td_detector_layer *layer)
{
    const double r = (layer->r_min + layer->r_max) / 2, dz = layer->z_max - layer->z_min;
    return (float)(2 * M_PI * (layer->is_barrel ? r * dz : log(layer->r_max / fmax(layer->r_min, 1))));
}

double td_strip_tilt(const td_detector_layer *layer, double r, double phi)
{
    if (layer->strip_ring_count == 0)
        return 0;
    const td_strip_ring *ring = layer->strip_rings;
    while (ring < layer->strip_rings + layer->strip_ring_count - 1 && ring->max_r < r)
        ring++;
    return remainder(ring->phi - phi, 2 * M_PI / ring->modules);
}

float td_layer_half_thickness(const td_detector_layer *layer)
{
    const double stagger = 0.5; /* mm more, for hits just beyond the layer's extents */
    return (float)((double)(layer->is_barrel ? layer->r_max - layer->r_min : layer->z_max - layer->z_min) /
                       2 +
                   stagger);
}

int td_innermost_layer(const td_detector *detector)
{
    int nearest = 0;
    for (int i = 1; i < detector->layer_count; i++)
        nearest = detector->layers[i].r_max < detector->layers[nearest].r_max ? i : nearest;
    return nearest;
}
