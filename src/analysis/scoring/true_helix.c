#include "src/analysis/scoring/true_helix.h"

#include <math.h>

#include "common/array.h"
#include "common/ids.h"
#include "kernels/constants.h"
#include "src/analysis/statistics.h"
#include "src/detector/helix.h"

/* The field in which a particle's circle passes through a hit; NaN if that hit says little. */
static double field_to_hit(const td_particle *particle, double x, double y)
{
    /* mm: the bend to a nearer hit is mostly error, and farther out the field may be weaker. */
    const double nearest = 50, farthest = 250;
    const double least_pt = 0.5; /* GeV: a softer particle scatters, and loses energy */
    const double dx = x - particle->vertex[0], dy = y - particle->vertex[1], chord2 = dx * dx + dy * dy;
    if (particle->charge == 0 || particle->pt < least_pt || chord2 < nearest * nearest ||
        chord2 > farthest * farthest)
        return NAN;
    const double curvature = 2 * (dy * cos(particle->phi) - dx * sin(particle->phi)) / chord2;
    return -curvature * particle->pt / (TD_GEV_PER_TESLA_MM * particle->charge);
}

td_code td_settle_true_field(td_labelled_event *event, td_error *error)
{
    event->true_field = 0;
    if (!event->particles)
        return TD_OK;
    uint64_t *ids = td_new_array(event->particle_count, sizeof *ids);
    double *fields = td_new_array(event->hits.count, sizeof *fields);
    for (int64_t i = 0; ids && i < event->particle_count; i++)
        ids[i] = event->particles[i].id;
    td_id_index index = {0};
    const td_code code =
        ids && fields ? td_id_index_build(ids, event->particle_count, &index, error) : td_fail_memory(error);
    int64_t count = 0;
    for (int64_t hit = 0; code == TD_OK && hit < event->hits.count; hit++) {
        const int32_t own = td_id_index_find(&index, event->particle_id[hit]);
        fields[count] =
            own < 0 ? NAN : field_to_hit(&event->particles[own], event->hits.x[hit], event->hits.y[hit]);
        count += isfinite(fields[count]);
    }
    if (code == TD_OK)
        event->true_field = (float)td_find_spread(fields, count).median;
    free(index.slots);
    free(fields);
    free(ids);
    return code;
}

td_perigee td_true_perigee(const td_labelled_event *event, const td_particle *particle, const float line[2])
{
    const double k = td_helix_curvature(particle->charge / particle->pt, event->true_field);
    const td_helix start = {particle->vertex[0] - line[0], particle->vertex[1] - line[1],
                            particle->vertex[2],           particle->phi,
                            sinh(particle->eta),           k};
    const td_helix_offset offset = td_helix_offset_of(&start);
    const td_helix nearest = td_helix_advance(start, -atan2(k * offset.along, 1 + k * offset.across) / k);
    return (td_perigee){td_helix_offset_of(&nearest).across, nearest.z, nearest.phi};
}
