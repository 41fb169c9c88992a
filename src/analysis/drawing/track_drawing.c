#include "src/analysis/drawing/track_drawing.h"

#include <math.h>

const td_track_look td_track_looks[TD_TRACK_STYLES] = {
    [TD_SOFT_STYLE] = {"pT < 1 GeV", "#A6CEE8", 0.5}, [TD_MEDIUM_STYLE] = {"1-2 GeV", "#2B8AC2", 0.5},
    [TD_HARD_STYLE] = {"pT > 2 GeV", "#E69F00", 0.7}, [TD_UNFITTED_STYLE] = {"tracks", "#2B8AC2", 0.5},
    [TD_FAKE_STYLE] = {"fake", "#C0002A", 1.2},
};

static const float *fit_of(const td_track_list *tracks, int64_t track)
{
    return tracks->params ? tracks->params + track * TD_PARAMETERS : NULL;
}

td_track_style td_style_of_track(const td_track_list *tracks, int64_t track, const td_verdict *verdicts,
                                 double min_pt)
{
    const float *fit = fit_of(tracks, track);
    const double pt = fit ? sinf(fit[TD_THETA]) / fabsf(fit[TD_Q_OVER_P]) : INFINITY;
    int known = 0;
    for (int32_t at = tracks->offsets[track]; at < tracks->offsets[track + 1]; at++)
        known += tracks->rows[at] >= 0;
    if (pt < min_pt || known < 2)
        return TD_LEFT_OUT;
    if (verdicts && verdicts[track] == TD_TRACK_FAKE)
        return TD_FAKE_STYLE;
    return !fit ? TD_UNFITTED_STYLE : pt < 1 ? TD_SOFT_STYLE : pt < 2 ? TD_MEDIUM_STYLE : TD_HARD_STYLE;
}

/* Visits the points after `from` on an arc to `to`. */
static void trace_arc(td_point from, td_point to, double curvature, td_point_visitor *visit, void *context)
{
    const double dx = to.x - from.x, dy = to.y - from.y, radians_per_piece = 0.04;
    const double turn = fmax(fmin(curvature * hypot(dx, dy), 1), -1);
    const int pieces = 1 + (int)(fabs(turn) / radians_per_piece);
    for (int piece = 1; piece <= pieces; piece++) {
        const double part = (double)piece / pieces, right = turn * part * (1 - part) / 2;
        visit(context, (td_point){from.x + part * dx + right * dy, from.y + part * dy - right * dx,
                                  from.z + part * (to.z - from.z)});
    }
}

void td_trace_track(const td_labelled_event *event, const td_track_list *tracks, int64_t track,
                    td_point_visitor *visit, void *context)
{
    const float *fit = fit_of(tracks, track), *beam = event->beam_spot;
    const double cosine = fit ? cosf(fit[TD_PHI]) : 0, sine = fit ? sinf(fit[TD_PHI]) : 0;
    const td_point perigee =
        fit ? (td_point){beam[0] - fit[TD_D0] * sine, beam[1] + fit[TD_D0] * cosine, fit[TD_Z0]}
            : (td_point){0};
    if (fit)
        visit(context, perigee);
    td_point last = perigee;
    for (int32_t at = tracks->offsets[track]; at < tracks->offsets[track + 1]; at++) {
        if (tracks->rows[at] < 0)
            continue;
        const td_point hit = td_hit_point(&event->hits, tracks->rows[at]);
        const double dx = hit.x - perigee.x, dy = hit.y - perigee.y;
        trace_arc(last, hit, 2 * (dy * cosine - dx * sine) / fmax(dx * dx + dy * dy, 1), visit, context);
        last = hit;
    }
}
