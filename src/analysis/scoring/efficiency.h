/* The share of primary particles that are found, in bins of eta and of pT. */
#ifndef TD_SRC_ANALYSIS_SCORING_EFFICIENCY_H
#define TD_SRC_ANALYSIS_SCORING_EFFICIENCY_H

#include "src/analysis/scoring/track_score.h"

#define TD_MAX_BINNED_ETA 4.0
enum { TD_ETA_BINS = 16, TD_PT_BINS = 16 };

typedef struct {
    int64_t particles, found;
} td_efficiency_bin;

/* Counts that are summed over events. To start, set `min_pt` and zero the rest. */
typedef struct {
    double min_pt; /* GeV: softer particles are not counted */
    td_efficiency_bin all, by_eta[TD_ETA_BINS], by_pt[TD_PT_BINS];
} td_efficiency_counts;

/* Adds an event's primaries that have hits on TD_TARGET_LAYERS layers. `match` is from td_match_tracks. */
void td_count_efficiency(td_efficiency_counts *counts, const td_labelled_event *event,
                         const td_track_match *match);

/* A bin as it is drawn. `least` and `most` bound Wilson's interval of one standard deviation about `share`.
 */
typedef struct {
    int64_t particles;
    double middle, low, high; /* of the bin */
    double share, least, most;
} td_efficiency_point;

/* Each of these two fills in a point for every bin that has particles, and returns their number. */
int td_efficiency_by_eta(const td_efficiency_counts *counts, td_efficiency_point points[TD_ETA_BINS]);
int td_efficiency_by_pt(const td_efficiency_counts *counts, td_efficiency_point points[TD_PT_BINS]);

#endif
