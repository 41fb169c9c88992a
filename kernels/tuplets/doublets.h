/* Lists each hit's doublets with the layers inside it. The seeder's search applies the cuts on phi bins, z0
 * and roughly on momentum. The rest are here. */
#ifndef TD_KERNELS_TUPLETS_DOUBLETS_H
#define TD_KERNELS_TUPLETS_DOUBLETS_H

#include "kernels/fit/material.h"
#include "kernels/fit/selection.h"
#include "kernels/seeds/doublets.h"
#include "kernels/tuplets/args.h"

TD_INLINE int32_t td_event_of_hit(const td_tuplet_args *args, int64_t hit)
{
    return td_event_of_row(&args->seeding.batch, args->seeding.hits.row[hit]);
}

TD_INLINE void td_describe_hit(const td_tuplet_args *args, int64_t hit)
{
    const float least_hits = 100; /* so that chance is not ruled out in a sparse event */
    const td_seed_args *seeding = &args->seeding;
    const td_sorted_hits *sorted = &seeding->hits;
    if (hit >= td_sorted_count(seeding))
        return;
    const int32_t row = sorted->row[hit], layer = sorted->layer[hit], number = td_event_of_hit(args, hit);
    const td_hit_event *event = &seeding->batch.events[number];
    const bool has_length = event->first_width != TD_NO_COLUMN && seeding->layers[layer].is_barrel;
    const float length =
        has_length ? seeding->batch.cluster_width[event->first_width + row - event->first_hit] : 0;
    const td_quad point = {{sorted->x[hit], sorted->y[hit], sorted->z[hit], length}};
    args->points[hit] = point;
    args->hits[hit] = td_look_up_hit(&seeding->batch, &args->geometry, event, row);
    const int64_t group = (int64_t)number * seeding->layer_count + layer;
    const int32_t in_layer = td_group_start(seeding, group + 1) - td_group_start(seeding, group);
    args->crowding[hit] = ((float)in_layer + least_hits) / args->layers[layer].area;
}

TD_INLINE bool td_is_exhausted(const td_tuplet_tally *tally)
{
    return td_atomic_load64(&tally->work) > tally->max_work;
}

/* For wide kernels: counts work, and says whether the event is still within its limit. */
TD_INLINE bool td_spend_together(td_tuplet_tally *tally, uint64_t work)
{
    return td_from_leader(td_is_leader() && td_atomic_add64(&tally->work, work) + work <= tally->max_work);
}

/* The hits of one layer of one event, within a range of phi. */
typedef struct {
    int32_t begin, end, event, layer;
} td_sector;

TD_INLINE td_sector td_sector_of(const td_tuplet_args *args, int64_t item)
{
    const td_seed_args *seeding = &args->seeding;
    const int32_t bins = seeding->cuts.phi_bins / args->sectors, group = (int32_t)item / args->sectors;
    const td_sector sector = {seeding->bin_offsets[item * bins], seeding->bin_offsets[(item + 1) * bins],
                              group / seeding->layer_count, group % seeding->layer_count};
    return sector;
}

TD_INLINE td_list td_doublets_from(const td_tuplet_args *args, int32_t first, int32_t count)
{
    const td_list list = {args->doublets + first, args->doublet_room + TD_MAX_ELEMENTS, count};
    return list;
}

/* Of the helix from the beam line through each element's point, and on to one hit. */
typedef struct {
    td_vf r, tau, bend, skew;
    td_vf sine, inverse_s; /* of the angle between the two in phi; of the chord in x-y */
} td_doublet_shape;

TD_INLINE td_doublet_shape td_shape_towards(td_points from, const float to[3], float to_r)
{
    const td_vf dx = to[0] - from.x, dy = to[1] - from.y, s = td_sqrt(dx * dx + dy * dy);
    td_doublet_shape shape;
    shape.r = td_radius_of(from);
    const td_vf radii = shape.r * to_r, inverse = 1.0F / (s * radii);
    shape.inverse_s = inverse * radii;
    shape.skew = inverse * s;
    shape.sine = (from.x * dy - from.y * dx) * shape.skew;
    shape.bend = shape.sine * shape.inverse_s;
    shape.tau = (to[2] - from.z) * shape.inverse_s * (1.0F - shape.sine * shape.sine * (1.0F / 6));
    return shape;
}

/* A track crosses a barrel sensor in a length of z that its slope predicts. Zero is not given. */
TD_INLINE td_mask td_suits_cluster(const td_tuplet_cuts *cuts, td_vf length, td_vf tau)
{
    return td_less_equal(length, td_splat(0)) |
           td_between(td_splat(-cuts->cluster_tolerance[0]), length - cuts->sensor_thickness * td_abs(tau),
                      td_splat(cuts->cluster_tolerance[1]));
}

/* Half of the scattering at a hit is each doublet's, and all of its own ends' errors. */
TD_INLINE td_vf td_kink_variance(const td_tuplet_args *args, int layer, const td_doublet_shape *shape)
{
    const float stiffest = 0.2F; /* 1 / pT; a doublet cannot tell that it is less */
    const td_tuplet_layer *own = &args->layers[layer];
    const td_fit_surface *surface = &args->geometry.surfaces[own->surface];
    const td_seed_layer *searched = &args->seeding.layers[layer];
    const float least = stiffest + searched->weakness * (1 - stiffest);
    const td_vf q_over_pt = shape->bend * (2.0F / searched->bending);
    const td_vf steep = td_abs(shape->tau); /* a barrel's path is within 12% of sqrt(1 + tau^2) */
    const td_vf slant = surface->is_barrel
                            ? td_min(td_max(steep + 0.25F, 1.0F + 0.3F * steep), td_splat(surface->max_slant))
                            : td_splat(1);
    return (0.5F * own->scattering) * slant * (q_over_pt * q_over_pt + least * least) +
           (3.0F * own->variance) * shape->inverse_s * shape->inverse_s;
}

/* `found` has only inner hits, of one layer. Keeps those that pass, in place, with their other columns. */
TD_INLINE int32_t td_refine_doublets(const td_tuplet_args *args, const td_middle *outer, int layer,
                                     const td_layer_pair *pair, const td_list *found)
{
    const td_tuplet_cuts *cuts = &args->cuts;
    const td_quad own = args->points[outer->hit];
    const td_doublet_cuts *search = &args->seeding.cuts.doublet;
    const td_seed_layer *own_layer = &args->seeding.layers[args->seeding.hits.layer[outer->hit]];
    const float max_bend = 0.5F * own_layer->bending / search->min_pt[0];
    int32_t kept = 0;
    td_pad_indices(found, TD_PAIRED_HIT);
    for (int32_t at = 0; at < found->count; at += TD_ELEMENTS) {
        td_vf parts[4], columns[TD_PAIRED_FIELDS];
        td_sync_elements(); /* the indices are written before they are read, and read before they are moved */
        td_gather_quads(args->points, found->columns + at, parts);
        columns[TD_PAIRED_HIT] = td_load(found->columns + at);
        td_sync_elements();
        const td_points inner = {parts[0], parts[1], parts[2]};
        const td_doublet_shape shape = td_shape_towards(inner, own.parts, outer->r);
        const td_vf dr = outer->r - shape.r;
        td_mask passes =
            td_first_elements(found->count - at) & td_less(td_splat(0), dr) &
            td_less_equal(td_abs(shape.bend),
                          max_bend + td_d0_allowance(search, own_layer, TD_INWARD, dr) * shape.skew) &
            td_less_equal(td_abs(shape.sine), td_splat(pair->max_sine)) &
            td_between(td_splat(pair->inner_z[0]), inner.z, td_splat(pair->inner_z[1]));
        if (cuts->sensor_thickness > 0)
            passes = passes & td_suits_cluster(cuts, parts[3], shape.tau) &
                     td_suits_cluster(cuts, td_splat(own.parts[3]), shape.tau);
        columns[TD_PAIRED_TAU] = shape.tau;
        columns[TD_PAIRED_BEND] = shape.bend;
        columns[TD_PAIRED_SKEW] = shape.skew;
        columns[TD_PAIRED_VARIANCE] = td_kink_variance(args, layer, &shape);
        const uint32_t bits = td_mask_bits(passes);
        TD_UNROLL
        for (int field = 0; field < TD_PAIRED_FIELDS; field++)
            td_compress(td_column(found, field) + kept, columns[field], bits);
        kept += td_count_bits(bits);
    }
    td_sync_elements();
    return kept;
}

typedef struct {
    td_window windows[TD_MAX_INNER_LAYERS];
    float tau[2][TD_ELEMENTS];
    float most[TD_ELEMENTS]; /* doublets that each hit could have */
    float discarded[TD_ELEMENTS];
} td_doublet_scratch;

/* Applies what the pair says of the outer hits and of phi. Returns the hits left in each element's window. */
TD_INLINE td_vf td_narrow_window(const td_tuplet_args *args, const td_sector *sector, const td_middles *m,
                                 td_window *window)
{
    const td_seed_args *seeding = &args->seeding;
    const int32_t bins = seeding->cuts.phi_bins;
    const td_layer_pair *pair = &args->pairs[window->layer * seeding->layer_count + sector->layer];
    const uint32_t elements =
        window->elements &
        td_mask_bits(td_between(td_splat(pair->outer_z[0]), m->z, td_splat(pair->outer_z[1])) &
                     td_between(td_splat(pair->outer_r[0]), m->r, td_splat(pair->outer_r[1])));
    const float half = (1.001F * pair->max_dphi + 1e-5F) * ((float)bins / (2 * TD_PI));
    const td_vf centre = m->phi + (float)bins; /* an element with no window may hold anything */
    const td_vf first = td_min(td_max(td_load(window->first_bin), centre - half), centre),
                last = td_max(td_min(td_load(window->last_bin), centre + half), centre);
    td_sync_elements(); /* every element has read the old mask */
    td_store(window->first_bin, first);
    td_store(window->last_bin, last);
    if (td_is_leader())
        window->elements = elements;
    if (!elements)
        return td_splat(0);

    const int32_t *offsets =
        seeding->bin_offsets + ((int64_t)sector->event * seeding->layer_count + window->layer) * bins;
    const td_vi from = td_truncate(first) & (bins - 1), to = td_truncate(last) & (bins - 1);
    const td_vf between = td_to_float(td_gather_ints(offsets + 1, to) - td_gather_ints(offsets, from));
    const td_mask is_across_seam = td_less(td_to_float(to), td_to_float(from));
    const td_vf hits =
        between + td_select(is_across_seam, td_splat((float)(offsets[bins] - offsets[0])), td_splat(0));
    return td_select(td_equal((td_to_bits(td_splat_index((int32_t)elements)) >> td_element_index()) & 1, 1),
                     hits, td_splat(0));
}

/* The part of the pool that a search has taken and not yet filled. */
typedef struct {
    int32_t next, end;
} td_doublet_block;

/* False if the pool is full. */
TD_INLINE bool td_make_room(const td_tuplet_args *args, td_doublet_block *block, int32_t doublets)
{
    const int32_t needed = doublets + TD_MAX_ELEMENTS;
    if (block->end - block->next >= needed)
        return true;
    const int32_t size = 2 * needed + args->doublet_block; /* so that at most half is left over */
    const uint64_t first = td_is_leader() ? td_atomic_add64(&args->used->doublets, (uint64_t)size) : 0;
    block->next =
        td_from_leader(first + (uint64_t)size <= (uint64_t)args->doublet_room ? (int32_t)first : -1);
    block->end = block->next + size;
    return block->next >= 0;
}

/* Returns how many the seeder's search found, and adds their work. That includes their square, for the links
 * and n-tuplets that they will make: a crowd is then refused before its doublets have to be held. */
TD_INLINE int32_t td_list_doublets(const td_tuplet_args *args, const td_sector *sector, int32_t hit,
                                   int element, int window_count, td_doublet_scratch *scratch,
                                   td_doublet_block *block, int64_t *work)
{
    const td_seed_args *seeding = &args->seeding;
    const td_middle outer = {hit,
                             seeding->hits.r[hit],
                             seeding->hits.z[hit],
                             {scratch->tau[0][element], scratch->tau[1][element]},
                             INFINITY,
                             false,
                             {0, 0}};
    int32_t count = 0, likely = 0;
    for (const td_window *window = scratch->windows; window < scratch->windows + window_count; window++) {
        td_list found = td_doublets_from(args, block->next + count, 0);
        if (args->only_counts)
            found.columns = scratch->discarded;
        *work += td_search_windows(seeding, &outer, element, TD_INWARD, window, 1,
                                   sector->event * seeding->layer_count, &found);
        likely += found.count;
        if (found.count > 0 && !args->only_counts)
            count += td_refine_doublets(args, &outer, window->layer,
                                        &args->pairs[window->layer * seeding->layer_count + sector->layer],
                                        &found);
    }
    const td_quad list = {{td_own(td_splat_index(block->next)), td_own(td_splat_index(count)), outer.r, 0}};
    if (td_is_leader())
        args->lists[hit] = list;
    block->next += count;
    *work += (int64_t)likely * (TD_DOUBLET_WORK + likely);
    return likely;
}

/* Opens the windows of up to TD_ELEMENTS hits. Returns the elements that have any hits in them. */
TD_INLINE uint32_t td_open_windows(const td_tuplet_args *args, const td_sector *sector, int32_t first,
                                   td_doublet_scratch *scratch, int *window_count)
{
    const td_seed_args *seeding = &args->seeding;
    const td_middles m = td_load_middles(seeding, &seeding->regions[sector->event],
                                         &seeding->layers[sector->layer], first, sector->end - first);
    td_sync_elements(); /* every element has finished with the last windows */
    *window_count = td_find_windows(seeding, sector->event * seeding->layer_count, sector->layer, &m,
                                    TD_INWARD, scratch->windows);
    td_sync_elements();
    td_vf most = td_splat(0);
    for (int i = 0; i < *window_count; i++)
        most += td_narrow_window(args, sector, &m, &scratch->windows[i]);
    td_store(scratch->most, most * 1.0001F); /* for the rounding of a large count */
    td_store(scratch->tau[0], m.tau[0]);
    td_store(scratch->tau[1], m.tau[1]);
    td_sync_elements();
    return td_mask_bits(td_less(td_splat(0), most));
}

/* An item is a sector. */
TD_INLINE void td_find_doublets(const td_tuplet_args *args, int64_t item, td_doublet_scratch *scratch)
{
    const td_sector sector = td_sector_of(args, item);
    td_tuplet_tally *tally = &args->tallies[sector.event];
    td_doublet_block block = {0, 0};
    if (sector.begin == sector.end || td_from_leader(td_is_exhausted(tally)))
        return;
    for (int32_t first = sector.begin; first < sector.end; first += TD_ELEMENTS) {
        int window_count = 0;
        int64_t work = 0, likely = 0;
        for (uint32_t elements = td_open_windows(args, &sector, first, scratch, &window_count); elements;) {
            const int element = td_take_element(&elements);
            if (!args->only_counts && !td_make_room(args, &block, (int32_t)scratch->most[element]))
                return;
            likely += td_list_doublets(args, &sector, first + element, element, window_count, scratch, &block,
                                       &work);
        }
        if (args->only_counts && td_is_leader())
            td_atomic_add64(&tally->doublets, (uint64_t)likely);
        if (work > 0 && !td_spend_together(tally, (uint64_t)work))
            return;
    }
}

#endif
