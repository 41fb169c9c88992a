/* Follows one branch of a seed in each element, a layer at each step.
 *
 * The inward pass starts at the seed's outer hit, goes through its other two, and searches on towards the
 * beam. The outward pass starts again at the innermost hit, searches every layer on its way out, and lists
 * the track's hits. */
#ifndef TD_KERNELS_FOLLOWING_FOLLOW_H
#define TD_KERNELS_FOLLOWING_FOLLOW_H

#include "kernels/fit/dead.h"
#include "kernels/following/filter.h"
#include "kernels/following/loops.h"

/* A track that ends after some steps of the outward pass. */
typedef struct {
    td_vf weight, holes, steps;
} td_ending;

/* The state of a vector of branches. Flags are floats, 0 or 1, so that they can be multiplied. */
typedef struct {
    td_follower follower;
    td_given_hits given;
    td_exclusions excluded;
    td_vi first_bin; /* its event's first, in the hit index */
    td_vf weight, holes, work;
    td_ending best;
    td_vf ionisation; /* td_ionisation, at its seed's momentum */

    td_vf is_alive, seed_hits_passed; /* whether this pass goes on; how many of the seed's hits it has met */
    td_vf layer, hits_here, stays;    /* the last layer tried; its steps there; whether to search it again */
    td_vf tried;                      /* the distance of the last crossing since the last hit, or 0 */
    td_vf open_weight, open_holes; /* of the holes since the last hit, which count once another hit follows */
} td_branch_elements;

#define TD_GATHER_INTS(structs, field, index)                                                                \
    td_gather_ints(&(structs)->field, (index) * (int32_t)(sizeof *(structs) / sizeof(int32_t)))

TD_INLINE td_vf td_flag(td_mask mask)
{
    return td_select(mask, td_splat(1), td_splat(0));
}

/* Starts each branch at its seed's outer hit, on the helix through the seed's three. */
TD_INLINE void td_begin_branch(const td_follow_args *args, td_vi seed, td_branch_elements *b)
{
    td_points points[3];
    TD_UNROLL
    for (int i = 0; i < 3; i++) {
        const td_vi hit = TD_GATHER_INTS(args->seeds, seed_hits[i], seed);
        b->given.hits[i] = td_from_bits(hit);
        b->given.layers[i] = td_gather(args->hit_layers, hit);
        points[i] = td_hit_point(args, hit);
    }
    b->given.hits[TD_INNERMOST] = b->given.hits[0];
    b->given.layers[TD_INNERMOST] = b->given.layers[0];
    TD_UNROLL
    for (int i = 0; i < TD_BRANCH_BANS; i++)
        b->excluded.bans[i] = TD_GATHER_INTS(args->seeds, branch.bans[i], seed);
    b->first_bin = TD_GATHER_INTS(args->seeds, event, seed) * (args->layer_count * TD_FOLLOW_PHI_BINS);
    b->weight = TD_GATHER(args->seeds, seed_weight, seed);
    b->holes = b->work = b->best.holes = b->best.steps = td_splat(0);
    b->best.weight = td_splat(-INFINITY);

    td_follower *follower = &b->follower;
    const td_field_span field = td_field_along(&args->geometry, points[0], points[2]);
    follower->track = td_track_through(points[0], points[1], points[2], field.mean);
    td_track_move(&follower->track, points[2].x, points[2].y, field);
    b->ionisation = td_ionisation(&args->geometry, follower->track.q_over_p);
    follower->filter = td_filter_start();
    follower->layer = b->given.layers[2];
    follower->path = follower->softness = td_splat(0);
}

/* A flag for whether a track should have left a hit where it is predicted: well inside the layer, and clear
 * of dead modules. */
TD_INLINE td_vf td_is_hole(const td_follow_args *args, const td_prediction *p)
{
    const td_points point = {p->track.x, p->track.y, p->track.z};
    const td_vf slope = td_abs(td_select(p->is_barrel, p->track.tau, 1.0F / p->track.tau));
    const td_vf error = td_sqrt(p->var_z) * td_select(p->is_barrel, td_splat(1), slope);
    const float sigmas = 3; /* of the prediction, by which it must be clear of edges and dead modules */
    const td_vf margin =
        sigmas * error + TD_GATHER(args->layers, half_thickness, p->layer) * slope + args->cuts.edge;
    const td_mask is_inside = td_between(TD_GATHER(args->geometry.surfaces, ends[0], p->layer) + margin,
                                         td_select(p->is_barrel, point.z, td_radius_of(point)),
                                         TD_GATHER(args->geometry.surfaces, ends[1], p->layer) - margin);
    const td_mask is_dead = td_on_dead_module(&args->geometry, p->layer, point,
                                              sigmas * td_sqrt(p->var_left) + args->cuts.edge, margin);
    return td_select(is_dead, td_splat(0), td_flag(is_inside));
}

/* Chooses where each track searches next. That is the next layer of its road, unless it stays for a further
 * hit in overlapping modules. A track with no layer left ends. */
TD_INLINE td_crossing td_choose_crossing(const td_follow_args *args, td_branch_elements *b, float sign,
                                         const td_road *road)
{
    const td_track_state *track = &b->follower.track;
    const td_mask stays = td_is_set(b->stays);
    td_crossing crossing = td_next_crossing(args, track, sign, b->layer, road);
    if (sign > 0 && args->cuts.loop_radius > 0)
        td_find_return(args, track, b->follower.layer, b->tried,
                       td_is_set(b->is_alive * (1.0F - b->stays)) & td_less(td_splat(2), b->seed_hits_passed),
                       &crossing);
    crossing.way *= 1.0F - b->stays;
    crossing.layer = b->layer = td_select(stays, b->layer, crossing.layer);
    crossing.point.x = td_select(stays, track->x, crossing.point.x);
    crossing.point.y = td_select(stays, track->y, crossing.point.y);
    crossing.point.z = td_select(stays, track->z, crossing.point.z);
    b->is_alive *= td_flag(td_less_equal(td_splat(0), crossing.layer));
    b->hits_here *= b->stays;
    TD_UNROLL
    for (int i = 0; i < TD_CROSSING_HITS - 1; i++)
        b->excluded.depths[i] = td_select(
            stays | (td_less(crossing.way, td_splat(0)) & td_same(crossing.layer, b->follower.layer)),
            b->excluded.depths[i], td_splat(INFINITY));
    return crossing;
}

/* The hit that a step took, as bits, or -1; and the number of choices that it had. */
typedef struct {
    td_vf hit, rivals;
} td_step_result;

/* Adds a step's hit or hole to the track's weight. Each pass weighs only the layers that it is the first to
 * search, so that nothing counts twice. */
TD_INLINE void td_weigh_step(const td_follow_args *args, td_branch_elements *b, const td_prediction *p,
                             bool is_outward, td_mask takes, td_mask was_read_out, td_vf weight)
{
    /* The most that a further hit in the same layer adds. It is weak evidence, as the track is known to be
     * there. Empirical. */
    const float overlap_weight = 3;
    const td_vf zero = td_splat(0), taken = td_flag(takes);
    const td_mask is_new =
        is_outward ? td_is_set(b->seed_hits_passed) : td_less(td_splat(2), b->seed_hits_passed);
    const td_vf missed =
        b->is_alive * (1.0F - taken) * (1.0F - b->stays) * td_flag(was_read_out) * td_is_hole(args, p);
    b->open_holes += missed * TD_GATHER(args->layers, counts_holes, p->layer);
    b->open_weight += td_select(is_new, missed * TD_GATHER(args->layers, hole_weight, p->layer), zero);
    const td_vf gain = td_select(td_is_set(b->stays), td_min(weight, td_splat(overlap_weight)),
                                 td_select(is_new, weight, zero));
    b->weight += td_select(takes, gain + b->open_weight, zero);
    if (is_outward)
        b->holes += taken * b->open_holes;
    b->open_weight *= 1.0F - taken;
    b->open_holes *= 1.0F - taken;
}

/* Predicts each track at its crossing, as `moved` and `p`, and finds its best hit there. An electron with no
 * good hit looks again, supposing that it has kept a half of its energy, then a sixth, and then an
 * eighteenth. */
TD_INLINE td_next_hit td_look_ahead(const td_follow_args *args, const td_branch_elements *b,
                                    const td_crossing *crossing, bool is_outward, td_search_columns *columns,
                                    td_follower *moved, td_prediction *p)
{
    const float loss_weight =
        -3;                     /* the log of a layer's chance of causing a hard loss, about one in twenty */
    const float good_chi2 = 12; /* a hit within this weighs more than it would after such a loss */
    /* The inward pass does not search until it has passed the seed's three hits. */
    const td_vf searches =
        b->is_alive * (is_outward ? td_splat(1) : td_flag(td_less(td_splat(2), b->seed_hits_passed)));
    const float least_pt = 0.05F; /* GeV; a softer electron curls up between layers */
    const td_vf one = td_splat(1), tau = b->follower.track.tau;
    td_vf growth = one;
    for (int loss = 2;; loss *= 3) {
        const float next = (float)loss; /* the growth of q/p to suppose after this look */
        *moved = b->follower;
        if (next > 2)
            td_suppose_hard_loss(moved, growth, is_outward);
        *p = td_predict(args, moved, crossing, b->first_bin, b->ionisation, is_outward ? 1 : -1);
        td_next_hit best = td_search_layer(args, p, &b->excluded, td_is_set(searches), columns);
        if (!args->geometry.radiates)
            return best;
        best.weight += td_flag(td_less(one, growth)) * loss_weight;
        const td_mask looks_again =
            td_is_set(searches * (1.0F - b->stays)) & td_less(td_splat(good_chi2), best.chi2) &
            td_less(b->follower.softness * td_sqrt(1.0F + tau * tau) * (next * least_pt), one);
        if (next > (is_outward ? 18 : 2) || !td_mask_bits(looks_again))
            return best;
        growth = td_select(looks_again, td_splat(next), growth);
    }
}

/* Takes one step: predicts each track at its crossing, searches there, and updates those that take a hit. */
TD_INLINE td_step_result td_follow_step(const td_follow_args *args, td_branch_elements *b,
                                        const td_crossing *crossing, bool is_outward,
                                        td_search_columns *columns)
{
    const td_vf zero = td_splat(0), goes_on = b->is_alive * (1.0F - b->stays);
    td_follower moved;
    td_prediction p;
    td_next_hit best = td_look_ahead(args, b, crossing, is_outward, columns, &moved, &p);
    b->work += best.tried + b->is_alive * (float)TD_LAYER_WORK;

    td_vf is_given = zero, is_seed_hit = zero;
    TD_UNROLL
    for (int i = 0; i < TD_GIVEN_HITS; i++) {
        const td_mask here =
            td_is_set(goes_on * crossing->way) & td_same(b->given.layers[i], crossing->layer);
        best.hit = td_select(here, b->given.hits[i], best.hit);
        is_given = td_max(is_given, td_flag(here));
        is_seed_hit = i < TD_INNERMOST ? is_given : is_seed_hit;
    }
    /* A hit is taken only if it weighs more than going without it. */
    td_vf least = td_select(td_is_set(b->stays), zero, TD_GATHER(args->layers, hole_weight, p.layer));
    if (!is_outward) /* or than starting further out */
        least = td_max(least, args->cuts.start_weight - b->open_weight);
    const td_mask takes = td_is_set(is_given) | (td_is_set(b->is_alive) & td_less(least, best.weight));
    td_weigh_step(args, b, &p, is_outward, takes, best.was_read_out,
                  td_select(td_is_set(is_given), zero, best.weight));
    b->seed_hits_passed += is_seed_hit;

    const td_vf depth = td_take_hit(args, &moved, &p, td_to_bits(best.hit));
    td_advance_elements(&b->follower, &moved, takes);
    TD_UNROLL
    for (int i = TD_CROSSING_HITS - 2; i >= 0; i--)
        b->excluded.depths[i] = i > 0 ? b->excluded.depths[i - 1] : depth;
    b->hits_here += 1.0F;
    b->tried = td_select(takes | td_is_set(b->stays), zero, crossing->distance);
    const td_mask has_more =
        takes & td_less(td_splat(1), best.compatible) & td_less(b->hits_here, td_splat(TD_CROSSING_HITS));
    b->stays = is_outward ? td_flag(has_more) : zero;
    if (!is_outward) {
        b->given.hits[TD_INNERMOST] = td_select(takes, best.hit, b->given.hits[TD_INNERMOST]);
        b->given.layers[TD_INNERMOST] = td_select(takes, crossing->layer, b->given.layers[TD_INNERMOST]);
    }
    const td_mask is_lost = (td_less(td_splat((float)args->cuts.max_holes_in_a_row), b->open_holes) |
                             td_less(b->weight + b->open_weight, td_splat(args->cuts.hopeless_weight))) &
                            td_less(td_splat(2), b->seed_hits_passed);
    b->is_alive *= 1.0F - td_flag(is_lost);

    /* For a doubtful hit, taking no hit is one more choice. A seed's own hit has no rivals. */
    const td_vf rivals =
        best.compatible +
        td_flag(td_less(best.weight, td_splat(args->cuts.doubtful_weight)) & td_same(is_given, zero));
    const td_step_result result = {td_select(takes, best.hit, td_from_bits(td_to_bits(zero) - 1)),
                                   rivals * goes_on * (1.0F - is_seed_hit)};
    return result;
}

/* Keeps each track as it is after `steps` steps, if that is its heaviest so far and has few enough holes. So
 * chance hits beyond the place where a particle stopped do not spoil its track. `beyond` is the weight of
 * having no further hit. */
TD_INLINE void td_consider_ending(const td_follow_args *args, td_branch_elements *b, int steps, td_vf beyond)
{
    const td_mask is_best = td_less(b->best.weight, b->weight + beyond) &
                            td_less(td_splat(2), b->seed_hits_passed) &
                            td_less_equal(b->holes, td_splat((float)args->cuts.max_holes));
    b->best.weight = td_select(is_best, b->weight + beyond, b->best.weight);
    b->best.holes = td_select(is_best, b->holes, b->best.holes);
    b->best.steps = td_select(is_best, td_splat((float)steps), b->best.steps);
}

/* Follows the branches in one direction until all have ended. Writes each step to `results`, and returns the
 * number of steps. */
TD_INLINE int td_follow_pass(const td_follow_args *args, td_branch_elements *b, bool is_outward,
                             td_road *road, float *results, td_search_columns *columns)
{
    td_lay_road(args, &b->follower.track, b->first_bin, &b->given, road);
    b->is_alive = td_splat(1);
    b->layer = td_splat(-1);
    b->seed_hits_passed = b->hits_here = b->stays = b->open_weight = b->open_holes = b->tried = td_splat(0);
    TD_UNROLL
    for (int i = 0; i < TD_CROSSING_HITS - 1; i++)
        b->excluded.depths[i] = td_splat(INFINITY);
    /* A particle may stop in the material, so the holes beyond its outermost hit cost no more than this. */
    const td_vf stop_weight = td_splat(args->cuts.stop_weight);
    int steps = 0;
    for (; steps < TD_MAX_FOLLOW_STEPS; steps++) {
        const td_crossing crossing = td_choose_crossing(args, b, is_outward ? 1 : -1, road);
        if (!td_mask_bits(td_is_set(b->is_alive)))
            break;
        /* Many a track is lost as it turns, so the layers on its way back do not count against it. */
        if (is_outward && args->cuts.loop_radius > 0)
            td_consider_ending(args, b, steps,
                               td_select(td_less(crossing.way, td_splat(0)),
                                         td_max(b->open_weight, stop_weight), stop_weight));
        td_store(results + (int64_t)(TD_BRANCH_WAYS + steps) * TD_ELEMENTS, crossing.way);
        const td_step_result step = td_follow_step(args, b, &crossing, is_outward, columns);
        td_store(results + (int64_t)(TD_BRANCH_HITS + steps) * TD_ELEMENTS, step.hit);
        td_store(results + (int64_t)(TD_BRANCH_RIVALS + steps) * TD_ELEMENTS, step.rivals);
        td_store(results + (int64_t)(TD_BRANCH_SO_FAR + steps) * TD_ELEMENTS, b->weight);
        if (is_outward)
            td_consider_ending(args, b, steps + 1, stop_weight);
    }
    if (is_outward)
        td_consider_ending(args, b, steps, td_max(b->open_weight, stop_weight));
    else
        b->weight += td_max(b->open_weight, td_splat(args->cuts.start_weight));
    return steps;
}

/* Where a track that is at its innermost hit passes the beam line, from the beam spot. That is far more
 * precise than its seed's z0, if the seed lies further out. */
TD_INLINE td_vf td_followed_z0(const td_follow_args *args, td_vi seeds, td_track_state track)
{
    const td_hit_event *events = args->batch.events;
    const td_vi event = TD_GATHER_INTS(args->seeds, event, seeds);
    const td_field_span field = {td_field_at_rz(&args->geometry, td_splat(0), track.z), td_splat(0),
                                 td_splat(0)};
    td_track_move(&track, TD_GATHER(events, beam[0], event), TD_GATHER(events, beam[1], event), field);
    return track.z - TD_GATHER(events, beam[2], event);
}

/* Follows the next branch of each element's seed, and fills in `results`: [TD_BRANCH_FIELDS][TD_ELEMENTS]. */
TD_INLINE void td_follow_branches(const td_follow_args *args, td_vi seeds, td_road *road, float *results,
                                  td_search_columns *columns)
{
    td_branch_elements b;
    td_begin_branch(args, seeds, &b);
    int steps = 0;
    for (int is_outward = 0; is_outward < 2; is_outward++) {
        if (is_outward) {
            td_store(results + (int64_t)TD_BRANCH_Z0 * TD_ELEMENTS,
                     td_followed_z0(args, seeds, b.follower.track));
            td_turn_around(&b.follower);
        }
        steps = td_follow_pass(args, &b, is_outward, road, results, columns);
    }
    const td_vf fields[] = {b.best.weight, b.best.holes, b.work, td_splat((float)steps), b.best.steps};
    td_store_columns((float(*)[TD_ELEMENTS])results, fields, sizeof fields);
}

#endif
