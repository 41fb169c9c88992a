/* Turns hit columns into a network's node features. */
#ifndef TD_KERNELS_GRAPHS_HIT_FEATURES_H
#define TD_KERNELS_GRAPHS_HIT_FEATURES_H

#include "kernels/graphs/hit_feature_args.h"
#include "kernels/hit_lookup.h"
#include "kernels/maths.h"

/* Finds each hit's r, phi and eta. An item is TD_MAX_ELEMENTS rows, which may span events. */
TD_INLINE void td_find_polar(const td_polar_args *args, int64_t item, void *unused)
{
    (void)unused;
    const td_hit_batch *hits = &args->hits;
    const float is_from_beam = args->viewpoint == TD_FROM_BEAM_SPOT ? 1 : 0;
    const int32_t begin = (int32_t)item * TD_MAX_ELEMENTS;
    const int32_t end = begin + TD_MAX_ELEMENTS < hits->hit_count ? begin + TD_MAX_ELEMENTS : hits->hit_count;
    for (int32_t row = begin; row < end;) {
        const td_hit_event *event = &hits->events[td_event_of_row(hits, row)];
        const int32_t stop = event[1].first_hit < end ? event[1].first_hit : end;
        for (; row < stop; row += TD_ELEMENTS) {
            const int left = stop - row;
            const td_vf x = td_load_first(hits->x + row, left) - is_from_beam * event->beam[0];
            const td_vf y = td_load_first(hits->y + row, left) - is_from_beam * event->beam[1];
            const td_vf z = td_load_first(hits->z + row, left) - is_from_beam * event->beam[2];
            const td_vf r = td_sqrt(x * x + y * y);
            td_store_first(args->r + row, r, left);
            td_store_first(args->phi + row, td_atan2(y, x), left);
            td_store_first(args->eta + row, td_eta(r, z), left);
        }
        row = stop;
    }
}

/* Copies one node's value from each column into its row of the output. */
TD_INLINE void td_gather_columns(const td_gather_args *args, int64_t node)
{
    const int64_t row = args->rows ? args->rows[node] : node;
    for (int i = 0; i < args->column_count; i++)
        args->output[node * args->column_count + i] = args->columns[i][row];
}

#endif
