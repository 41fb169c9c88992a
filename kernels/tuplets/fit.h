/* Fits and weighs n-tuplets, one in each element of a vector.
 *
 * A helix through three of the hits is the pre-fit. Two broken lines (broken_line.h), in s-z and in x-y, then
 * correct it. The weight is the log of the odds that the hits are one particle's, against their lining up by
 * chance. */
#ifndef TD_KERNELS_TUPLETS_FIT_H
#define TD_KERNELS_TUPLETS_FIT_H

#include "kernels/tuplets/broken_line.h"
#include "kernels/tuplets/doublets.h"

enum { TD_IN_SZ, TD_IN_XY, TD_PLANES };

/* A vector of n-tuplets, with the helix that each is fitted about. */
typedef struct {
    const int32_t *hits;             /* the first element's */
    td_vi starts;                    /* where each element's hits start in `hits` */
    td_vf length;                    /* the number of hits */
    td_track_state track;            /* the pre-fit, at the innermost hit */
    td_vf field, curvature, secant2; /* tesla at the middle hit; 1/mm; 1 + tau^2 */
    td_vf scattering; /* the variance in phi that a unit of td_scattering_power squared gives */
} td_prefit;

/* A hit, as the pre-fit passes it. */
typedef struct {
    td_points point;
    td_vi layer;
    td_vf s, field_share;    /* mm from the innermost hit; the field here over the pre-fit's */
    td_vf power2;            /* td_scattering_power squared, of the material that is counted here */
    td_vf crowding, density; /* the layer's hits for each unit of eta and phi; and for each mm^2 */
    td_line_node nodes[TD_PLANES];
} td_passage;

/* The hit at a place in each n-tuplet, counted from the outside. Places past the innermost hit repeat it. */
TD_INLINE td_vi td_tuplet_hit(const td_prefit *fit, td_vf place)
{
    return td_gather_ints(fit->hits, fit->starts + td_truncate(td_min(place, fit->length - 1.0F)));
}

TD_INLINE td_points td_hit_points(const td_tuplet_args *args, td_vi hit)
{
    const td_points points = {TD_GATHER(args->hits, x, hit), TD_GATHER(args->hits, y, hit),
                              TD_GATHER(args->hits, z, hit)};
    return points;
}

/* In tesla. The fit divides by the field, so this stands in for none. */
#define TD_FAINT_FIELD 1e-4F

TD_INLINE td_vf td_tuplet_field(const td_tuplet_args *args, td_vf r, td_vf z)
{
    const td_vf tesla = td_field_at_rz(&args->geometry, r, z), faint = td_splat(TD_FAINT_FIELD);
    return td_select(td_less(td_abs(tesla), faint), faint, tesla);
}

/* Finds the helix through the inner, middle and outer hits, and how much that track scatters. */
TD_INLINE void td_prefit_tuplets(const td_tuplet_args *args, td_prefit *fit)
{
    const td_vi middle_hit = td_tuplet_hit(fit, 0.5F * (fit->length - 1.0F));
    const td_points inner = td_hit_points(args, td_tuplet_hit(fit, fit->length)),
                    middle = td_hit_points(args, middle_hit),
                    outer = td_hit_points(args, td_tuplet_hit(fit, td_splat(0)));
    fit->field = td_tuplet_field(args, td_radius_of(middle), middle.z);
    fit->track = td_track_through(inner, middle, outer, fit->field);
    fit->track.q_over_p *= 1 - args->geometry.weakness;
    fit->secant2 = 1.0F + fit->track.tau * fit->track.tau;
    const td_vf bending = (float)TD_GEV_PER_TESLA_MM * fit->field * td_sqrt(fit->secant2),
                q = fit->track.q_over_p;
    fit->curvature = -bending * q;
    /* The scattering goes by the mean square of q/p, since a short track may look straight by chance. */
    const float sagitta_factor = 10.0F;
    const td_vf dx = outer.x - inner.x, dy = outer.y - inner.y,
                per_sagitta = sagitta_factor / ((dx * dx + dy * dy) * bending);
    const td_vf error2 =
        td_min(per_sagitta * per_sagitta * TD_GATHER(args->hits, var_phi, middle_hit), 1.0F / fit->secant2);
    const float stiffest = 0.02F; /* the least 1 / pT; keeps the kinks' weights within a float's precision */
    const td_vf softness =
        td_softness(&args->geometry, q * q + error2 + stiffest * stiffest / fit->secant2, fit->track.tau);
    fit->scattering = softness * softness * fit->secant2;
}

TD_INLINE td_vf td_power_squared(td_vf path)
{
    const td_vf power = td_scattering_power(path);
    return power * power;
}

/* Measures the hit at `place` against the pre-fit, in both planes. */
TD_INLINE td_passage td_pass_hit(const td_tuplet_args *args, const td_prefit *fit, int place)
{
    const td_vf zero = td_splat(0);
    const td_vi hit = td_tuplet_hit(fit, td_splat((float)place));
    td_passage at;
    at.point = td_hit_points(args, hit);
    at.layer = td_truncate(TD_GATHER(args->hits, layer, hit));
    td_track_state track = fit->track;
    const td_field_span field = {fit->field, zero, zero};
    at.s = td_track_move(&track, at.point.x, at.point.y, field).length;
    const td_vf r = td_radius_of(at.point);
    at.field_share = td_tuplet_field(args, r, at.point.z) / fit->field;
    const td_vf slant = td_slant(&track, at.point, td_less(zero, TD_GATHER(args->hits, is_barrel, hit)));
    at.power2 = td_power_squared(TD_GATHER(args->hits, material, hit) *
                                 td_min(slant, TD_GATHER(args->hits, max_slant, hit)));
    at.crowding = td_gather(args->crowding, hit);
    at.density = at.crowding / (r * r * td_sqrt(fit->secant2));

    const td_vf radial = (at.point.x * track.cos + at.point.y * track.sin) / r, cos2 = radial * radial;
    const td_vf var_phi = TD_GATHER(args->hits, var_phi, hit), var_r = TD_GATHER(args->hits, var_r, hit);
    const td_vf along = var_r * cos2 + var_phi * (1.0F - cos2);
    const td_line_node in_sz = {at.point.z - track.z,
                                1.0F / (TD_GATHER(args->hits, var_z, hit) + track.tau * track.tau * along),
                                zero, zero, zero};
    const td_line_node in_xy = {td_track_left_of(&track, at.point.x, at.point.y),
                                1.0F / (var_phi + var_r - along), zero, zero, zero};
    at.nodes[TD_IN_SZ] = in_sz;
    at.nodes[TD_IN_XY] = in_xy;
    return at;
}

/* Shares the material between two hits out between them, since a broken line has kinks only at hits. */
TD_INLINE void td_share_gap(const td_tuplet_args *args, const td_prefit *fit, td_passage *inner,
                            td_passage *outer)
{
    const td_gap gap = td_find_gap(&args->geometry, inner->point, outer->point, inner->layer, outer->layer,
                                   (outer->s - inner->s) * td_sqrt(fit->secant2));
    const td_vf power2 = td_power_squared(gap.path);
    outer->power2 += power2 * gap.place;
    inner->power2 += power2 * (1.0F - gap.place);
}

/* The two fits, at the innermost hit. `log_odds` is the log of their likelihood, without its chi2, over that
 * of chance hits. */
typedef struct {
    td_line_result planes[TD_PLANES];
    td_vf log_odds;
} td_tuplet_fit;

/* Fits both planes, from the outermost hit inwards. */
TD_INLINE td_tuplet_fit td_fit_lines(const td_tuplet_args *args, const td_prefit *fit)
{
    td_passage outer = td_pass_hit(args, fit, 0), middle = td_pass_hit(args, fit, 1);
    td_share_gap(args, fit, &middle, &outer);
    td_vf stretch = outer.s - middle.s, field_share = middle.field_share;
    td_broken_line lines[TD_PLANES];
    td_vf scale = 1.0F / (stretch * stretch * outer.density * middle.density);
    scale *= scale;
    /* A line in s-z has no use for its curvature, so any prior will do. In a weak field, the prior in x-y
     * keeps the curvature within what that field could cause. */
    const td_vf most_curvature = TD_UNKNOWN_Q_OVER_P * (float)TD_GEV_PER_TESLA_MM * fit->field;
    td_line_start(&lines[TD_IN_SZ], td_splat(0), td_splat(1));
    td_line_start(&lines[TD_IN_XY], -fit->curvature,
                  args->geometry.weakness / (most_curvature * most_curvature * fit->secant2));
    TD_UNROLL
    for (int plane = 0; plane < TD_PLANES; plane++) {
        td_line_measure(&lines[plane], TD_LINE_OUTER, &outer.nodes[plane]);
        td_line_measure(&lines[plane], TD_LINE_MIDDLE, &middle.nodes[plane]);
        scale *= outer.nodes[plane].weight * middle.nodes[plane].weight;
    }
    td_vf log_scale = td_log(scale);
    for (int place = 2; td_mask_bits(td_less(td_splat((float)place), fit->length)); place++) {
        const td_mask active = td_less(td_splat((float)place), fit->length);
        td_passage inner = td_pass_hit(args, fit, place);
        td_share_gap(args, fit, &inner, &middle);
        const td_vf next = middle.s - inner.s, per_length[2] = {1.0F / stretch, 1.0F / next},
                    around = 0.5F * (stretch + next);
        const float least = 1e-10F; /* radians^2; keeps the weight finite in a layer with no material */
        const td_vf kink_weight = 1.0F / (middle.power2 * fit->scattering + least);
        inner.nodes[TD_IN_SZ].kink_weight = kink_weight / fit->secant2;
        inner.nodes[TD_IN_XY].kink_weight = kink_weight;
        inner.nodes[TD_IN_XY].by_curvature = around * middle.field_share;
        inner.nodes[TD_IN_XY].turn = around * (middle.field_share - 1.0F) * fit->curvature;
        scale = 1.0F / (4 * TD_PI * TD_PI * inner.density * inner.density);
        TD_UNROLL
        for (int plane = 0; plane < TD_PLANES; plane++)
            scale *= td_line_extend(&lines[plane], &inner.nodes[plane], per_length, active);
        log_scale += td_select(active, td_log(scale), td_splat(0));
        stretch = td_select(active, next, stretch);
        field_share = td_select(active, inner.field_share, field_share);
        middle = inner;
    }
    td_tuplet_fit result;
    result.planes[TD_IN_SZ] = td_line_solve(&lines[TD_IN_SZ], 1.0F / stretch, td_splat(0));
    result.planes[TD_IN_XY] = td_line_solve(&lines[TD_IN_XY], 1.0F / stretch, 0.5F * stretch * field_share);
    result.planes[TD_IN_XY].best.slope -= 0.5F * stretch * (field_share - 1.0F) * fit->curvature;
    result.log_odds = 0.5F * (log_scale - td_log(result.planes[TD_IN_SZ].determinant) -
                              td_log(result.planes[TD_IN_XY].determinant * (1 / (2 * TD_PI))));
    return result;
}

/* Adds an independent error to the upper triangle of the covariance. */
TD_INLINE void td_add_error(td_vf *covariance, const td_vf error[TD_PARAMETERS])
{
    TD_UNROLL
    for (int a = 0; a < TD_PARAMETERS; a++) {
        TD_UNROLL
        for (int b = a; b < TD_PARAMETERS; b++)
            covariance[TD_VARIANCE_AT(a) + b - a] += error[a] * error[b];
    }
}

/* The derivatives that turn a td_line_shift into a change of the perigee parameters. */
typedef struct {
    td_vf field_share, theta_by_tau, q_by_tau, q_by_curvature;
} td_perigee_slopes;

/* Adds to the covariance an error in one plane, which arises `distance` mm from the perigee. */
TD_INLINE void td_carry_error(const td_perigee_slopes *slopes, int plane, td_line_shift shift, td_vf distance,
                              td_vf *covariance)
{
    const td_vf zero = td_splat(0), turn = shift.curvature * slopes->field_share * distance;
    const td_vf offset = shift.offset - (shift.slope - 0.5F * turn) * distance;
    const td_vf in_sz[] = {zero, shift.offset - shift.slope * distance, zero,
                           shift.slope * slopes->theta_by_tau, shift.slope * slopes->q_by_tau};
    const td_vf in_xy[] = {offset, zero, shift.slope - turn, zero, shift.curvature * slopes->q_by_curvature};
    td_add_error(covariance, plane == TD_IN_SZ ? in_sz : in_xy);
}

/* Corrects the pre-fit by the two fits, and moves it to the beam line. Writes the parameters to `result`, and
 * their covariance, which includes the scattering in the innermost layer and the beam pipe. */
TD_INLINE void td_reach_perigee(const td_tuplet_args *args, const td_prefit *fit, const td_tuplet_fit *lines,
                                const td_passage *first, td_points beam, td_vf result[TD_TUPLET_FIELDS])
{
    const td_vf zero = td_splat(0);
    const td_line_shift in_sz = lines->planes[TD_IN_SZ].best, in_xy = lines->planes[TD_IN_XY].best;
    const td_vf deviation[TD_DEVIATIONS] = {in_sz.offset, in_xy.offset, in_xy.slope, in_sz.slope, zero};
    td_track_state track = fit->track;
    td_track_correct(&track, deviation);
    const td_vf secant2 = 1.0F + track.tau * track.tau, secant = td_sqrt(secant2);
    const td_vf q_by_curvature = -1.0F / ((float)TD_GEV_PER_TESLA_MM * fit->field * secant);
    track.q_over_p =
        args->geometry.weakness == 1 ? zero : (fit->curvature + in_xy.curvature) * q_by_curvature;
    const td_field_span field = {fit->field * first->field_share, zero, zero};
    const td_vf distance = -td_track_move(&track, beam.x, beam.y, field).length;
    result[TD_D0] = -td_track_left_of(&track, beam.x, beam.y);
    result[TD_Z0] = track.z;
    result[TD_PHI] = td_atan2(track.sin, track.cos);
    result[TD_THETA] = td_atan2(td_splat(1), track.tau);
    result[TD_Q_OVER_P] = track.q_over_p;
    result[TD_FIT_TAU] = track.tau;

    const td_perigee_slopes slopes = {first->field_share, -1.0F / secant2,
                                      -track.q_over_p * track.tau / secant2, q_by_curvature};
    const td_points perigee = {track.x, track.y, track.z};
    const td_gap gap =
        td_find_gap(&args->geometry, perigee, first->point, first->layer, first->layer, distance * secant);
    const td_vf kinks[2] = {td_sqrt(first->power2 * fit->scattering),
                            td_sqrt(td_power_squared(gap.path) * fit->scattering)};
    td_vf *covariance = result + TD_FIT_COVARIANCE;
    TD_UNROLL
    for (int i = 0; i < TD_COVARIANCES; i++)
        covariance[i] = zero;
    TD_UNROLL
    for (int plane = 0; plane < TD_PLANES; plane++) {
        TD_UNROLL
        for (int i = 0; i < 3; i++)
            td_carry_error(&slopes, plane, lines->planes[plane].errors[i], distance, covariance);
        TD_UNROLL
        for (int i = 0; i < 2; i++) {
            const td_line_shift kink = {zero, plane == TD_IN_SZ ? kinks[i] * secant : kinks[i], zero};
            td_carry_error(&slopes, plane, kink, i == 0 ? distance : gap.place * distance, covariance);
        }
    }
}

/* The number of layers that a straight line in r-z crosses well within their edges. */
TD_INLINE td_vf td_layers_crossed(const td_tuplet_args *args, td_vf z0, td_vf tau)
{
    const float margin = 3; /* mm from an edge; more in a barrel, for a steep track */
    const td_vf per_tau = 1.0F / tau;
    td_vf count = td_splat(0);
    for (int i = 0; i < args->seeding.layer_count; i++) {
        const td_fit_surface *surface = &args->geometry.surfaces[args->layers[i].surface];
        const td_vf place =
            surface->is_barrel ? z0 + tau * surface->position : (surface->position - z0) * per_tau;
        const td_vf edge = surface->is_barrel ? margin * (1.0F + td_abs(tau)) : td_splat(margin);
        count += td_select(td_between(surface->ends[0] + edge, place, surface->ends[1] - edge), td_splat(1),
                           td_splat(0));
    }
    return count;
}

/* The log of a Student's t density, relative to its peak. Its tails allow for hard scatters and decays. */
TD_INLINE td_vf td_log_heavy_tailed(td_vf chi2, td_vf dimensions, float freedom)
{
    return -0.5F * (dimensions + freedom) * td_log(1.0F + chi2 * (1 / freedom));
}

/* An n-tuplet's weight: `log_odds` from the fits, plus how often collisions make such a track, how well it
 * fits, how near it passes to the beam line, and a penalty for holes. */
TD_INLINE td_vf td_weigh_tuplets(const td_tuplet_args *args, const td_prefit *fit, td_vf log_odds,
                                 td_vf crowding, const td_vf result[TD_TUPLET_FIELDS])
{
    /* These are empirical, and shift the weights that min_weight is set against. */
    const float primaries = 0.5F;                  /* the share of a layer's hits that prompt tracks make */
    const float beam_length = 150;                 /* mm over which they start */
    const float most_holes = 2;                    /* that count against a track */
    const float chi2_freedom = 12, d0_freedom = 5; /* the fewer, the heavier the tails */
    /* Their spectrum in x = q/pT is scale (x^2 + stiff) / (1 + falloff x^2): stiff tracks are rare. */
    const float scale = 0.125F, stiff = 0.05F, falloff = 0.3F;
    const td_tuplet_cuts *cuts = &args->cuts;
    const float weakness = args->geometry.weakness;
    const td_vf x2 = result[TD_Q_OVER_P] * result[TD_Q_OVER_P] * fit->secant2 + weakness;
    td_vf spectrum = scale * (x2 + stiff) / (1.0F + falloff * x2); /* the share for each unit of q/pT */
    if (weakness > 0) /* in a weak field, the error of q/pT flattens the spectrum */
        spectrum /= td_sqrt(1.0F + (2 * TD_PI * weakness) * spectrum * spectrum * fit->secant2 *
                                       result[TD_FIT_COVARIANCE + TD_VARIANCE_AT(TD_Q_OVER_P)]);
    const td_vf d0_variance =
        result[TD_FIT_COVARIANCE + TD_VARIANCE_AT(TD_D0)] + cuts->beam_width * cuts->beam_width;
    const td_vf rate =
        (primaries / beam_length) * crowding * spectrum /
        ((float)TD_GEV_PER_TESLA_MM * td_abs(fit->field) * td_sqrt(2 * TD_PI * d0_variance * fit->secant2));
    const td_vf holes = td_layers_crossed(args, result[TD_Z0], result[TD_FIT_TAU]) - fit->length;
    return log_odds + td_log(rate) +
           td_log_heavy_tailed(result[TD_FIT_CHI2], 2.0F * fit->length - (float)TD_PARAMETERS, chi2_freedom) +
           td_log_heavy_tailed(result[TD_D0] * result[TD_D0] / d0_variance, td_splat(1), d0_freedom) +
           cuts->hole_weight * td_min(td_max(holes, td_splat(0)), td_splat(most_holes));
}

/* An item fits TD_MAX_ELEMENTS n-tuplets. */
TD_INLINE void td_fit_tuplets(const td_tuplet_args *args, int64_t item, void *unused)
{
    (void)unused;
    const int64_t total = args->contest.count;
    for (int64_t first = item * TD_MAX_ELEMENTS; first < (item + 1) * TD_MAX_ELEMENTS && first < total;
         first += TD_ELEMENTS) {
        const int count = (int)(total - first < TD_ELEMENTS ? total - first : TD_ELEMENTS);
        /* Spare elements repeat the last n-tuplet. */
        const td_vi element =
            td_truncate(td_min(td_to_float(td_element_index()), td_splat((float)(count - 1))));
        td_prefit fit;
        fit.hits = args->tuplet_hits + first * args->max_layers;
        fit.starts = element * args->max_layers;
        fit.length = td_to_float(td_gather_ints(args->lengths + first, element));
        td_prefit_tuplets(args, &fit);
        const td_tuplet_fit lines = td_fit_lines(args, &fit);

        const td_passage innermost = td_pass_hit(args, &fit, TD_MAX_TUPLET_LAYERS);
        const td_vi event = td_gather_ints(&args->contest.rivals[first].event,
                                           element * (int32_t)(sizeof(td_rival) / sizeof(int32_t)));
        const td_hit_event *events = args->seeding.batch.events;
        const td_points beam = {TD_GATHER(events, beam[0], event), TD_GATHER(events, beam[1], event),
                                td_splat(0)};
        td_vf result[TD_TUPLET_FIELDS];
        td_reach_perigee(args, &fit, &lines, &innermost, beam, result);
        result[TD_FIT_CHI2] = lines.planes[TD_IN_SZ].chi2 + lines.planes[TD_IN_XY].chi2;
        result[TD_TUPLET_WEIGHT] = td_weigh_tuplets(args, &fit, lines.log_odds, innermost.crowding, result);
        TD_UNROLL
        for (int field = 0; field < TD_TUPLET_FIELDS; field++)
            td_store_first(args->results + field * total + first, result[field], count);
    }
}

#endif
