/* Judges each seed against the others in its event, and writes those that remain. An item is a sorted hit,
 * with the seeds that have it in the middle. */
#ifndef TD_KERNELS_SEEDS_SELECTION_H
#define TD_KERNELS_SEEDS_SELECTION_H

#include "kernels/seeds/search.h"

enum { TD_INNER_ROLE, TD_MIDDLE_ROLE, TD_OUTER_ROLE, TD_ROLES };

/* None until the search is complete, so that selection and its work are counted once. */
TD_INLINE int td_seeds_of(const td_seed_args *args, int64_t middle)
{
    return args->progress->minus_most_doublets < 0 ? 0 : args->seed_counts[middle];
}

/* An integer that sorts as the quality does. */
TD_INLINE int32_t td_quality_key(float quality)
{
    const int32_t bits = td_index_at(&quality, 0);
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

TD_INLINE void td_claim_hits(const td_seed_args *args, int64_t middle)
{
    for (int i = 0; i < td_seeds_of(args, middle); i++) {
        const int64_t index = middle * args->cuts.seeds_per_middle + i;
        const td_seed *seed = &args->seeds[index];
        const int32_t hits[TD_ROLES] = {seed->inner, (int32_t)middle, seed->outer};
        for (int role = 0; role < TD_ROLES; role++) {
            td_atomic_min(&args->claims[hits[role]], td_quality_key(seed->quality));
            if (args->cuts.confirmation.votes > 0)
                args->next_use[index * TD_ROLES + role] =
                    td_atomic_exchange(&args->first_use[hits[role]], (int32_t)index * TD_ROLES + role);
        }
    }
}

/* Whether enough other seeds share two of its hits and agree in curvature. As in ATLAS's seeder, one that
 * starts at this seed's middle hit has no vote. */
TD_INLINE bool td_wins_vote(const td_seed_args *args, int32_t middle, const td_seed *seed)
{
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
            const int32_t other_middle = use / TD_ROLES / args->cuts.seeds_per_middle;
            const bool has_inner = other->inner == seed->inner || other_middle == seed->inner;
            const bool has_middle =
                other->inner == middle || other_middle == middle || other->outer == middle;
            const bool has_outer = other_middle == seed->outer || other->outer == seed->outer;
            const bool shares_two = by_middle ? has_inner != has_outer : has_outer && !has_middle;
            votes += shares_two && other->inner != middle &&
                     fabsf(other->q_over_pt - seed->q_over_pt) <= cuts->max_dq_over_pt;
        }
    td_atomic_add64(&args->tallies[event].work, work);
    return votes >= cuts->votes;
}

/* How many of a seed's hits belong to a seed whose quality is below `bar`. */
TD_INLINE int td_hits_claimed(const td_seed_args *args, int64_t middle, const td_seed *seed, float bar)
{
    const int32_t key = td_quality_key(bar);
    return (args->claims[seed->inner] < key) + (args->claims[middle] < key) +
           (args->claims[seed->outer] < key);
}

/* A much better seed on one of its hits contradicts it. Better seeds that can be trusted, on two of its hits,
 * have found its track already. */
TD_INLINE bool td_is_outdone(const td_seed_args *args, int64_t middle, const td_seed *seed)
{
    const td_quality_cuts *cuts = &args->cuts.quality;
    return td_hits_claimed(args, middle, seed, seed->quality - cuts->max_excess[seed->confirmed]) >= 1 ||
           td_hits_claimed(args, middle, seed,
                           seed->quality < cuts->trusted ? seed->quality : cuts->trusted) >= 2;
}

TD_INLINE void td_select_seeds(const td_seed_args *args, int64_t middle)
{
    int32_t kept = 0;
    for (int i = 0; i < td_seeds_of(args, middle); i++) {
        td_seed *seed = &args->seeds[middle * args->cuts.seeds_per_middle + i];
        seed->kept = !td_is_outdone(args, middle, seed) && td_wins_vote(args, (int32_t)middle, seed);
        kept += seed->kept;
    }
    args->output_offsets[args->hits.row[middle]] = kept;
}

TD_INLINE void td_write_seeds(const td_seed_args *args, int64_t middle)
{
    const int32_t *rows = args->hits.row;
    for (int i = 0, written = 0; i < td_seeds_of(args, middle); i++) {
        const td_seed *seed = &args->seeds[middle * args->cuts.seeds_per_middle + i];
        if (!seed->kept)
            continue;
        const int64_t at = args->output_offsets[rows[middle]] + written++;
        const int32_t first_hit =
            args->gives_batch_rows
                ? 0
                : args->batch.events[td_event_of_row(&args->batch, rows[middle])].first_hit;
        args->output_hits[TD_ROLES * at + TD_INNER_ROLE] = rows[seed->inner] - first_hit;
        args->output_hits[TD_ROLES * at + TD_MIDDLE_ROLE] = rows[middle] - first_hit;
        args->output_hits[TD_ROLES * at + TD_OUTER_ROLE] = rows[seed->outer] - first_hit;
        args->output_q_over_pt[at] = seed->q_over_pt;
        args->output_d0[at] = seed->d0;
        args->output_quality[at] = seed->quality;
    }
}

/* An item is an event, or the end of the last one. */
TD_INLINE void td_tally_seeds(const td_seed_args *args, int64_t event)
{
    args->tallies[event].first_seed = args->output_offsets[args->batch.events[event].first_hit];
}

#endif
