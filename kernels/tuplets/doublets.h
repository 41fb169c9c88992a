/* The first step of pixel_tracks. It lists each hit's doublets with the layers inside it.
 *
 * The seeder's windows and search (kernels/seeds/doublets.h) find the likely partners, by phi, z0 and a loose
 * cut on pT. This file applies the exact cuts, and stores what linking needs of each doublet. */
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

/* Fills in a sorted hit's `points`, `hits` and `crowding`. */
TD_INLINE void td_describe_hit(const td_tuplet_args *args, int64_t hit)
{
    const float least_hits = 100; /* added to each layer's, so that even a sparse event allows for chance */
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

/* Whether an event has spent more than its limit on work. It is then refused. */
TD_INLINE bool td_is_exhausted(const td_tuplet_tally *tally)
{
    return td_atomic_load64(&tally->work) > tally->max_work;
}

/* Adds to an event's work from a wide kernel, and returns whether the event is still within its limit. */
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

/* The helix from the beam line through a vector of points and on to one outer hit. */
typedef struct {
    td_vf r, tau, bend, skew; /* r is each point's; the rest are as the TD_PAIRED_ columns */
    td_vf sine, inverse_s;    /* the sine of the angle in phi between the two; 1 over their distance in x-y */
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
    /* The last factor allows, roughly, for the arc being longer than its chord. */
    shape.tau = (to[2] - from.z) * shape.inverse_s * (1.0F - shape.sine * shape.sine * (1.0F / 6));
    return shape;
}

/* Rejects a doublet whose slope disagrees with a hit's cluster. A track crosses a barrel sensor over a length
 * in z of its thickness times |tau|. A `length` of zero was not given, and passes. */
TD_INLINE td_mask td_suits_cluster(const td_tuplet_cuts *cuts, td_vf length, td_vf tau)
{
    return td_less_equal(length, td_splat(0)) |
           td_between(td_splat(-cuts->cluster_tolerance[0]), length - cuts->sensor_thickness * td_abs(tau),
                      td_splat(cuts->cluster_tolerance[1]));
}

/* A doublet's share of the variance of the kink in phi where it meets another, in radians^2: half of the
 * scattering at the hit that they share, and the errors of its own two hits. */
TD_INLINE td_vf td_kink_variance(const td_tuplet_args *args, int layer, const td_doublet_shape *shape)
{
    const float stiffest = 0.2F; /* the least 1 / pT, since two hits cannot show that it is smaller */
    const td_tuplet_layer *own = &args->layers[layer];
    const td_fit_surface *surface = &args->geometry.surfaces[own->surface];
    const td_seed_layer *searched = &args->seeding.layers[layer];
    const float least = stiffest + searched->weakness * (1 - stiffest);
    const td_vf q_over_pt = shape->bend * (2.0F / searched->bending);
    /* A barrel's slant is sqrt(1 + tau^2). The larger of two straight lines is within 12% of that. */
    const float steep_offset = 0.25F, shallow_slope = 0.3F;
    /* A hit's variance enters a kink twice if it is the middle hit, and once otherwise. */
    const float error_shares = 3.0F;
    const td_vf steep = td_abs(shape->tau);
    const td_vf slant =
        surface->is_barrel
            ? td_min(td_max(steep + steep_offset, 1.0F + shallow_slope * steep), td_splat(surface->max_slant))
            : td_splat(1);
    return (0.5F * own->scattering) * slant * (q_over_pt * q_over_pt + least * least) +
           (error_shares * own->variance) * shape->inverse_s * shape->inverse_s;
}

/* Applies the exact cuts to `found`, which lists inner hits of one layer. It rejects a doublet that does not
 * go outwards, that bends too much for min_pt even after the allowance for d0, that is outside its layer
 * pair's limits, or that a cluster rules out. The rest are closed up, with all their columns. Returns their
 * number. */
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
        td_sync_elements(); /* the indices are written before they are read, and read before they move */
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
    float most[TD_ELEMENTS];      /* an upper bound on each hit's doublets */
    float discarded[TD_ELEMENTS]; /* takes the stores of a search that only counts */
} td_doublet_scratch;

/* Narrows a window by its layer pair's limits on the outer hit and on phi. Returns the number of hits that
 * are left in each element's window. */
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
    const float half = (TD_ROUNDING_MARGIN * pair->max_dphi + TD_PHI_ROUNDING) * ((float)bins / (2 * TD_PI));
    const td_vf centre = m->phi + (float)bins; /* the bounds keep it inside, even where there is no window */
    const td_vf first = td_min(td_max(td_load(window->first_bin), centre - half), centre),
                last = td_max(td_min(td_load(window->last_bin), centre + half), centre);
    td_sync_elements(); /* every element reads the old mask before it is replaced */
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

/* The part of the pool that a search has reserved, and not yet filled. */
typedef struct {
    int32_t next, end;
} td_doublet_block;

/* Makes sure that `block` has room for `doublets` more, by reserving a new one if need be. Returns false if
 * the pool is full. */
TD_INLINE bool td_make_room(const td_tuplet_args *args, td_doublet_block *block, int32_t doublets)
{
    const int32_t needed = doublets + TD_MAX_ELEMENTS;
    if (block->end - block->next >= needed)
        return true;
    const int32_t size = 2 * needed + args->doublet_block; /* twice, so that at most half is wasted */
    const uint64_t first = td_is_leader() ? td_atomic_add64(&args->used->doublets, (uint64_t)size) : 0;
    block->next =
        td_from_leader(first + (uint64_t)size <= (uint64_t)args->doublet_room ? (int32_t)first : -1);
    block->end = block->next + size;
    return block->next >= 0;
}

/* Finds and stores one outer hit's doublets. Returns how many the loose search found, and adds their work.
 * That includes the square of their number, for the links and n-tuplets that they will make, so a crowd is
 * refused before its doublets have to be stored. */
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

/* Finds the windows of a vector of outer hits, from `first`. Returns a bit for each that has any hit in
 * them. */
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
    const float round_up = 1.0001F; /* a float may hold a large count as a little too few */
    td_store(scratch->most, most * round_up);
    td_store(scratch->tau[0], m.tau[0]);
    td_store(scratch->tau[1], m.tau[1]);
    td_sync_elements();
    return td_mask_bits(td_less(td_splat(0), most));
}

/* Lists the doublets of each hit of a sector. It stops if the pool is full, or the event is over its
 * limit. */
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
