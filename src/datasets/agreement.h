/* Tells whether two files are of one event, by things that point the same way from the beam if they are. */
#ifndef TD_SRC_DATASETS_AGREEMENT_H
#define TD_SRC_DATASETS_AGREEMENT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t compared, disagreeing;
} td_agreement;

/* Two directions in x and y agree if they are within 45 degrees. A quarter do by chance, and more than half
 * may if they are of hits with one id in two events, since ids follow the modules. */
static inline void td_compare_bearings(td_agreement *tally, double x, double y, double other_x,
                                       double other_y)
{
    tally->compared++;
    tally->disagreeing += fabs(x * other_y - y * other_x) > x * other_x + y * other_y;
}

/* Whether more than one in `one_in` disagree. Too few cannot tell. */
static inline bool td_often_disagree(td_agreement tally, int one_in)
{
    const int64_t least = 6;
    return tally.disagreeing >= least && one_in * tally.disagreeing > tally.compared;
}

#endif
