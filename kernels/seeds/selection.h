/* The last step of seeding. It judges each seed against the others in its event, and writes those that
 * remain.
 *
 * td_claim_hits records on each hit the best seed that uses it. td_select_seeds then applies the cuts, and
 * td_write_seeds writes the output in order of middle hit. The host does not know how many seeds there are,
 * so each item takes every seed_items-th one. */
#ifndef TD_KERNELS_SEEDS_SELECTION_H
#define TD_KERNELS_SEEDS_SELECTION_H

#include "kernels/seeds/search.h"
#include "kernels/seeds/sighting.h"
#include "kernels/sortable.h"
#include "kernels/z0_votes.h"

/* Rejects a seed whose quality is over the limit. The search applies that limit only if there is no
 * chaining. */
TD_INLINE bool td_is_good_enough(const td_seed_args *args, const td_seed *seed)
{
    return seed->quality <= args->cuts.quality.max_quality[seed->confirmed];
}

/* How many seeds of the same middle hit are better than seed `index`. They lie next to it, and are best first
 * unless chaining has changed their qualities. */
TD_INLINE int td_place_in_middle(const td_seed_args *args, int64_t index, int64_t total,
                                 bool counts_only_kept)
{
    const td_seed *seed = &args->seeds[index];
    const bool is_sorted = args->cuts.chain.layers == 0;
    int place = 0;
    for (int step = -1; step <= (is_sorted ? -1 : 1); step += 2)
        for (int64_t at = index + step; at >= 0 && at < total && args->seeds[at].middle == seed->middle;
             at += step)
            place += (!counts_only_kept || args->seeds[at].kept) &
                     (is_sorted || td_seed_precedes(&args->hits, &args->seeds[at], seed));
    return place;
}

/* Where the line through a seed's first two hits meets the beam line. z0 is from the beam spot. */
typedef struct {
    int32_t event;
    float z0, tau;
    bool has_vote; /* it is sure enough to mark a collision; see kernels/z0_votes.h */
} td_seed_origin;

TD_INLINE td_seed_origin td_origin_of(const td_seed_args *args, const td_seed *seed)
{
    const float max_voting_tau = 6; /* |eta| = 2.5; beyond it, z0 is too rough to tell collisions apart */
    const td_quad inner = args->hits.points[seed->inner], middle = args->hits.points[seed->middle];
    const float dx = middle.parts[TD_POINT_X] - inner.parts[TD_POINT_X],
                dy = middle.parts[TD_POINT_Y] - inner.parts[TD_POINT_Y];
    td_seed_origin origin;
    origin.event = td_event_of_row(&args->batch, args->hits.row[seed->middle]);
    origin.tau = (middle.parts[TD_POINT_Z] - inner.parts[TD_POINT_Z]) / sqrtf(dx * dx + dy * dy);
    origin.z0 = inner.parts[TD_POINT_Z] - origin.tau * args->hits.r[seed->inner] -
                args->batch.events[origin.event].beam[2];
    origin.has_vote = seed->confirmed & (seed->quality <= args->cuts.quality.max_quality[false]) &
                      (fabsf(origin.tau) < max_voting_tau);
    return origin;
}

/* Each seed that is good enough records its quality on its hits, joins their lists of users, and votes for
 * its z0. */
TD_INLINE void td_claim_hits(const td_seed_args *args, int64_t item)
{
    for (int64_t index = item, total = td_seed_total(args); index < total; index += args->seed_items) {
        const td_seed *seed = &args->seeds[index];
        if (!td_is_good_enough(args, seed))
            continue;
        const int32_t hits[TD_ROLES] = {seed->inner, seed->middle, seed->outer};
        for (int role = 0; role < TD_ROLES; role++) {
            td_atomic_min(&args->claims[hits[role]], td_signed_sortable(seed->quality));
            if (args->cuts.confirmation.votes > 0)
                args->next_use[index * TD_ROLES + role] =
                    td_atomic_exchange(&args->first_use[hits[role]], (int32_t)index * TD_ROLES + role);
        }
        if (!args->z0_votes || !seed->confirmed)
            continue;
        const td_seed_origin origin = td_origin_of(args, seed);
        if (origin.has_vote)
            td_atomic_add(&args->z0_votes[td_z0_bin(origin.event, origin.z0)], 1);
    }
}

/* Rejects a seed with a hit on a disc, unless enough other seeds share two of its hits and agree in
 * curvature. A forward track crosses many discs, so it gives several such seeds. As in ATLAS's seeder, a seed
 * that starts at this one's middle hit has no vote. */
TD_INLINE bool td_wins_vote(const td_seed_args *args, const td_seed *seed)
{
    const int32_t middle = seed->middle;
    const td_confirmation_cuts *cuts = &args->cuts.confirmation;
    if (cuts->votes == 0 ||
        (td_layer_of(args, seed->inner)->is_barrel && td_layer_of(args, middle)->is_barrel &&
         td_layer_of(args, seed->outer)->is_barrel))
        return true;
    const int32_t event = td_event_of_row(&args->batch, args->hits.row[middle]);
    if (td_is_over_limit(args, event))
        return false;
    int votes = 0;
    uint64_t work = 0;
    for (int by_middle = 0; by_middle < 2; by_middle++)
        for (int32_t use = args->first_use[by_middle ? middle : seed->inner]; use >= 0;
             use = args->next_use[use], work += TD_VOTE_WORK) {
            const td_seed *other = &args->seeds[use / TD_ROLES];
            const bool has_inner = other->inner == seed->inner || other->middle == seed->inner;
            const bool has_middle =
                other->inner == middle || other->middle == middle || other->outer == middle;
            const bool has_outer = other->middle == seed->outer || other->outer == seed->outer;
            const bool shares_two = by_middle ? has_inner != has_outer : has_outer && !has_middle;
            votes += shares_two && other->inner != middle &&
                     fabsf(other->q_over_pt - seed->q_over_pt) <= cuts->max_dq_over_pt;
        }
    td_atomic_add64(&args->tallies[event].work, work);
    return votes >= cuts->votes;
}

/* How many of a seed's hits belong to a seed whose quality is better than `bar`. */
TD_INLINE int td_hits_claimed(const td_seed_args *args, const td_seed *seed, float bar)
{
    const int32_t key = td_signed_sortable(bar);
    return (args->claims[seed->inner] < key) + (args->claims[seed->middle] < key) +
           (args->claims[seed->outer] < key);
}

/* Rejects a seed for either of two reasons.
 *
 * - One of its hits is in a seed that is better by more than max_excess, so it is most likely a fake.
 * - Two of its hits are in better seeds that can be trusted, so its track has been found already.
 *
 * Against a seed below soft_pt, every better seed is trusted. Against a stiffer one, only those better than
 * `trusted` are, because in a jet the better seeds are too often fakes. */
TD_INLINE bool td_is_outdone(const td_seed_args *args, const td_seed *seed)
{
    const td_quality_cuts *cuts = &args->cuts.quality;
    const bool trusts_all = (fabsf(seed->q_over_pt) * cuts->soft_pt > 1) | (seed->quality < cuts->trusted);
    return (td_hits_claimed(args, seed, seed->quality - cuts->max_excess[seed->confirmed]) >= 1) |
           (td_hits_claimed(args, seed, trusts_all ? seed->quality : cuts->trusted) >= 2);
}

/* Rejects a seed that is over the limit on quality once the odds of its z0 are counted. That drops doubtful
 * seeds which start far from any collision. A seed that would pass at the worst possible odds skips the
 * look-up. */
TD_INLINE bool td_is_stray(const td_seed_args *args, const td_seed *seed)
{
    const td_quality_cuts *cuts = &args->cuts.quality;
    const float least_odds = -18; /* below log(50 / 2^31), the least that td_z0_log_odds can give */
    if (seed->quality - cuts->vertex_weight[seed->confirmed] * least_odds <=
        cuts->max_quality[seed->confirmed])
        return false;
    const td_seed_origin origin = td_origin_of(args, seed);
    const float reach = cuts->vertex_reach[0] + cuts->vertex_reach[1] * fabsf(origin.tau);
    const float odds = td_z0_log_odds(args->z0_votes, origin.event, origin.z0, reach, origin.has_vote);
    return seed->quality - cuts->vertex_weight[seed->confirmed] * odds > cuts->max_quality[seed->confirmed];
}

/* Decides which seeds are kept, and counts them by the row of their middle hit unless they are for edges. */
TD_INLINE void td_select_seeds(const td_seed_args *args, int64_t item)
{
    for (int64_t index = item, total = td_seed_total(args); index < total; index += args->seed_items) {
        td_seed *seed = &args->seeds[index];
        seed->kept = td_is_good_enough(args, seed) && !(args->claims && td_is_outdone(args, seed)) &&
                     (args->cuts.chain.layers == 0 ||
                      td_place_in_middle(args, index, total, false) < args->cuts.seeds_per_middle) &&
                     !td_is_stray(args, seed) && td_wins_vote(args, seed);
        if (seed->kept && args->output_offsets)
            td_atomic_add(&args->output_offsets[args->hits.row[seed->middle]], 1);
    }
}

/* Writes the kept seeds, by middle hit and then best first. The counts in output_offsets have been
 * scanned. */
TD_INLINE void td_write_seeds(const td_seed_args *args, int64_t item)
{
    const int32_t *rows = args->hits.row;
    for (int64_t index = item, total = td_seed_total(args); index < total; index += args->seed_items) {
        const td_seed *seed = &args->seeds[index];
        if (!seed->kept)
            continue;
        const int64_t at =
            args->output_offsets[rows[seed->middle]] + td_place_in_middle(args, index, total, true);
        const int32_t first_hit =
            args->gives_batch_rows
                ? 0
                : args->batch.events[td_event_of_row(&args->batch, rows[seed->middle])].first_hit;
        args->output_hits[TD_ROLES * at + TD_INNER_ROLE] = rows[seed->inner] - first_hit;
        args->output_hits[TD_ROLES * at + TD_MIDDLE_ROLE] = rows[seed->middle] - first_hit;
        args->output_hits[TD_ROLES * at + TD_OUTER_ROLE] = rows[seed->outer] - first_hit;
        const float scale = td_layer_of(args, seed->middle)->charge_scale;
        args->output_q_over_pt[at] = scale == 0 ? 0 : seed->q_over_pt * scale;
        args->output_d0[at] = seed->d0;
        args->output_quality[at] = seed->quality;
        args->output_triplet_quality[at] = seed->triplet_quality;
        if (args->output_sightings)
            args->output_sightings[at] = td_sight_seed(args, seed);
    }
}

/* Records where an event's seeds start in the output. One more item records the end of the last event's. */
TD_INLINE void td_tally_seeds(const td_seed_args *args, int64_t event)
{
    args->tallies[event].first_seed = args->output_offsets[args->batch.events[event].first_hit];
}

#endif
