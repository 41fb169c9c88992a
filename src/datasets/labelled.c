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

/* docs/reference/trackctl.md promises these limits, so that scores can be compared. */
static const double primary_max_eta = 4;
static const double primary_max_r = 1; /* mm */
static const double hard_min_pt = 1;   /* GeV */

bool td_is_primary(const td_labelled_event *event, const td_particle *particle)
{
    return fabs(particle->eta) < primary_max_eta &&
           hypot(particle->vertex[0] - event->beam_spot[0], particle->vertex[1] - event->beam_spot[1]) <
               primary_max_r;
}

bool td_is_hard_primary(const td_labelled_event *event, const td_particle *particle)
{
    return particle->pt > hard_min_pt && td_is_primary(event, particle);
}
