/* Finds the parts of layers that give no hits. A detector is the same at every phi, so those stand out as
 * empty patches of all the events' hits, and tracks that pass through them confirm that. */
#ifndef TD_SRC_ANALYSIS_SURVEY_DEAD_REGIONS_H
#define TD_SRC_ANALYSIS_SURVEY_DEAD_REGIONS_H

#include "src/analysis/survey/tracks.h"

/* A place where a track crossed a layer and left no hit. */
typedef struct {
    int layer;
    float point[3];
    bool is_hole; /* the track has hits beyond it, and so surely got there */
} td_miss;

/* Replaces the detector's dead patches. */
td_code td_find_dead_regions(const td_surveyor *surveyor, const td_miss *misses, int64_t count,
                             td_error *error);

#endif
