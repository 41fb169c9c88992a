/* Scores results against truth. docs/reference/trackctl.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_SCORE_H
#define TD_SRC_ANALYSIS_SCORING_SCORE_H

#include "src/datasets/labelled.h"

#define TD_WIDEST_PIXEL_VOLUME 350 /* mm from the axis */

typedef struct {
    int64_t count, targets;
    double efficiency, fake, duplicate;
} td_score;

static inline double td_share(int64_t part, int64_t whole)
{
    return (double)part / (double)TD_MAX(whole, 1);
}

/* Adds an event's score to a total that starts from zero. */
void td_score_add(td_score *total, const td_score *score);

/* `seeds` holds three hit rows for each of `count` seeds; one that names a row outside the event is fake.
 * The detector says which layers are pixels. If it is NULL, they are TrackML's volumes 7 to 9; or, in an
 * event that has no hit in those, the volumes within TD_WIDEST_PIXEL_VOLUME. */
td_code td_score_seeds(const td_detector *detector, const td_labelled_event *event, const int32_t *seeds,
                       int64_t count, td_score *score, td_error *error);

#endif
