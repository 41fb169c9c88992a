/* What a model found in one event, in the form in which it is scored. */
#ifndef TD_SRC_ANALYSIS_SCORING_FOUND_H
#define TD_SRC_ANALYSIS_SCORING_FOUND_H

#include "src/analysis/scoring/track_score.h"

typedef enum { TD_FOUND_SEEDS, TD_FOUND_EDGES, TD_FOUND_TRACKS, TD_FOUND_VERTICES } td_found_sort;

/* A view. It owns nothing. */
typedef struct {
    td_found_sort sort;
    int64_t count;       /* of seeds, edges or vertices */
    const int32_t *hits; /* the event's rows: three for each seed, or two for each edge */
    const float *values; /* each edge's score, or NULL; or each vertex's z, with the hardest first */
    td_track_list tracks;
} td_found;

/* Fails if seeds, edges or tracks plainly belong to another event. Most events number their hits alike, so
 * only the hits' places can show that. The two names are for the message. */
td_code td_check_found(const td_found *found, const char *found_name, const td_labelled_event *event,
                       const char *event_name, td_error *error);

#endif
