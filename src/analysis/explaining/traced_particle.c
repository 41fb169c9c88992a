#include "src/analysis/explaining/traced_particle.h"

#include <inttypes.h>
#include <math.h>

#include "common/array.h"

static double distance_from_vertex(const td_traced_particle *particle, int32_t row)
{
    const td_hit_columns *hits = &particle->event->hits;
    const double *vertex = particle->truth->vertex;
    return hypot(hypot(hits->x[row] - vertex[0], hits->y[row] - vertex[1]), hits->z[row] - vertex[2]);
}

static int compare_rows(const void *left, const void *right, void *particle)
{
    const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    const double to_a = distance_from_vertex(particle, a), to_b = distance_from_vertex(particle, b);
    return to_a != to_b ? (to_a < to_b ? -1 : 1) : a - b;
}

td_code td_trace_particle(const td_labelled_event *event, uint64_t id, td_traced_particle *particle,
                          td_error *error)
{
    *particle = (td_traced_particle){event};
    for (int64_t i = 0; id != 0 && i < event->particle_count; i++)
        if (event->particles[i].id == id)
            particle->truth = &event->particles[i];
    if (!particle->truth)
        return td_fail(error, TD_NOT_FOUND, "the event has no particle %" PRIu64, id);
    particle->perigee = td_true_perigee(event, particle->truth, event->beam_spot);
    particle->perigee.z0 -= event->beam_spot[2];
    particle->rows = td_new_array(event->hits.count, sizeof *particle->rows);
    if (!particle->rows)
        return td_fail_memory(error);
    for (int32_t row = 0; row < event->hits.count; row++)
        if (event->particle_id[row] == id)
            particle->rows[particle->hit_count++] = row;
    qsort_r(particle->rows, (size_t)particle->hit_count, sizeof *particle->rows, compare_rows, particle);
    return TD_OK;
}
