/* Notices when two files that should describe one event do not. Things that belong together, such as a
 * particle and its first hit, lie in nearly the same direction from the beam. In mismatched files many do
 * not. */
#ifndef TD_SRC_DATASETS_AGREEMENT_H
#define TD_SRC_DATASETS_AGREEMENT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A tally of comparisons. Start with it zeroed. */
typedef struct {
    int64_t compared, disagreeing;
} td_agreement;

/* Compares two directions in x and y, which agree if they are within 45 degrees. A quarter agree by chance.
 * More than half may if they are those of hits with the same id in two events, since ids follow the order of
 * the modules. */
static inline void td_compare_bearings(td_agreement *tally, double x, double y, double other_x,
                                       double other_y)
{
    tally->compared++;
    tally->disagreeing += fabs(x * other_y - y * other_x) > x * other_x + y * other_y;
}

/* Whether more than one comparison in `one_in` disagreed. A handful never counts, since a small event may
 * have that many by chance. */
static inline bool td_often_disagree(td_agreement tally, int one_in)
{
    const int64_t least = 6;
    return tally.disagreeing >= least && one_in * tally.disagreeing > tally.compared;
}

#endif
