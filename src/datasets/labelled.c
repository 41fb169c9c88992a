#include "src/datasets/labelled.h"

#include <math.h>
#include <stdlib.h>

void td_labelled_event_free(td_labelled_event *event)
{
    const td_hit_columns *hits = &event->hits;
    const void *arrays[] = {hits->x,
                            hits->y,
                            hits->z,
                            hits->volume_id,
                            hits->layer_id,
                            event->hit_id,
                            event->particle_id,
                            event->module_id,
                            event->true_hits,
                            event->particles};
    for (size_t i = 0; i < TD_COUNT(arrays); i++)
        free((void *)arrays[i]);
    *event = (td_labelled_event){0};
}

void td_hit_tensors(const td_hit_columns *hits, td_tensor tensors[TD_HIT_TENSORS])
{
    tensors[0] = (td_tensor){"x", TD_FP32, 1, {hits->count}, hits->x};
    tensors[1] = (td_tensor){"y", TD_FP32, 1, {hits->count}, hits->y};
    tensors[2] = (td_tensor){"z", TD_FP32, 1, {hits->count}, hits->z};
    tensors[3] = (td_tensor){"volume_id", TD_INT32, 1, {hits->count}, hits->volume_id};
    tensors[4] = (td_tensor){"layer_id", TD_INT32, 1, {hits->count}, hits->layer_id};
}

double td_vertex_radius(const td_labelled_event *event, const td_particle *particle)
{
    return hypot(particle->vertex[0] - event->beam_spot[0], particle->vertex[1] - event->beam_spot[1]);
}

bool td_is_primary(const td_labelled_event *event, const td_particle *particle)
{
    return fabs(particle->eta) < TD_PRIMARY_MAX_ETA &&
           td_vertex_radius(event, particle) < TD_PRIMARY_MAX_RADIUS;
}

bool td_is_hard_primary(const td_labelled_event *event, const td_particle *particle)
{
    return particle->pt > TD_HARD_MIN_PT && td_is_primary(event, particle);
}
