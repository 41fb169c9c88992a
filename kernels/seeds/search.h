/* Finds the best seeds of every middle hit, by driving the steps from windows.h to ranking.h.
 *
 * An item is a searcher: a thread or a warp with a workspace of its own. It takes a bundle of middle hits at
 * a time, until none are left. It also counts its work, so that a very crowded event is refused before it can
 * hold the device for long. */
#ifndef TD_KERNELS_SEEDS_SEARCH_H
#define TD_KERNELS_SEEDS_SEARCH_H

#include "kernels/seeds/ranking.h"

typedef struct {
    td_bundle bundle;
    td_list promising; /* a middle hit's part starts at the same place as its inner doublets */
    td_list pairs, triplets;
    uint64_t work; /* done, but not yet added to the event's tally */
} td_searcher;

TD_INLINE const td_seed_layer *td_layer_of(const td_seed_args *args, int32_t hit)
{
    return &args->layers[args->hits.layer[hit]];
}

/* Whether an event has spent more than max_work. It is then refused, so its remaining work may be skipped. */
TD_INLINE bool td_is_over_limit(const td_seed_args *args, int32_t event)
{
    return td_atomic_load64(&args->tallies[event].work) > args->cuts.max_work;
}

/* The number of seeds in the batch. It is 0 while a second pass is needed, so that the later kernels do their
 * work, and count it, only once. */
TD_INLINE int32_t td_seed_total(const td_seed_args *args)
{
    return args->progress->minus_most_doublets < 0 ? 0 : *args->seed_count;
}

/* Counts work, and returns whether the event is still within its limit. Searchers add to the event's tally
 * often, since otherwise each of a GPU's thousands could spend the whole limit. */
TD_INLINE bool td_can_afford(const td_seed_args *args, td_searcher *s, uint64_t work)
{
    enum { WORK_BETWEEN_REPORTS = 1 << 16 };
    s->work += work;
    if (s->work < WORK_BETWEEN_REPORTS)
        return true;
    const uint64_t total =
        td_is_leader() ? td_atomic_add64(&args->tallies[s->bundle.event].work, s->work) + s->work : 0;
    s->work = 0;
    return td_from_leader(total <= args->cuts.max_work);
}

/* Marks for the second pass those of `elements` whose doublets overflowed the workspace. Returns the rest. */
TD_INLINE uint32_t td_defer_crowded(const td_seed_args *args, td_searcher *s, uint32_t elements)
{
    uint32_t kept = elements;
    while (elements) {
        const int element = td_take_element(&elements);
        const int32_t inner = s->bundle.columns->counts[TD_INWARD][element],
                      outer = s->bundle.columns->counts[TD_OUTWARD][element];
        const int32_t most = inner > outer ? inner : outer;
        if (most <= args->doublet_capacity)
            continue;
        kept &= ~(1U << element);
        if (td_is_leader()) {
            args->is_pending[s->bundle.first_hit + element] = 1;
            td_atomic_min(&args->progress->minus_most_doublets, -most);
        }
    }
    return kept;
}

/* The extra work to charge for a middle hit. One searcher does all of a hit's work, so a hit over
 * max_middle_work would stall the batch. It is charged max_work, which refuses its event. */
TD_INLINE uint64_t td_penalty_for(const td_seed_args *args, uint64_t middle_work)
{
    return middle_work > args->cuts.max_middle_work ? args->cuts.max_work : 0;
}

/* Finds the promising doublets of each middle hit in `elements`. Returns false if the event goes over its
 * limit. */
TD_APART bool td_find_promising_for_many(const td_seed_args *args, td_searcher *s, uint32_t elements)
{
    while (elements) {
        const int element = td_take_element(&elements);
        const td_list inner = td_doublets_of(&s->bundle, TD_INWARD, element),
                      outer = td_doublets_of(&s->bundle, TD_OUTWARD, element);
        const uint64_t work = (uint64_t)inner.count * (uint64_t)outer.count;
        if (!td_can_afford(args, s, work + td_penalty_for(args, work)))
            return false;
        td_list own = {s->promising.columns + s->bundle.columns->starts[TD_INWARD][element],
                       s->promising.stride, 0};
        td_find_promising(&inner, &outer, &own);
        if (td_is_leader())
            s->bundle.columns->promising[element] = own.count;
    }
    return true;
}

/* Fits and ranks the pairs that are waiting, and empties their list. */
TD_APART void td_finish_pairs(const td_seed_args *args, td_searcher *s)
{
    for (int role = 0; role < TD_ROLES; role++)
        td_pad_indices(&s->pairs, role);
    td_sync_elements(); /* each list is complete before it is read, and read before it is replaced */
    td_fit_pairs(args, &s->bundle, &s->pairs, &s->triplets);
    td_sync_elements();
    td_rank_triplets(args, &s->bundle, &s->triplets);
    s->pairs.count = 0;
}

/* Adds pairs until there are enough to fit. It starts from promising doublet `*next` of the first middle hit
 * in `*elements`, and leaves both where it stops. An inner doublet's pairs are never split, since they
 * confirm each other. Returns the work that the pairs will take. */
TD_INLINE uint64_t td_add_pairs_for_many(const td_seed_args *args, td_searcher *s, uint32_t *elements,
                                         int32_t *next)
{
    uint64_t work = 0;
    for (; *elements; *next = 0, *elements &= *elements - 1) {
        uint32_t rest = *elements;
        const int element = td_take_element(&rest);
        const td_list inner = td_doublets_of(&s->bundle, TD_INWARD, element),
                      outer = td_doublets_of(&s->bundle, TD_OUTWARD, element);
        const float *promising = s->promising.columns + s->bundle.columns->starts[TD_INWARD][element];
        const uint64_t before = work - (*next > 0 ? s->bundle.columns->middle_work : 0);
        for (const int32_t count = s->bundle.columns->promising[element]; *next < count; ++*next) {
            if (s->pairs.count >= args->enough_pairs) {
                td_sync_elements(); /* every element has read the old value */
                if (td_is_leader())
                    s->bundle.columns->middle_work = work - before;
                return work + td_penalty_for(args, work - before);
            }
            const uint32_t vectors =
                (uint32_t)td_index_at(promising + TD_PROMISING_VECTORS * s->promising.stride, *next);
            work += td_add_pairs(&inner, td_index_at(promising, *next), vectors,
                                 s->bundle.first_hit + element, &outer, &s->pairs);
        }
        work += td_penalty_for(args, work - before);
    }
    return work;
}

/* Searches from the middle hits in `elements`. Inner doublets are sought only for hits that have outer ones.
 * Returns false if the event goes over its limit. */
TD_INLINE bool td_search_middles(const td_seed_args *args, td_searcher *s, uint32_t elements)
{
    for (uint32_t with_outer = 0; elements | with_outer;) {
        td_sync_elements(); /* every element has finished with the last doublets */
        if (!with_outer) {
            with_outer = td_collect_for_bundle(args, &s->bundle, TD_OUTWARD, &elements, &s->work);
            td_find_ranges(args, &s->bundle, TD_OUTWARD);
        }
        uint32_t both = td_defer_crowded(
            args, s, td_collect_for_bundle(args, &s->bundle, TD_INWARD, &with_outer, &s->work));
        td_find_ranges(args, &s->bundle, TD_INWARD);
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

/* Searches from `count` sorted hits of one layer of one event, and publishes their seeds. */
TD_INLINE void td_search_bundle(const td_seed_args *args, td_searcher *s, int count)
{
    const int32_t first = s->bundle.first_hit, layer = args->hits.layer[first];
    if (args->first_link[2 * layer] == args->first_link[2 * layer + 2]) /* not a middle layer */
        return;
    td_middles middles =
        td_load_middles(args, &args->regions[s->bundle.event], &args->layers[layer], first, count);
    if (args->is_second_pass)
        middles.active =
            middles.active & td_less(td_splat(0), td_load_first(args->is_pending + first, count));
    if (!td_mask_bits(middles.active) || td_from_leader(td_is_over_limit(args, s->bundle.event)))
        return;

    td_sync_elements(); /* every element has finished with the last bundle's windows */
    const uint32_t elements = td_begin_bundle(args, &middles, count, &s->bundle);
    s->work = 0;
    s->pairs.count = 0;
    if (!td_search_middles(args, s, elements))
        return;
    td_publish_seeds(args, &s->bundle);
    if (td_is_leader())
        td_atomic_add64(&args->tallies[s->bundle.event].work, s->work);
}

/* Cuts an empty list out of a workspace, and moves `*space` past it. */
TD_INLINE td_list td_take_list(float **space, int32_t stride, int fields)
{
    const td_list list = {*space, stride, 0};
    *space += (int64_t)fields * stride;
    return list;
}

/* One searcher's whole job. A chunk of hits that spans layers or events is split into several bundles. */
TD_INLINE void td_search_seeds(const td_seed_args *args, int64_t item, td_bundle_columns *scratch)
{
    const int32_t doublets = TD_SEED_STRIDE(args, args->enough_doublets),
                  pairs = TD_SEED_STRIDE(args, args->enough_pairs);
    float *space = args->workspaces + item * TD_SEED_WORKSPACE(args);
    td_searcher s;
    s.bundle.columns = scratch;
    s.bundle.doublets[TD_INWARD] = td_take_list(&space, doublets, TD_DOUBLET_FIELDS);
    s.bundle.doublets[TD_OUTWARD] = td_take_list(&space, doublets, TD_DOUBLET_FIELDS);
    s.promising = td_take_list(&space, doublets, TD_PROMISING_FIELDS);
    s.pairs = td_take_list(&space, pairs, TD_PAIR_FIELDS);
    s.triplets = td_take_list(&space, pairs, TD_TRIPLET_FIELDS);
    td_write_margin(&s.triplets, 0);
    s.triplets.columns += TD_ELEMENTS;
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
            s.bundle.event = td_event_of_row(&args->batch, args->hits.row[first]);
            s.bundle.first_hit = first;
            const int32_t layer_end = td_group_start(args, (int64_t)s.bundle.event * args->layer_count +
                                                               args->hits.layer[first] + 1);
            const int32_t stop = layer_end < end ? layer_end : end;
            td_search_bundle(args, &s, stop - first);
            first = stop;
        }
    }
}

#endif
