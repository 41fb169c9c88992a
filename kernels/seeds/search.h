/* Finds the best seeds of every middle hit. An item is a searcher, with a workspace of its own, that takes
 * a few sorted hits at a time until none are left. */
#ifndef TD_KERNELS_SEEDS_SEARCH_H
#define TD_KERNELS_SEEDS_SEARCH_H

#include "kernels/seeds/ranking.h"

typedef struct {
    float tau[2][TD_LANES], max_length[TD_LANES], cosine[TD_LANES], sine[TD_LANES]; /* of the middle hits */
} td_search_scratch;

typedef struct {
    td_list doublets[2], promising, pairs, triplets;
    td_match *matches;
    td_window *windows[2];
    int window_counts[2];
    uint64_t *tally, work; /* the event's work, and what is yet to be added to it */
} td_searcher;

TD_INLINE const td_seed_layer *td_layer_of(const td_seed_args *args, int32_t hit)
{
    return &args->layers[args->hits.layer[hit]];
}

TD_INLINE bool td_is_over_limit(const td_seed_args *args, int32_t event)
{
    return td_atomic_load64(&args->tallies[event].work) > args->cuts.max_work;
}

/* Counts work, and says whether the event is still within its limit. Searchers pool their counts often, or
 * each of a GPU's thousands could spend the whole limit. */
TD_INLINE bool td_can_afford(const td_seed_args *args, td_searcher *s, uint64_t work)
{
    enum { WORK_BETWEEN_REPORTS = 1 << 16 };
    s->work += work;
    if (s->work < WORK_BETWEEN_REPORTS)
        return true;
    const uint64_t total = td_is_leader() ? td_atomic_add64(s->tally, s->work) + s->work : 0;
    s->work = 0;
    return td_from_leader(total <= args->cuts.max_work);
}

/* This and td_search_middle return false once the event is over its limit. */
TD_INLINE bool td_join_doublets(const td_seed_args *args, const td_middle *m, td_searcher *s)
{
    const td_list *inner = &s->doublets[TD_INWARD], *outer = &s->doublets[TD_OUTWARD];
    td_describe_doublets(args, m, TD_INWARD, inner);
    td_describe_doublets(args, m, TD_OUTWARD, outer);
    td_sync_lanes();
    td_find_promising(inner, outer, &s->promising);
    for (int32_t next = 0; next < s->promising.count;) {
        td_sync_lanes(); /* each list is complete before it is read, and read before it is replaced */
        const int32_t matches = td_match_doublets(*inner, *outer, s->promising, &next, s->matches);
        td_sync_lanes();
        td_pack_pairs(inner, outer, s->matches, matches, &s->pairs);
        td_sync_lanes();
        td_fit_pairs(&args->cuts, m, &s->pairs, &s->triplets);
        td_sync_lanes();
        const uint64_t pairs = (uint64_t)s->pairs.count, triplets = (uint64_t)s->triplets.count;
        if (!td_can_afford(args, s, TD_FIT_WORK * pairs + TD_CONFIRMATION_WORK * triplets * triplets))
            return false;
        td_rank_triplets(args, m->hit, &s->triplets);
    }
    return true;
}

TD_INLINE bool td_search_middle(const td_seed_args *args, const td_middle *m, int lane, int32_t first_group,
                                td_searcher *s)
{
    td_list *inner = &s->doublets[TD_INWARD], *outer = &s->doublets[TD_OUTWARD];
    td_sync_lanes(); /* every lane has finished with the last middle hit's doublets */
    inner->count = 0;
    s->work += td_search_windows(args, m, lane, TD_OUTWARD, s->windows[TD_OUTWARD],
                                 s->window_counts[TD_OUTWARD], first_group, outer);
    if (outer->count > 0)
        s->work += td_search_windows(args, m, lane, TD_INWARD, s->windows[TD_INWARD],
                                     s->window_counts[TD_INWARD], first_group, inner);
    td_sync_lanes();

    if (inner->count == 0)
        return true;
    const int32_t most = inner->count > outer->count ? inner->count : outer->count;
    if (most > args->doublet_capacity) {
        if (td_is_leader()) {
            args->seed_counts[m->hit] = TD_MIDDLE_PENDING;
            td_atomic_min(&args->progress->minus_most_doublets, -most);
        }
        return true;
    }
    return td_can_afford(args, s, (uint64_t)inner->count * (uint64_t)outer->count) &&
           td_join_doublets(args, m, s);
}

TD_INLINE td_middle td_pick_middle(const td_seed_args *args, const td_hit_event *event, int32_t hit, int lane,
                                   const td_search_scratch *scratch)
{
    const td_sorted_hits *hits = &args->hits;
    td_middle m = {hit,
                   td_layer_of(args, hit),
                   hits->r[hit],
                   hits->z[hit],
                   scratch->cosine[lane],
                   scratch->sine[lane],
                   hits->var_r[hit],
                   hits->var_z[hit],
                   {scratch->tau[0][lane], scratch->tau[1][lane]},
                   scratch->max_length[lane],
                   false,
                   {0, 0}};
    m.has_cluster_cut = event->first_width != TD_NO_COLUMN && m.layer->is_barrel;
    if (m.has_cluster_cut) {
        const td_doublet_cuts *cuts = &args->cuts.doublet;
        const float width = args->batch.cluster_width[event->first_width + hits->row[hit] - event->first_hit];
        m.cluster_tau[0] = cuts->cluster_min_tau * (width - cuts->cluster_pitch);
        m.cluster_tau[1] = cuts->cluster_max_tau[0] +
                           cuts->cluster_max_tau[1] / (width + cuts->cluster_pitch) +
                           cuts->cluster_max_tau[2] * (width - cuts->cluster_pitch);
    }
    return m;
}

/* Searches from up to TD_LANES hits of one layer of one event. */
TD_INLINE void td_search_run(const td_seed_args *args, int32_t event_index, int32_t first, int count,
                             td_searcher *s, td_search_scratch *scratch)
{
    const td_hit_event *event = &args->batch.events[event_index];
    const int32_t layer = args->hits.layer[first], first_group = event_index * args->layer_count;
    td_middles middles =
        td_load_middles(args, &args->regions[event_index], &args->layers[layer], first, count);
    if (args->is_second_pass)
        middles.active =
            middles.active &
            td_less(td_to_float(td_to_bits(td_load_first((const float *)args->seed_counts + first, count))),
                    td_splat(0));
    uint32_t lanes = td_mask_bits(middles.active);
    if (!lanes || td_from_leader(td_is_over_limit(args, event_index)))
        return;

    td_sync_lanes(); /* every lane has finished with the last run's windows */
    td_store(scratch->tau[0], middles.tau[0]);
    td_store(scratch->tau[1], middles.tau[1]);
    td_store(scratch->max_length, middles.max_length);
    td_store(scratch->cosine, td_load(args->hits.x + first) / middles.r);
    td_store(scratch->sine, td_load(args->hits.y + first) / middles.r);
    s->window_counts[TD_INWARD] =
        td_find_windows(args, first_group, layer, &middles, TD_INWARD, s->windows[TD_INWARD]);
    s->window_counts[TD_OUTWARD] =
        td_find_windows(args, first_group, layer, &middles, TD_OUTWARD, s->windows[TD_OUTWARD]);
    td_sync_lanes();

    s->tally = &args->tallies[event_index].work;
    s->work = 0;
    while (lanes) {
        const int lane = td_take_lane(&lanes);
        const td_middle m = td_pick_middle(args, event, first + lane, lane, scratch);
        if (td_is_leader())
            args->seed_counts[m.hit] = 0;
        if (!td_search_middle(args, &m, lane, first_group, s))
            return;
    }
    if (td_is_leader())
        td_atomic_add64(s->tally, s->work);
}

TD_INLINE td_list td_take_list(float **space, int32_t stride, int fields)
{
    const td_list list = {*space, stride, 0};
    *space += (int64_t)fields * stride;
    return list;
}

TD_INLINE void td_search_seeds(const td_seed_args *args, int64_t item, td_search_scratch *scratch)
{
    const int32_t stride = TD_SEED_STRIDE(args);
    float *space = args->workspaces + item * TD_SEED_WORKSPACE(args);
    td_searcher s;
    s.doublets[TD_INWARD] = td_take_list(&space, stride, TD_DOUBLET_FIELDS);
    s.doublets[TD_OUTWARD] = td_take_list(&space, stride, TD_DOUBLET_FIELDS);
    s.promising = td_take_list(&space, stride, 1);
    s.pairs = td_take_list(&space, stride, 2 * TD_FITTED_FIELDS);
    s.triplets = td_take_list(&space, stride, TD_TRIPLET_FIELDS);
    s.matches = (td_match *)td_take_list(&space, stride, TD_MATCH_FIELDS).columns;
    s.windows[TD_INWARD] = (td_window *)space;
    s.windows[TD_OUTWARD] = s.windows[TD_INWARD] + args->layer_count;

    const int32_t sorted = td_sorted_count(args),
                  chunk = args->chunk_hits < TD_LANES ? args->chunk_hits : TD_LANES;
    for (;;) {
        int32_t first =
            chunk * td_from_leader(td_is_leader() ? td_atomic_add(&args->progress->next_chunk, 1) : 0);
        if (first >= sorted)
            return;
        const int32_t end = first + chunk < sorted ? first + chunk : sorted;
        while (first < end) {
            const int32_t event = td_event_of_row(&args->batch, args->hits.row[first]);
            const int32_t layer_end =
                td_group_start(args, (int64_t)event * args->layer_count + args->hits.layer[first] + 1);
            const int32_t stop = layer_end < end ? layer_end : end;
            td_search_run(args, event, first, stop - first, &s, scratch);
            first = stop;
        }
    }
}

#endif
