/* Scores seeds against an event's truth, and has the figures that seeds and tracks share. A "target" is a
 * particle that ought to be found. docs/reference/trackctl.md defines the figures. */
#ifndef TD_SRC_ANALYSIS_SCORING_SCORE_H
#define TD_SRC_ANALYSIS_SCORING_SCORE_H

#include "src/datasets/labelled.h"

/* Where nothing else says what sensors a volume has, it is taken to have pixels if all of its hits are within
 * this radius, in mm. The pixels of the shipped detectors are. */
#define TD_WIDEST_PIXEL_VOLUME 350

typedef struct {
    int64_t count; /* seeds or tracks */
    int64_t targets;
    double efficiency; /* the share of the targets that were found */
    double fake;       /* the share of `count` that belong to no particle */
    double duplicate;  /* the share of `count` that repeat a particle */
} td_score;

/* `part` over `whole`, or 0 if both are 0. */
static inline double td_share(int64_t part, int64_t whole)
{
    return (double)part / (double)TD_MAX(whole, 1);
}

/* Adds an event's score to a total, which starts zeroed. The total's shares are those of the pooled
 * counts. */
void td_score_add(td_score *total, const td_score *score);

/* Scores `count` seeds, each three rows of the event's hits. A repeated seed counts once, and one with a row
 * outside the event is fake. Only pixel hits can make a true seed, and `detector` says which those are. If it
 * is NULL, they are those of TrackML's volumes 7 to 9; or, in an event with no hit there, of the volumes
 * within TD_WIDEST_PIXEL_VOLUME. */
td_code td_score_seeds(const td_detector *detector, const td_labelled_event *event, const int32_t *seeds,
                       int64_t count, td_score *score, td_error *error);

#endif
