/* Finds a track's road, which is the set of layers that it may cross, and which of those it meets next.
 *
 * The road is laid once for each pass, so that a step need not try every layer of the detector. Each element
 * of a vector has one track. */
#ifndef TD_KERNELS_FOLLOWING_ROAD_H
#define TD_KERNELS_FOLLOWING_ROAD_H

#include "kernels/fit/fit.h"
#include "kernels/following/args.h"

/* A track must take its given hits: its seed's three and, at index TD_INNERMOST, the innermost that it has
 * found. */
enum { TD_GIVEN_HITS = 4, TD_INNERMOST = 3 };

typedef struct {
    td_vf hits[TD_GIVEN_HITS], layers[TD_GIVEN_HITS]; /* hits are indices, as bits */
} td_given_hits;

/* The layers that any of a vector's tracks may cross. */
typedef struct {
    float *marks;  /* [count][TD_ELEMENTS]: what each layer is to each track */
    float *layers; /* [count]: their numbers, as bits */
    int count;
} td_road;

/* A road's marks. */
#define TD_OFF_ROAD 0.0F
#define TD_ON_ROAD 1.0F
#define TD_HAS_GIVEN_HIT 2.0F

/* Whether a == b. */
TD_INLINE td_mask td_same(td_vf a, td_vf b)
{
    return td_between(a, b, a);
}

TD_INLINE td_mask td_is_set(td_vf flag)
{
    return td_less(td_splat(0), flag);
}

TD_INLINE td_vf td_radius(td_vf x, td_vf y)
{
    return td_sqrt(x * x + y * y);
}

/* A track's curvature in the field where it is, in 1/mm, positive to the left. */
TD_INLINE td_vf td_curvature_at(const td_fit_geometry *geometry, const td_track_state *track)
{
    return -(float)TD_GEV_PER_TESLA_MM * td_sqrt(1.0F + track->tau * track->tau) * track->q_over_p *
           td_field_at_rz(geometry, td_radius(track->x, track->y), track->z);
}

/* Marks the layers that each track may cross. It rejects a layer that the track misses by more than
 * road_width plus a tenth of the distance. That margin is wide because the track is taken for a helix from
 * the beam line. It also rejects layers with no hits in the event. A layer with a given hit is always on the
 * road. */
TD_INLINE void td_lay_road(const td_follow_args *args, const td_track_state *track, td_vi first_bin,
                           const td_given_hits *given, td_road *road)
{
    const float widening = 0.1F; /* mm of road for each mm travelled */
    const td_vf k = td_curvature_at(&args->geometry, track), k2 = k * k * (1.0F / 24),
                r = td_radius(track->x, track->y);
    const td_vf z0 = track->z - track->tau * r * (1.0F + k2 * r * r), per_tau = 1.0F / track->tau;
    td_sync_elements(); /* every element has finished with the last road */
    road->count = 0;
    for (int32_t layer = 0; layer < args->layer_count; layer++) {
        const td_fit_surface *surface = &args->geometry.surfaces[layer];
        const td_vf along =
            surface->is_barrel ? td_splat(surface->position) : (surface->position - z0) * per_tau;
        /* An arc is longer than its chord by about k^2 chord^2 / 24 of it. That fails for a track that curls
         * up, so it is capped. */
        const float most_bend = 0.3F;
        const td_vf bend = td_min(k2 * along * along, td_splat(most_bend));
        const td_vf across =
            surface->is_barrel ? z0 + track->tau * along * (1.0F + bend) : along * (1.0F - bend);
        const td_vf width =
            args->cuts.road_width + widening * td_abs(surface->is_barrel ? across - z0 : across);
        td_mask crossed =
            td_is_set(along) & td_between(surface->ends[0] - width, across, surface->ends[1] + width);
        if (td_mask_bits(crossed)) {
            const td_vi bin = first_bin + layer * TD_FOLLOW_PHI_BINS;
            crossed = crossed &
                      td_is_set(td_to_float(td_gather_ints(args->hits.bin_offsets + TD_FOLLOW_PHI_BINS, bin) -
                                            td_gather_ints(args->hits.bin_offsets, bin)));
        }
        td_vf mark = td_select(crossed, td_splat(TD_ON_ROAD), td_splat(TD_OFF_ROAD));
        TD_UNROLL
        for (int i = 0; i < TD_GIVEN_HITS; i++)
            mark = td_select(td_same(given->layers[i], td_splat((float)layer)), td_splat(TD_HAS_GIVEN_HIT),
                             mark);
        td_store(road->marks + (int64_t)road->count * TD_ELEMENTS, mark);
        if (td_is_leader())
            road->layers[road->count] = td_own(td_splat_index(layer));
        road->count += td_mask_bits(td_is_set(mark)) != 0;
    }
    td_sync_elements();
}

/* Where a track meets its next layer. */
typedef struct {
    td_vf layer; /* negative if there is none */
    td_points point;
    td_vf distance; /* as the u of td_point_ahead; infinite if there is none */
    td_vf way;      /* 1, or -1 where a track that has curled round heads back towards the beam */
} td_crossing;

/* What the distances to all layers have in common. */
typedef struct {
    td_vf k, r2, per_tau; /* the curvature, the squared radius and 1 / tau */
    td_vf radial;         /* the radius times the cosine of the track's angle to it */
    td_vf opening;        /* the squared radius grows as 2 radial u + opening u^2, for small u */
} td_course;

TD_INLINE td_course td_course_of(const td_fit_geometry *geometry, const td_track_state *track)
{
    const td_vf k = td_curvature_at(geometry, track);
    const td_course course = {k, track->x * track->x + track->y * track->y, 1.0F / track->tau,
                              track->x * track->cos + track->y * track->sin,
                              1.0F + k * (track->y * track->cos - track->x * track->sin)};
    return course;
}

/* These three give the u of td_point_ahead at which a track meets a barrel heading outward, a barrel heading
 * inward, and a disc. It is a NaN if the track does not reach that radius. */
TD_INLINE td_vf td_barrel_distance(const td_course *c, float radius)
{
    const td_vf rise = radius * radius - c->r2;
    return rise /
           (c->radial + td_sqrt(c->radial * c->radial + (c->opening - 0.25F * c->k * c->k * rise) * rise));
}

TD_INLINE td_vf td_barrel_return(const td_course *c, float radius)
{
    const td_vf rise = radius * radius - c->r2, opening = c->opening - 0.25F * c->k * c->k * rise;
    const td_vf root = td_sqrt(c->radial * c->radial + opening * rise);
    /* Two forms of one root, each of which cancels where the other does not. */
    return td_select(td_is_set(c->radial), -(c->radial + root) / opening, rise / (c->radial - root));
}

TD_INLINE td_vf td_disc_distance(const td_course *c, const td_track_state *track, float z)
{
    const td_vf length = (z - track->z) * c->per_tau, turn2 = c->k * c->k * length * length;
    /* A Pade approximant of the tangent, kept positive past its pole near half a turn. */
    const float least_divisor = 1e-3F;
    return length * (60.0F - td_min(turn2, td_splat(10))) /
           td_max(60.0F - 6.0F * turn2, td_splat(least_divisor));
}

/* The point that a track of curvature k reaches after `u` = 2 tan(turn / 2) / k. A circle is a rational
 * function of u, and for a small turn u is the path length in x-y. */
TD_INLINE td_points td_point_ahead(const td_track_state *track, td_vf k, td_vf u)
{
    const td_vf w2 = 0.25F * k * k * u * u, ahead = u / (1.0F + w2), left = 0.5F * k * u * ahead;
    /* The path length, by a Pade approximant of the arc tangent. */
    const td_vf length = u * (15.0F + 4.0F * w2) / (15.0F + 9.0F * w2);
    const td_points point = {track->x + ahead * track->cos - left * track->sin,
                             track->y + ahead * track->sin + left * track->cos,
                             track->z + track->tau * length};
    return point;
}

/* Finds the nearest layer of the road that each track meets: outward if `sign` is 1, and inward if it is -1.
 * A layer with a given hit counts even if the track seems to miss it. It first takes `last_layer` off the
 * road, and the layers that the track has left behind. */
TD_INLINE td_crossing td_next_crossing(const td_follow_args *args, const td_track_state *track, float sign,
                                       td_vf last_layer, const td_road *road)
{
    /* A layer between these distances behind the track, in mm, is dropped. A nearer one may be ahead again
     * once a hit has corrected the track, and a turning track may yet come round to a farther one. */
    const float behind = 20, far_behind = 1000;
    const float longest = 3; /* the most for u times curvature, which is a turn of two radians */
    const td_course course = td_course_of(&args->geometry, track);
    const td_vf k = course.k, per_tau = course.per_tau;
    td_vf nearest = td_splat(INFINITY), chosen = td_splat(-1);
    for (int64_t i = 0; i < road->count; i++) {
        td_vf mark = td_load(road->marks + i * TD_ELEMENTS);
        if (!td_mask_bits(td_is_set(mark)))
            continue;
        const int32_t layer = td_index_at(road->layers, i);
        const td_fit_surface *surface = &args->geometry.surfaces[layer];
        const td_vf u = surface->is_barrel ? td_barrel_distance(&course, surface->position)
                                           : td_disc_distance(&course, track, surface->position);
        const td_mask is_behind = td_between(td_splat(-far_behind), sign * u, td_splat(-behind)) &
                                  td_same(mark, td_splat(TD_ON_ROAD));
        mark =
            td_select(td_same(last_layer, td_splat((float)layer)) | is_behind, td_splat(TD_OFF_ROAD), mark);
        td_store(road->marks + i * TD_ELEMENTS, mark);
        if (!td_mask_bits(td_is_set(mark) & td_less(sign * u, nearest)))
            continue;
        const td_points point = td_point_ahead(track, k, u);
        const td_vf across = surface->is_barrel ? point.z : td_radius(point.x, point.y);
        const td_vf margin =
            args->layers[layer].half_thickness * td_abs(surface->is_barrel ? track->tau : per_tau) +
            args->cuts.edge;
        const td_mask meets = td_is_set(mark) & td_is_set(sign * u) &
                              td_less(td_abs(k * u), td_splat(longest)) &
                              td_between(surface->ends[0] - margin, across, surface->ends[1] + margin);
        const td_mask is_nearest = (meets | td_less(td_splat(TD_ON_ROAD), mark)) & td_less(sign * u, nearest);
        nearest = td_select(is_nearest, sign * u, nearest);
        chosen = td_select(is_nearest, td_splat((float)layer), chosen);
    }
    const td_crossing crossing = {
        chosen,
        td_point_ahead(track, k, td_select(td_less(chosen, td_splat(0)), td_splat(0), sign * nearest)),
        nearest, td_splat(1)};
    return crossing;
}

#endif
