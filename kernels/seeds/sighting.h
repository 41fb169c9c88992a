/* Turns a seed into a measurement of the beam line's position: see kernels/sighting.h. */
#ifndef TD_KERNELS_SEEDS_SIGHTING_H
#define TD_KERNELS_SEEDS_SIGHTING_H

#include "kernels/seeds/search.h"

/* Chooses the seeds to measure the beam with: all of a quiet event's, and a third of a busy one's, which is
 * enough. A hash of d0 picks them, so the order of the rows does not matter. */
TD_INLINE bool td_is_in_sample(const td_seed_args *args, const td_seed *seed)
{
    enum { PLENTY = 3000 };
    const uint32_t scramble = 0x85EBCA6BU; /* a large odd factor, which carries the low bits to the top */
    const td_seed_tally *tally = &args->tallies[td_event_of_row(&args->batch, args->hits.row[seed->middle])];
    return tally[1].first_seed - tally->first_seed < PLENTY ||
           (uint32_t)td_index_at(&seed->d0, 0) * scramble < UINT32_MAX / 3;
}

/* Measures d0 from a circle through the innermost hit of the seed's chain, since that is nearest the beam. An
 * unconfirmed seed gives an infinite variance: it was kept for its small d0, so it would only repeat the line
 * that the search assumed. */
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
    /* The circle's direction at hit a, and its curvature k, positive to the left. */
    const float tx = bx / b2 - cx / c2, ty = by / b2 - cy / c2, per_length = 1 / sqrtf(tx * tx + ty * ty);
    const float cos = tx * per_length, sin = ty * per_length, k = 2 * (cy * cos - cx * sin) / c2;
    /* Its direction at the perigee, times a length that is 1 if d0 is 0. */
    const float px = cos + k * hits->y[a], py = sin - k * hits->x[a], length = sqrtf(px * px + py * py);
    const float r = hits->r[a], left = hits->y[a] * cos - hits->x[a] * sin;
    sighting.cos = px / length;
    sighting.sin = py / length;
    sighting.d0 = (2 * left + k * r * r) / (1 + length);
    sighting.z0 = hits->z[a] - r * (hits->z[b] - hits->z[a]) / sqrtf(b2);

    const float several_hits = 1.4F; /* about sqrt(2), since more than one hit's error enters */
    const float measured = several_hits * td_layer_of(args, seed->middle)->phi_error * hits->r[b] *
                           hits->r[c] / sqrtf(b2 * c2),
                scattered =
                    scattering * r * (fabsf(seed->q_over_pt) + td_layer_of(args, seed->middle)->weakness);
    sighting.variance = measured * measured + scattered * scattered;
    return sighting;
}

#endif
