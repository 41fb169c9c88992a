/* The path and the look of each track in a picture of an event, for whatever program draws it. */
#ifndef TD_SRC_ANALYSIS_DRAWING_TRACK_DRAWING_H
#define TD_SRC_ANALYSIS_DRAWING_TRACK_DRAWING_H

#include "src/analysis/scoring/track_score.h"

/* In the order in which they are drawn. */
typedef enum {
    TD_SOFT_STYLE,
    TD_MEDIUM_STYLE,
    TD_HARD_STYLE,
    TD_UNFITTED_STYLE,
    TD_FAKE_STYLE,
    TD_TRACK_STYLES,
    TD_LEFT_OUT
} td_track_style;

typedef struct {
    const char *title, *colour;
    double width; /* of the line */
} td_track_look;

extern const td_track_look td_track_looks[TD_TRACK_STYLES];

/* `verdicts` may be NULL. A track is left out if its fit is below `min_pt`, or it has fewer than two hits. */
td_track_style td_style_of_track(const td_track_list *tracks, int64_t track, const td_verdict *verdicts,
                                 double min_pt);

typedef struct {
    double x, y, z;
} td_point;

static inline td_point td_hit_point(const td_hit_columns *hits, int64_t row)
{
    return (td_point){hits->x[row], hits->y[row], hits->z[row]};
}

typedef void td_point_visitor(void *context, td_point point);

/* Visits the points of a smooth line through a track's hits. A fitted track starts at its perigee, and bends
 * towards each hit as the circle from there does. */
void td_trace_track(const td_labelled_event *event, const td_track_list *tracks, int64_t track,
                    td_point_visitor *visit, void *context);

#endif
