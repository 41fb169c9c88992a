/* Measures where along z the collisions are, from where the tracks start. */
#include <math.h>

#include "common/array.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/stages.h"

/* The effective number of collisions among tracks that start at these z, which are sorted. A collision with
 * few tracks counts for less than one. */
static double count_collisions(const double *z, int64_t count)
{
    const double reach = 0.5; /* mm: tracks that start this near each other are taken for one collision's */
    double pairs = 0;
    for (int64_t own = 0, first = 0; own < count; own++) {
        while (z[first] < z[own] - reach)
            first++;
        pairs += (double)(2 * (own - first) + 1);
    }
    return (double)count * (double)count / pairs;
}

td_code td_survey_beam_length(td_surveyor *surveyor, td_error *error)
{
    const double steepest = 3;           /* in |cot(theta)|: a found track beyond it gives z too roughly */
    const double enough_collisions = 20; /* fewer do not show where along the beam the next will be */
    double *z = td_new_array(surveyor->track_count, sizeof *z);
    if (!z)
        return td_fail_memory(error);
    int64_t count = 0;
    for (const td_survey_track *track = surveyor->tracks; track < surveyor->tracks + surveyor->track_count;
         track++)
        if (isfinite(track->misfit) && fabs(track->start[TD_START_TAU]) < steepest)
            z[count++] = track->start[TD_START_Z];
    const td_spread spread = td_find_spread(z, count);
    td_detector *detector = surveyor->detector;
    if (count >= TD_MIN_SAMPLES && count_collisions(z, count) >= enough_collisions) {
        detector->beam_spot[2] = (float)spread.median;
        detector->beam_size[2] = (float)spread.width;
    } else
        detector->beam_size[2] = fmaxf(detector->beam_size[2], (float)fabs(spread.median));
    free(z);
    return TD_OK;
}
