/* Finds the best seeds of every middle hit. An item is a searcher, with a workspace of its own, that takes
 * a few sorted hits at a time until none are left. */
#ifndef TD_KERNELS_SEEDS_SEARCH_H
#define TD_KERNELS_SEEDS_SEARCH_H

#include "kernels/seeds/ranking.h"

typedef struct {
    td_run run;
    td_list promising; /* each middle hit's start where its inner doublets do */
    td_list pairs, triplets;
    uint64_t work; /* that is yet to be added to the event's */
} td_searcher;

TD_INLINE const td_seed_layer *td_layer_of(const td_seed_args *args, int32_t hit)
{
    return &args->layers[args->hits.layer[hit]];
}

TD_INLINE bool td_is_over_limit(const td_seed_args *args, int32_t event)
{
    return td_atomic_load64(&args->tallies[event].work) > args->cuts.max_work;
}

/* None until the search is complete, so that what follows it, and its work, are counted once. */
TD_INLINE int32_t td_seed_total(const td_seed_args *args)
{
    return args->progress->minus_most_doublets < 0 ? 0 : *args->seed_count;
}

/* Counts work, and says whether the event is still within its limit. Searchers pool their counts often, or
 * each of a GPU's thousands could spend the whole limit. */
TD_INLINE bool td_can_afford(const td_seed_args *args, td_searcher *s, uint64_t work)
{
    enum { WORK_BETWEEN_REPORTS = 1 << 16 };
    s->work += work;
    if (s->work < WORK_BETWEEN_REPORTS)
        return true;
    const uint64_t total =
        td_is_leader() ? td_atomic_add64(&args->tallies[s->run.event].work, s->work) + s->work : 0;
    s->work = 0;
    return td_from_leader(total <= args->cuts.max_work);
}

/* Leaves the middle hits whose doublets did not fit to the second pass, and returns the rest. */
TD_INLINE uint32_t td_defer_crowded(const td_seed_args *args, td_searcher *s, uint32_t elements)
{
    uint32_t kept = elements;
    while (elements) {
        const int element = td_take_element(&elements);
        const int32_t inner = s->run.columns->counts[TD_INWARD][element],
                      outer = s->run.columns->counts[TD_OUTWARD][element];
        const int32_t most = inner > outer ? inner : outer;
        if (most <= args->doublet_capacity)
            continue;
        kept &= ~(1U << element);
        if (td_is_leader()) {
            args->is_pending[s->run.first_hit + element] = 1;
            td_atomic_min(&args->progress->minus_most_doublets, -most);
        }
    }
    return kept;
}

/* A middle hit that is over its own limit takes the event over its limit too. */
TD_INLINE uint64_t td_penalty_for(const td_seed_args *args, uint64_t middle_work)
{
    return middle_work > args->cuts.max_middle_work ? args->cuts.max_work : 0;
}

/* This and td_search_middles return false once the event is over its limit. */
TD_INLINE bool td_find_promising_for_many(const td_seed_args *args, td_searcher *s, uint32_t elements)
{
    while (elements) {
        const int element = td_take_element(&elements);
        const td_list inner = td_doublets_of(&s->run, TD_INWARD, element),
                      outer = td_doublets_of(&s->run, TD_OUTWARD, element);
        const uint64_t work = (uint64_t)inner.count * (uint64_t)outer.count;
        if (!td_can_afford(args, s, work + td_penalty_for(args, work)))
            return false;
        td_list own = {s->promising.columns + s->run.columns->starts[TD_INWARD][element], s->promising.stride,
                       0};
        td_find_promising(&inner, &outer, &own);
        if (td_is_leader())
            s->run.columns->promising[element] = own.count;
    }
    return true;
}

/* Turns the pairs that wait into seeds. */
TD_INLINE void td_finish_pairs(const td_seed_args *args, td_searcher *s)
{
    for (int role = 0; role < TD_ROLES; role++)
        td_pad_indices(&s->pairs, role);
    td_sync_elements(); /* each list is complete before it is read, and read before it is replaced */
    td_fit_pairs(args, &s->run, &s->pairs, &s->triplets);
    td_sync_elements();
    td_rank_triplets(args, &s->run, &s->triplets);
    s->pairs.count = 0;
}

/* Adds pairs until there are enough to fit, from promising doublet `*next` of the first of `*elements`. All
 * the pairs of an inner doublet stay together. Returns the work that they will be. */
TD_INLINE uint64_t td_add_pairs_for_many(const td_seed_args *args, td_searcher *s, uint32_t *elements,
                                         int32_t *next)
{
    uint64_t work = 0;
    for (; *elements; *next = 0, *elements &= *elements - 1) {
        uint32_t rest = *elements;
        const int element = td_take_element(&rest);
        const td_list inner = td_doublets_of(&s->run, TD_INWARD, element),
                      outer = td_doublets_of(&s->run, TD_OUTWARD, element);
        const float *promising = s->promising.columns + s->run.columns->starts[TD_INWARD][element];
        const uint64_t before = work - (*next > 0 ? s->run.columns->middle_work : 0);
        for (const int32_t count = s->run.columns->promising[element]; *next < count; ++*next) {
            if (s->pairs.count >= args->enough_pairs) {
                td_sync_elements(); /* every element has read the old value */
                if (td_is_leader())
                    s->run.columns->middle_work = work - before;
                return work + td_penalty_for(args, work - before);
            }
            const uint32_t vectors =
                (uint32_t)td_index_at(promising + TD_PROMISING_VECTORS * s->promising.stride, *next);
            work += td_add_pairs(&inner, td_index_at(promising, *next), vectors, s->run.first_hit + element,
                                 &outer, &s->pairs);
        }
        work += td_penalty_for(args, work - before);
    }
    return work;
}

TD_INLINE bool td_search_middles(const td_seed_args *args, td_searcher *s, uint32_t elements)
{
    for (uint32_t with_outer = 0; elements | with_outer;) {
        td_sync_elements(); /* every element has finished with the last doublets */
        if (!with_outer) {
            with_outer = td_collect_for_run(args, &s->run, TD_OUTWARD, &elements, &s->work);
            td_find_ranges(args, &s->run, TD_OUTWARD);
        }
        uint32_t both =
            td_defer_crowded(args, s, td_collect_for_run(args, &s->run, TD_INWARD, &with_outer, &s->work));
        td_find_ranges(args, &s->run, TD_INWARD);
        td_sync_elements();
        if (!td_find_promising_for_many(args, s, both))
            return false;
        td_sync_elements();
        int32_t next = 0;
        do {
            if (!td_can_afford(args, s, td_add_pairs_for_many(args, s, &both, &next)))
                return false;
            if (s->pairs.count >= (both | elements | with_outer ? args->enough_pairs : 1))
                td_finish_pairs(args, s);
        } while (both);
    }
    return true;
}

/* Searches from up to TD_ELEMENTS hits of one layer of one event. */
TD_INLINE void td_search_run(const td_seed_args *args, td_searcher *s, int count)
{
    const int32_t first = s->run.first_hit, layer = args->hits.layer[first];
    if (args->first_link[2 * layer] == args->first_link[2 * layer + 2])
        return;
    td_middles middles =
        td_load_middles(args, &args->regions[s->run.event], &args->layers[layer], first, count);
    if (args->is_second_pass)
        middles.active =
            middles.active & td_less(td_splat(0), td_load_first(args->is_pending + first, count));
    if (!td_mask_bits(middles.active) || td_from_leader(td_is_over_limit(args, s->run.event)))
        return;

    td_sync_elements(); /* every element has finished with the last run's windows */
    const uint32_t elements = td_begin_run(args, &middles, count, &s->run);
    s->work = 0;
    s->pairs.count = 0;
    if (!td_search_middles(args, s, elements))
        return;
    td_publish_seeds(args, &s->run);
    if (td_is_leader())
        td_atomic_add64(&args->tallies[s->run.event].work, s->work);
}

TD_INLINE td_list td_take_list(float **space, int32_t stride, int fields)
{
    const td_list list = {*space, stride, 0};
    *space += (int64_t)fields * stride;
    return list;
}

TD_INLINE void td_search_seeds(const td_seed_args *args, int64_t item, td_run_columns *scratch)
{
    const int32_t doublets = TD_SEED_STRIDE(args, args->enough_doublets),
                  pairs = TD_SEED_STRIDE(args, args->enough_pairs);
    float *space = args->workspaces + item * TD_SEED_WORKSPACE(args);
    td_searcher s;
    s.run.columns = scratch;
    s.run.doublets[TD_INWARD] = td_take_list(&space, doublets, TD_DOUBLET_FIELDS);
    s.run.doublets[TD_OUTWARD] = td_take_list(&space, doublets, TD_DOUBLET_FIELDS);
    s.promising = td_take_list(&space, doublets, TD_PROMISING_FIELDS);
    s.pairs = td_take_list(&space, pairs, TD_PAIR_FIELDS);
    s.triplets = td_take_list(&space, pairs, TD_TRIPLET_FIELDS);
    if (td_is_leader()) {
        scratch->windows[TD_INWARD] = (td_window *)space;
        scratch->windows[TD_OUTWARD] = scratch->windows[TD_INWARD] + args->most_links;
        scratch->seeds = (td_seed *)(scratch->windows[TD_OUTWARD] + args->most_links);
    }

    const int32_t sorted = td_sorted_count(args),
                  chunk = args->chunk_hits < TD_ELEMENTS ? args->chunk_hits : TD_ELEMENTS;
    for (;;) {
        int32_t first =
            chunk * td_from_leader(td_is_leader() ? td_atomic_add(&args->progress->next_chunk, 1) : 0);
        if (first >= sorted)
            return;
        const int32_t end = first + chunk < sorted ? first + chunk : sorted;
        while (first < end) {
            s.run.event = td_event_of_row(&args->batch, args->hits.row[first]);
            s.run.first_hit = first;
            const int32_t layer_end =
                td_group_start(args, (int64_t)s.run.event * args->layer_count + args->hits.layer[first] + 1);
            const int32_t stop = layer_end < end ? layer_end : end;
            td_search_run(args, &s, stop - first);
            first = stop;
        }
    }
}

#endif
