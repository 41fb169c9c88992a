#include "src/analysis/scoring/true_beam.h"

#include <math.h>
#include <string.h>

#include "common/array.h"
#include "src/analysis/statistics.h"

/* If most of the particles from near the beam line start on another line, that is where the beam was. */
static td_code follow_true_beam(td_labelled_event *event, td_error *error)
{
    const double reach = 10;         /* mm from the assumed line: the particles that are asked */
    const double widest_beam = 0.2;  /* mm from the new line: those that count as on it */
    const double least_shift = 0.05; /* mm: a few widths of a beam, within which one collision may stray */
    const int64_t least_particles = 10;
    double *x = td_new_array(2 * event->particle_count, sizeof *x);
    if (!x)
        return td_fail_memory(error);
    double *y = x + event->particle_count;
    int64_t near = 0, on_line = 0;
    for (int64_t i = 0; i < event->particle_count; i++) {
        x[near] = event->particles[i].vertex[0];
        y[near] = event->particles[i].vertex[1];
        near += hypot(x[near] - event->beam_spot[0], y[near] - event->beam_spot[1]) < reach;
    }
    const double line[] = {td_find_spread(x, near).median, td_find_spread(y, near).median};
    free(x);
    for (const td_particle *particle = event->particles; particle < event->particles + event->particle_count;
         particle++)
        on_line += hypot(particle->vertex[0] - line[0], particle->vertex[1] - line[1]) < widest_beam;
    if (on_line >= least_particles && 2 * on_line > near &&
        hypot(line[0] - event->beam_spot[0], line[1] - event->beam_spot[1]) > least_shift)
        for (int axis = 0; axis < 2; axis++)
            event->beam_spot[axis] = (float)line[axis];
    return TD_OK;
}

td_code td_settle_true_beam(const td_detector *detector, const float *given, td_labelled_event *event,
                            td_error *error)
{
    static const float origin[3];
    const float *usual = detector ? detector->beam_spot : origin;
    memcpy(event->beam_spot, given ? given : usual, sizeof event->beam_spot);
    return given || !event->particles ? TD_OK : follow_true_beam(event, error);
}
