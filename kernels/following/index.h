/* Prepares for following. It sorts every hit by event, layer and phi, and every seed by event and quality.
 * The seeder's own sorted hits will not do, since they may cover only some of the layers. */
#ifndef TD_KERNELS_FOLLOWING_INDEX_H
#define TD_KERNELS_FOLLOWING_INDEX_H

#include "kernels/fit/selection.h"
#include "kernels/following/args.h"
#include "kernels/sortable.h"

#define TD_FOLLOW_BINS_PER_RADIAN ((float)TD_FOLLOW_PHI_BINS / (2 * TD_PI))

TD_INLINE void td_bin_any_hit(const td_follow_args *args, int64_t row)
{
    const td_hit_batch *batch = &args->batch;
    const int32_t layer =
        args->geometry.layer_index[batch->volume_id[row] * args->geometry.layer_limit + batch->layer_id[row]];
    const int32_t bin =
        (int32_t)((args->phi[row] + TD_PI) * TD_FOLLOW_BINS_PER_RADIAN) & (TD_FOLLOW_PHI_BINS - 1);
    args->bins[row] = (td_event_of_row(batch, row) * args->layer_count + layer) * TD_FOLLOW_PHI_BINS + bin;
}

/* Copies a hit to its sorted place. Items beyond the last hit write the padding. */
TD_INLINE void td_place_hit(const td_follow_args *args, int64_t place)
{
    td_fit_hit hit = {0};
    if (place < args->batch.hit_count) {
        const int32_t row = args->rows[place];
        hit = td_look_up_hit(&args->batch, &args->geometry,
                             &args->batch.events[td_event_of_row(&args->batch, row)], row);
        args->places[row] = (int32_t)place;
    }
    args->hits.x[place] = hit.x;
    args->hits.y[place] = hit.y;
    args->hits.z[place] = hit.z;
    args->hits.var_r[place] = hit.var_r;
    args->hits.var_z[place] = hit.var_z;
    args->hit_layers[place] = hit.layer;
}

/* Gives a seed its sort keys. Ties in quality go by the hits' positions, so the order of the rows does not
 * matter. */
TD_INLINE void td_key_seed(const td_follow_args *args, int64_t seed)
{
    const int32_t *rows = args->found_hits + 3 * seed;
    args->sort_keys[0][seed] =
        td_sortable(args->batch.x[rows[0]] + args->batch.y[rows[1]] + args->batch.z[rows[2]]);
    args->sort_keys[1][seed] = td_sortable(args->found_quality[seed]);
    args->sort_keys[2][seed] = (uint32_t)td_event_of_row(&args->batch, rows[0]);
}

/* Sets up the seed of a given rank. Its tau is from the line through its first two hits. */
TD_INLINE void td_start_seed(const td_follow_args *args, int64_t rank)
{
    const int32_t found = args->found_order[rank], *rows = args->found_hits + (int64_t)3 * found;
    const td_hit_batch *batch = &args->batch;
    const int32_t event = td_event_of_row(batch, rows[0]);
    const float *beam = batch->events[event].beam;
    float r[2];
    for (int i = 0; i < 2; i++) {
        const float x = batch->x[rows[i]] - beam[0], y = batch->y[rows[i]] - beam[1];
        r[i] = sqrtf(x * x + y * y);
    }
    const float tau = (batch->z[rows[1]] - batch->z[rows[0]]) / (r[1] - r[0]);
    const td_followed seed = {{args->places[rows[0]], args->places[rows[1]], args->places[rows[2]]},
                              event,
                              {{-1, -1}},
                              TD_SEED_WAITING,
                              0,
                              1,
                              0,
                              0,
                              args->cuts.weighs_seeds ? -args->triplet_quality[found] : 0,
                              -INFINITY,
                              tau,
                              0};
    args->seeds[rank] = seed;
}

#endif
