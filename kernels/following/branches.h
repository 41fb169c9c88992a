/* Follows each active seed, one branch after another, and keeps its heaviest track.
 *
 * The first branch takes the best hit at every layer. Where it had another choice, a later branch starts
 * afresh from the seed with that hit banned. So no filter's state needs to be stored at a fork. */
#ifndef TD_KERNELS_FOLLOWING_BRANCHES_H
#define TD_KERNELS_FOLLOWING_BRANCHES_H

#include "kernels/following/follow.h"

/* Reads one branch's result. `result` points to its element of the columns that td_follow_branches fills. */
TD_INLINE float td_branch_field(const float *result, int field)
{
    return result[(int64_t)field * TD_ELEMENTS];
}

TD_INLINE int32_t td_branch_hit(const float *result, int step)
{
    return td_index_at(result, (int64_t)(TD_BRANCH_HITS + step) * TD_ELEMENTS);
}

/* Queues a branch for each hit in a layer that had more choices than the track took, unless it was hopeless
 * there. Layers before this branch's own fork are skipped, since its parent has queued those. */
TD_INLINE void td_queue_branches(const td_follow_args *args, const float *result, int32_t rank, int steps)
{
    td_followed *seed = &args->seeds[rank];
    const float *layers = args->hit_layers;
    const int32_t parent_ban = seed->branch.bans[0];
    bool is_beyond = parent_ban < 0;
    for (int step = 0;
         seed->branch.bans[1] < 0 && step < steps && seed->branch_count < args->cuts.max_branches; step++) {
        const int32_t hit = td_branch_hit(result, step);
        if (hit < 0)
            continue;
        is_beyond = is_beyond || layers[hit] == layers[parent_ban];
        int taken = 1;
        while (step + taken < steps && td_branch_hit(result, step + taken) >= 0 &&
               layers[td_branch_hit(result, step + taken)] == layers[hit])
            taken++;
        const td_branch branch = {{hit, parent_ban}};
        const bool has_hope =
            td_branch_field(result, TD_BRANCH_SO_FAR + step + taken - 1) + args->cuts.stop_weight >=
            args->cuts.hopeless_weight;
        if (is_beyond && td_branch_field(result, TD_BRANCH_RIVALS + step) > (float)taken && has_hope)
            args->branches[(int64_t)rank * args->cuts.max_branches + seed->branch_count++] = branch;
    }
}

/* Whether a track of slope `tau` meets hit `a` before `b`, which is on the same layer. */
TD_INLINE bool td_is_met_first(const td_follow_args *args, int32_t a, int32_t b, float tau, bool heads_inward)
{
    const float *x = args->hits.x, *y = args->hits.y, *z = args->hits.z;
    return args->layers[(int)args->hit_layers[a]].is_barrel > 0
               ? (x[a] * x[a] + y[a] * y[a] < x[b] * x[b] + y[b] * y[b]) != heads_inward
               : (z[a] - z[b]) * tau < 0;
}

/* Stores a branch's hits as its seed's track. Hits in one layer were taken best first, so they are sorted
 * into the order along the track, which the fit needs. */
TD_INLINE void td_keep_branch(const td_follow_args *args, const float *result, int32_t rank, int steps)
{
    int32_t *kept = args->track_places + (int64_t)rank * TD_MAX_TRACK_HITS, count = 0;
    int32_t first_here = 0; /* of the hits at the latest crossing */
    bool heads_inward = false, has_turned = false;
    for (int step = 0; step < steps && count < TD_MAX_TRACK_HITS; step++) {
        const float way = td_branch_field(result, TD_BRANCH_WAYS + step);
        first_here = way == 0 ? first_here : count;
        heads_inward = way == 0 ? heads_inward : way < 0;
        has_turned |= heads_inward;
        const int32_t hit = td_branch_hit(result, step);
        bool is_new = hit >= 0;
        for (int i = 0; has_turned && i < count; i++)
            is_new &= kept[i] != hit;
        if (!is_new)
            continue;
        int at = count++;
        for (;
             at > first_here && td_is_met_first(args, hit, kept[at - 1], args->seeds[rank].tau, heads_inward);
             at--)
            kept[at] = kept[at - 1];
        kept[at] = hit;
    }
    args->seeds[rank].hit_count = count;
}

/* Keeps a finished branch if it is its seed's heaviest so far, and sets up the next.
 * After the last, a trusted track marks its hits as taken, so that later rounds skip its other seeds. */
TD_INLINE void td_judge_branch(const td_follow_args *args, const float *result, int32_t rank)
{
    td_followed *seed = &args->seeds[rank];
    td_atomic_add64(&args->tallies[seed->event].work, (uint64_t)td_branch_field(result, TD_BRANCH_WORK));
    const int steps = (int)td_branch_field(result, TD_BRANCH_STEPS),
              holes = (int)td_branch_field(result, TD_BRANCH_HOLES);
    const float weight = td_branch_field(result, TD_BRANCH_WEIGHT);
    if (weight > seed->weight) {
        seed->weight = weight;
        seed->holes = holes;
        seed->z0 = td_branch_field(result, TD_BRANCH_Z0);
        td_keep_branch(args, result, rank, (int)td_branch_field(result, TD_BRANCH_KEPT_STEPS));
    }
    td_queue_branches(args, result, rank, steps);
    if (++seed->branches_run < seed->branch_count) {
        seed->branch = args->branches[(int64_t)rank * args->cuts.max_branches + seed->branches_run];
        return;
    }
    seed->state = seed->hit_count > 0 ? TD_SEED_TRACK : TD_SEED_DROPPED;
    for (int i = 0; seed->weight >= args->cuts.contest.trusted_weight && i < seed->hit_count; i++)
        td_atomic_store(&args->is_taken[args->track_places[(int64_t)rank * TD_MAX_TRACK_HITS + i]], 1);
}

typedef struct {
    td_search_columns search;
    /* Of the elements' seeds, as bits; the second half is room for td_compress. */
    float ranks[2 * TD_ELEMENTS];
} td_follow_scratch;

/* Removes from the first `count` ranks the seeds that are finished, or whose event is over its limit on work.
 * Returns how many are left. */
TD_INLINE int td_keep_active(const td_follow_args *args, float *ranks, int count)
{
    td_sync_elements();
    TD_EACH_ELEMENT (element, count) {
        td_followed *seed = &args->seeds[td_index_at(ranks, element)];
        if (td_atomic_load64(&args->tallies[seed->event].work) > args->cuts.max_work)
            seed->state = TD_SEED_DROPPED;
        if (seed->state != TD_SEED_ACTIVE)
            ranks[element] = td_own(td_splat_index(-1));
    }
    const td_vf own = td_load_first(ranks, count);
    const uint32_t active = td_mask_bits(td_first_elements(count)) & ~td_sign_bits(td_to_bits(own));
    td_sync_elements();
    td_compress(ranks, own, active);
    td_sync_elements();
    return td_count_bits(active);
}

/* One round of following. An item is a worker. A seed keeps its element until its last branch, and free
 * elements take new seeds, so no branch waits for another launch. */
TD_INLINE void td_follow_seeds(const td_follow_args *args, int64_t worker, td_follow_scratch *scratch)
{
    float *results = args->workspaces + worker * TD_FOLLOW_WORKSPACE(args), *ranks = scratch->ranks;
    td_road road = {results + (int64_t)TD_BRANCH_FIELDS * TD_MAX_ELEMENTS, NULL, 0};
    road.layers = road.marks + (int64_t)args->layer_count * TD_MAX_ELEMENTS;
    const int32_t active = args->class_offsets[TD_TAU_CLASSES];
    const int32_t share = active / args->sharers + 1, most = share < TD_ELEMENTS ? share : TD_ELEMENTS;
    for (int count = 0;;) {
        const int32_t at = td_from_leader(td_is_leader() ? td_atomic_add(args->next_place, most - count) : 0);
        const int fresh = active - at < most - count ? active - at : most - count;
        if (fresh > 0) {
            td_store_first(ranks + count, td_load_first((const float *)args->order + at, fresh), fresh);
            count = td_keep_active(args, ranks, count + fresh);
        } else if (count == 0 && at >= active)
            return;
        if (count == 0)
            continue;
        /* Spare elements repeat the last seed. */
        const td_vi element =
            td_truncate(td_min(td_to_float(td_element_index()), td_splat((float)(count - 1))));
        td_follow_branches(args, td_to_bits(td_gather(ranks, element)), &road, results, &scratch->search);
        td_sync_elements();
        TD_EACH_ELEMENT (own, count)
            td_judge_branch(args, results + own, td_index_at(ranks, own));
        count = td_keep_active(args, ranks, count);
    }
}

#endif
