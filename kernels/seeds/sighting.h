/* What a seed says of where the beam line is. */
#ifndef TD_KERNELS_SEEDS_SIGHTING_H
#define TD_KERNELS_SEEDS_SIGHTING_H

#include "kernels/seeds/search.h"

/* A third of a busy event's seeds are plenty. The last bits of d0 choose them, whatever the order of the
 * rows. */
TD_INLINE bool td_is_in_sample(const td_seed_args *args, const td_seed *seed)
{
    enum { PLENTY = 3000 };
    const td_seed_tally *tally = &args->tallies[td_event_of_row(&args->batch, args->hits.row[seed->middle])];
    return tally[1].first_seed - tally->first_seed < PLENTY ||
           (uint32_t)td_index_at(&seed->d0, 0) * 0x85EBCA6BU < UINT32_MAX / 3;
}

/* From a circle through the innermost hit of the seed's chain, which shows the beam best. A seed that no
 * fourth hit confirms was kept for its small d0, so it would only echo the line that the search assumed. */
TD_INLINE td_sighting td_sight_seed(const td_seed_args *args, const td_seed *seed)
{
    const float scattering = 2.5e-3F; /* radians at 1 GeV, in the beam pipe and a pixel layer or two */
    const td_sorted_hits *hits = &args->hits;
    const int32_t a = seed->innermost, b = a == seed->inner ? seed->middle : seed->inner, c = seed->outer;
    td_sighting sighting = {1, 0, 0, 0, INFINITY};
    if (!seed->confirmed || !td_is_in_sample(args, seed))
        return sighting;
    const float bx = hits->x[b] - hits->x[a], by = hits->y[b] - hits->y[a], b2 = bx * bx + by * by;
    const float cx = hits->x[c] - hits->x[a], cy = hits->y[c] - hits->y[a], c2 = cx * cx + cy * cy;
    /* Its direction at the first hit, and its curvature to the left. */
    const float tx = bx / b2 - cx / c2, ty = by / b2 - cy / c2, per_length = 1 / sqrtf(tx * tx + ty * ty);
    const float cos = tx * per_length, sin = ty * per_length, k = 2 * (cy * cos - cx * sin) / c2;
    /* The same at the perigee, times a length that is 1 if d0 is 0. */
    const float px = cos + k * hits->y[a], py = sin - k * hits->x[a], length = sqrtf(px * px + py * py);
    const float r = hits->r[a], left = hits->y[a] * cos - hits->x[a] * sin;
    sighting.cos = px / length;
    sighting.sin = py / length;
    sighting.d0 = (2 * left + k * r * r) / (1 + length);
    sighting.z0 = hits->z[a] - r * (hits->z[b] - hits->z[a]) / sqrtf(b2);

    const float measured = 1.4F * args->cuts.triplet.phi_error * hits->r[b] * hits->r[c] / sqrtf(b2 * c2),
                scattered =
                    scattering * r * (fabsf(seed->q_over_pt) + td_layer_of(args, seed->middle)->weakness);
    sighting.variance = measured * measured + scattered * scattered;
    return sighting;
}

#endif
