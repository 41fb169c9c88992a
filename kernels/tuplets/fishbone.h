/* Deals with the several hits that one particle leaves in a layer where modules overlap. This is Patatrack's
 * "fishbone".
 *
 * Those hits make nearly identical doublets with one outer hit, and each would grow into its own n-tuplet. So
 * only the shortest doublet is used. The other hits join the track once it has been accepted. */
#ifndef TD_KERNELS_TUPLETS_FISHBONE_H
#define TD_KERNELS_TUPLETS_FISHBONE_H

#include "kernels/tuplets/doublets.h"

/* Loads a vector of one column of doublets, from `at`. The caller must mask the elements past the list's
 * end. */
TD_INLINE td_vf td_load_paired(const td_list *list, int field, int32_t at)
{
    return td_load_padded(td_column(list, field) + at, list->count - at);
}

/* Which of a vector of doublets pass within fishbone_distance of a hit at radius `r`. That hit's own doublet
 * has `tau` and `bend`. All the doublets share their other hit, which is `dr` away in r. */
TD_INLINE td_mask td_are_aligned(const td_tuplet_cuts *cuts, td_vf taus, td_vf bends, float tau, float bend,
                                 float r, float dr)
{
    const td_vf along = (taus - tau) * dr, across = (bends - bend) * (r * dr);
    const float secant2 = 1 + tau * tau;
    return td_less(along * along + across * across * secant2,
                   td_splat(cuts->fishbone_distance * cuts->fishbone_distance * secant2));
}

/* Whether doublet `own`, of a hit at radius `outer_r`, is redundant: another from the same layer is aligned
 * with it, and shorter. Ties go by position, since hits in one row of a sensor make doublets of equal length.
 * It is asked only of doublets that link, which few do. */
TD_INLINE bool td_gives_way(const td_tuplet_args *args, const td_list *list, int32_t own, float outer_r)
{
    const td_sorted_hits *hits = &args->seeding.hits;
    const int32_t hit = td_index_at(list->columns, own);
    const float *skews = td_column(list, TD_PAIRED_SKEW), r = hits->r[hit];
    for (int32_t at = 0; at < list->count; at += TD_ELEMENTS) {
        const td_mask rivals =
            td_first_elements(list->count - at) &
            td_less_equal(td_load_paired(list, TD_PAIRED_SKEW, at), td_splat(skews[own])) &
            td_are_aligned(&args->cuts, td_load_paired(list, TD_PAIRED_TAU, at),
                           td_load_paired(list, TD_PAIRED_BEND, at), td_column(list, TD_PAIRED_TAU)[own],
                           td_column(list, TD_PAIRED_BEND)[own], r, outer_r - r);
        const uint32_t itself = (uint32_t)(own - at) < TD_ELEMENTS ? 1U << (own - at) : 0;
        for (uint32_t elements = td_mask_bits(rivals) & ~itself; elements;) {
            const int32_t place = at + td_take_element(&elements), rival = td_index_at(list->columns, place);
            if (hits->layer[rival] == hits->layer[hit] &&
                (skews[place] < skews[own] || td_hit_precedes(hits, rival, hit)))
                return true;
        }
    }
    return false;
}

/* A track's hit whose overlaps are being collected. `anchor` is the track's hit in a neighbouring layer, and
 * `tau` and `bend` are of the doublet between them. `count` is the hits found in the layer so far. */
typedef struct {
    int32_t hit, anchor, count;
    float tau, bend;
} td_fishbone;

/* Inserts a hit in `merged`, which is in order of r. Hits beyond TD_HITS_PER_LAYER are only counted. */
TD_INLINE void td_add_overlap(const td_sorted_hits *hits, td_fishbone *bone, int32_t hit, int32_t *merged)
{
    int at = bone->count++;
    if (at >= TD_HITS_PER_LAYER || !td_is_leader())
        return;
    for (; at > 0; at--) {
        const int32_t other = merged[at - 1];
        if (hits->r[other] != hits->r[hit] ? hits->r[other] < hits->r[hit]
                                           : td_hit_precedes(hits, other, hit))
            break;
        merged[at] = other;
    }
    merged[at] = hit;
}

/* Adds those of the sorted hits `begin` to `end` - 1 that are aligned with the track's. */
TD_INLINE void td_collect_overlaps(const td_tuplet_args *args, td_fishbone *bone, int32_t begin, int32_t end,
                                   int32_t *merged)
{
    const td_sorted_hits *hits = &args->seeding.hits;
    const float r = hits->r[bone->hit], anchor_r = hits->r[bone->anchor];
    for (int32_t at = begin; at < end && bone->count <= TD_HITS_PER_LAYER; at += TD_ELEMENTS) {
        const td_points points = {td_load(hits->x + at), td_load(hits->y + at), td_load(hits->z + at)};
        const td_doublet_shape shape = td_shape_towards(points, args->points[bone->anchor].parts, anchor_r);
        const td_mask aligned =
            td_are_aligned(&args->cuts, shape.tau, shape.bend, bone->tau, bone->bend, r, anchor_r - r);
        for (uint32_t elements = td_mask_bits(td_first_elements(end - at) & aligned); elements;) {
            const int32_t hit = at + td_take_element(&elements);
            if (hit != bone->hit)
                td_add_overlap(hits, bone, hit, merged);
        }
    }
}

/* Writes all of a track's hits in the layer of `hit` to `merged`, and returns their number. If there are more
 * than overlapping modules can explain, it keeps only `hit`. */
TD_INLINE int32_t td_merge_layer(const td_tuplet_args *args, int32_t event, int32_t hit, int32_t anchor,
                                 int32_t *merged)
{
    const td_seed_args *seeding = &args->seeding;
    const td_sorted_hits *hits = &seeding->hits;
    const td_points point = {td_splat(hits->x[hit]), td_splat(hits->y[hit]), td_splat(hits->z[hit])};
    const td_doublet_shape shape = td_shape_towards(point, args->points[anchor].parts, hits->r[anchor]);
    td_fishbone bone = {hit, anchor, 0, td_own(shape.tau), td_own(shape.bend)};
    td_add_overlap(hits, &bone, hit, merged);

    const int32_t bins = seeding->cuts.phi_bins, layer = hits->layer[hit];
    const int64_t group = (int64_t)event * seeding->layer_count + layer;
    const td_layer_box box = seeding->boxes[group];
    const float depth =
        seeding->layers[layer].is_barrel ? box.r[1] - box.r[0] : (box.z[1] - box.z[0]) / fabsf(bone.tau);
    /* How far in phi a track turns while it crosses the layer's depth, with a fifth more as a margin. */
    const float margin = 1.2F;
    const float turn = margin * fabsf(bone.bend) * depth + args->cuts.fishbone_distance / hits->r[hit];
    const float half = (turn < 1 ? turn : 1) * ((float)bins / (2 * TD_PI)),
                centre = hits->phi[hit] + (float)bins;
    const int32_t first = (int32_t)(centre - half) & (bins - 1), last = (int32_t)(centre + half) & (bins - 1);
    const int32_t *offsets = seeding->bin_offsets + group * bins;
    if (first > last) /* the range wraps round at phi = pi */
        td_collect_overlaps(args, &bone, offsets[first], offsets[bins], merged);
    td_collect_overlaps(args, &bone, offsets[first > last ? 0 : first], offsets[last + 1], merged);
    if (bone.count <= TD_HITS_PER_LAYER)
        return bone.count;
    if (td_is_leader())
        merged[0] = hit;
    return 1;
}

/* Adds the overlaps to an n-tuplet that won the contest, and opens it for a second one. Two winners may then
 * turn out to be one particle. */
TD_INLINE void td_merge_overlaps(const td_tuplet_args *args, int64_t tuplet, void *unused)
{
    (void)unused;
    td_rival *rival = &args->contest.rivals[tuplet];
    const bool has_won = rival->state == TD_RIVAL_ACCEPTED;
    const int32_t *hits = args->tuplet_hits + tuplet * args->max_layers;
    int32_t *merged = args->merged + tuplet * args->max_layers * TD_HITS_PER_LAYER, count = 0;
    for (int i = has_won ? args->lengths[tuplet] - 1 : -1; i >= 0; i--)
        count += td_merge_layer(args, rival->event, hits[i], hits[i > 0 ? i - 1 : 1], merged + count);
    td_sync_elements(); /* every element reads the state before it changes */
    if (td_is_leader()) {
        rival->state = has_won ? TD_RIVAL_OPEN : TD_RIVAL_OUT;
        rival->hit_count = count;
    }
}

#endif
