#include "src/analysis/scoring/resolutions.h"

#include <math.h>

#include "common/array.h"
#include "src/analysis/scoring/selection.h"
#include "src/analysis/scoring/true_helix.h"

/* The layout of one track's figures in td_residuals. */
enum { RESIDUALS = 0, PULLS = TD_PARAMETERS, RELATIVE_PT = 2 * TD_PARAMETERS, FIGURES };

/* Works out one track's figures. Those that cannot be known are not finite. */
static void compare_track(const td_labelled_event *event, const td_particle *particle,
                          const td_track_list *tracks, int64_t track, double figures[FIGURES])
{
    const float line[] = {tracks->beam[0] ? *tracks->beam[0] : event->beam_spot[0],
                          tracks->beam[1] ? *tracks->beam[1] : event->beam_spot[1]};
    const td_perigee perigee = td_true_perigee(event, particle, line);
    const double tau = sinh(particle->eta),
                 q_over_pt = particle->charge ? particle->charge / particle->pt : NAN;
    const double truth[] = {perigee.d0, perigee.z0, perigee.phi, atan2(1, tau), q_over_pt / hypot(1, tau)};
    const float *fitted = tracks->params + track * TD_PARAMETERS;
    for (int i = 0; i < TD_PARAMETERS; i++) {
        const double residual =
            i == TD_PHI ? remainder(fitted[i] - truth[i], 2 * M_PI) : fitted[i] - truth[i];
        figures[RESIDUALS + i] = residual;
        figures[PULLS + i] = tracks->errors ? residual / tracks->errors[track * TD_PARAMETERS + i] : NAN;
    }
    figures[RELATIVE_PT] = fitted[TD_Q_OVER_P] / sin((double)fitted[TD_THETA]) / q_over_pt - 1;
}

td_code td_add_residuals(const td_labelled_event *event, const td_track_list *tracks,
                         const td_track_match *match, const double eta_range[2], td_residuals *residuals,
                         td_error *error)
{
    if (!tracks->params || match->score.targets == 0)
        return TD_OK;
    double *figures = reallocarray(residuals->figures, (size_t)(residuals->count + match->score.targets),
                                   FIGURES * sizeof *figures);
    if (!figures)
        return td_fail_memory(error);
    residuals->figures = figures;
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        if (match->particles[i].track >= 0 && td_is_target(event, particle, match->particles[i].layers) &&
            fabs(particle->eta) >= eta_range[0] && fabs(particle->eta) < eta_range[1])
            compare_track(event, particle, tracks, match->particles[i].track,
                          figures + FIGURES * residuals->count++);
    }
    return TD_OK;
}

static td_spread spread_of(const td_residuals *residuals, int figure, double *room)
{
    int64_t count = 0;
    for (int64_t i = 0; i < residuals->count; i++)
        if (isfinite(residuals->figures[FIGURES * i + figure]))
            room[count++] = residuals->figures[FIGURES * i + figure];
    return td_find_spread(room, count);
}

td_code td_find_resolutions(const td_residuals *residuals, td_resolutions *resolutions, td_error *error)
{
    double *room = td_new_array(residuals->count, sizeof *room);
    if (!room)
        return td_fail_memory(error);
    for (int i = 0; i < TD_PARAMETERS; i++) {
        resolutions->residuals[i] = spread_of(residuals, RESIDUALS + i, room);
        resolutions->pulls[i] = spread_of(residuals, PULLS + i, room);
    }
    resolutions->relative_pt = spread_of(residuals, RELATIVE_PT, room);
    free(room);
    return TD_OK;
}
