/* The share of the targets that are found, in bins of eta, of pT and of |d0|. */
#ifndef TD_SRC_ANALYSIS_SCORING_EFFICIENCY_H
#define TD_SRC_ANALYSIS_SCORING_EFFICIENCY_H

#include <math.h>

#include "src/analysis/scoring/selection.h"
#include "src/analysis/scoring/track_score.h"

typedef enum { TD_BY_ETA, TD_BY_PT, TD_BY_D0, TD_EFFICIENCY_AXES } td_efficiency_axis;
enum { TD_EFFICIENCY_BINS = 16 }; /* on each axis */

typedef struct {
    int64_t particles, found;
} td_efficiency_bin;

/* Counts that are summed over events. To start, set `selection` to the events' own, and zero the rest. */
typedef struct {
    const td_selection *selection;
    td_efficiency_bin all, bins[TD_EFFICIENCY_AXES][TD_EFFICIENCY_BINS];
} td_efficiency_counts;

/* Adds an event's targets. `match` is from td_match_tracks. */
void td_count_efficiency(td_efficiency_counts *counts, const td_labelled_event *event,
                         const td_track_match *match);

/* How many of the axes are worth drawing: d0 is only if targets may come from off the beam line. */
static inline int td_efficiency_axes(const td_efficiency_counts *counts)
{
    const td_selection *selection = counts->selection;
    return selection->radius[1] > TD_PRIMARY_MAX_RADIUS || isfinite(selection->d0[1]) ? TD_EFFICIENCY_AXES
                                                                                      : TD_BY_D0;
}

/* The bins of eta run from minus this to this. */
double td_max_binned_eta(const td_efficiency_counts *counts);

/* A bin as it is drawn. `least` and `most` bound Wilson's interval of one standard deviation about `share`.
 */
typedef struct {
    int64_t particles;
    double middle, low, high; /* of the bin */
    double share, least, most;
} td_efficiency_point;

/* Fills in a point for every bin of an axis that has particles, and returns their number. */
int td_efficiency_points(const td_efficiency_counts *counts, td_efficiency_axis axis,
                         td_efficiency_point points[TD_EFFICIENCY_BINS]);

#endif
