/* Finds the hit of a layer that best continues a track. One track is in each element. */
#ifndef TD_KERNELS_HIT_SEARCH_H
#define TD_KERNELS_HIT_SEARCH_H

#include "kernels/hit_index.h"
#include "kernels/maths.h"

enum { TD_SEARCH_BANS = 2, TD_SEARCH_DEPTHS = 3 };
/* Compatible hits are weighed one by one. A real track has a few; a heap of them would hold a GPU for
 * minutes. */
enum { TD_USUAL_MATCHES = 16, TD_MOST_MATCHES = 4096, TD_MATCH_WORK = 64 };

/* A track where it meets a layer. Variances are in mm^2. */
typedef struct {
    td_vf x, y, z, cos, sin, tau; /* of phi; cot(theta) */
    td_vf curvature;              /* positive to the left */
    td_vf radial_cos, radial_sin; /* of its angle to the radius */
    td_vf var_left, var_z, covariance;
    td_vf hit_var_phi;
    td_vf is_barrel; /* 0 or 1 */
    /* What it may not take: these hits, as bits, and those at these depths (r in a barrel, z on a disc). */
    td_vf bans[TD_SEARCH_BANS], depths[TD_SEARCH_DEPTHS];
} td_sought_hit;

/* The hits within reach are `count` from `begin`, going on from the layer's first hit after its last. */
typedef struct {
    td_vi begin, count, layer_end, layer_hits;
    td_vi centre_bin; /* plus a turn */
} td_hit_window;

typedef struct {
    td_vf hit; /* an index, as bits */
    td_vf chi2, determinant, compatible;
} td_best_hit;

/* The three structs above, with a column for each field. */
typedef struct {
    float sought[sizeof(td_sought_hit) / sizeof(td_vf)][TD_ELEMENTS];
    float window[sizeof(td_hit_window) / sizeof(td_vi)][TD_ELEMENTS];
    float best[sizeof(td_best_hit) / sizeof(td_vf)][TD_ELEMENTS];
    float chi2[TD_ELEMENTS], determinant[TD_ELEMENTS]; /* of one vector of hits */
} td_search_columns;

#define TD_COLUMN_OF(type, field) (offsetof(type, field) / sizeof(td_vf))

/* The hits within `reach` mm of (x, y) along phi. `first_bin` is the layer's. */
TD_INLINE td_hit_window td_open_window(const td_hit_index *index, td_vi first_bin, td_vf x, td_vf y, td_vf r,
                                       td_vf reach)
{
    const int32_t bins = index->phi_bins;
    const float per_radian = (float)bins / (2 * TD_PI);
    const td_vf half = td_min(1.1F * per_radian * reach / r, td_splat((float)bins / 8));
    /* A turn is added to keep it positive, and the bounds catch a NaN. */
    const td_vf turn = td_splat((float)bins);
    const td_vf centre = turn + td_min(td_max((td_atan2(y, x) + TD_PI) * per_radian, td_splat(0)), turn);
    const td_vi first = td_truncate(centre - half) & (bins - 1),
                last = td_truncate(centre + half) & (bins - 1);

    td_hit_window window;
    window.centre_bin = td_truncate(centre);
    window.layer_end = td_gather_ints(index->bin_offsets + bins, first_bin);
    window.layer_hits = window.layer_end - td_gather_ints(index->bin_offsets, first_bin);
    window.begin = td_gather_ints(index->bin_offsets, first_bin + first);
    window.count = td_gather_ints(index->bin_offsets + 1, first_bin + last) - window.begin +
                   (window.layer_hits & (last - first) >> 31);
    return window;
}

/* The mean number of hits in an event's layers. */
TD_INLINE td_vf td_mean_layer_hits(const td_hit_index *index, td_vi first_bin, int32_t layer_count)
{
    const td_vi hits = td_gather_ints(index->bin_offsets + layer_count * index->phi_bins, first_bin) -
                       td_gather_ints(index->bin_offsets, first_bin);
    return td_to_float(hits) * (1 / (float)layer_count);
}

/* Whether a track that has no hit in a window should have left one. A layer, or a sector of one, with next to
 * no hits for so busy an event was not read out: what it has is noise, or is for another region of interest.
 */
TD_INLINE td_mask td_was_read_out(const td_hit_index *index, td_vi first_bin, const td_hit_window *window,
                                  td_vf mean_layer_hits)
{
    const int32_t width = index->phi_bins / TD_PHI_SECTORS;
    const td_vi sector = first_bin + (window->centre_bin & (index->phi_bins - width));
    const td_vi sector_hits =
        td_gather_ints(index->bin_offsets + width, sector) - td_gather_ints(index->bin_offsets, sector);
    return td_less(mean_layer_hits * (1.0F / 40), td_to_float(window->layer_hits)) &
           td_less(mean_layer_hits * (1.0F / (15 * TD_PHI_SECTORS)), td_to_float(sector_hits + 1));
}

/* One element's track, in every element. */
TD_INLINE td_sought_hit td_spread_sought(const td_search_columns *columns, int element)
{
    td_sought_hit sought;
    TD_UNROLL
    for (size_t i = 0; i < sizeof sought / sizeof(td_vf); i++)
        ((td_vf *)&sought)[i] = td_splat_index(td_index_at(columns->sought[i], element));
    return sought;
}

/* The elements of the vector of hits from `at` that are near enough in z alone. That is a few in a hundred.
 */
TD_INLINE td_mask td_is_level(const td_hit_index *index, const td_sought_hit *s, int32_t at, float max_chi2)
{
    const float rounding = 1.05F;
    const td_vf along = (td_load(index->x + at) - s->x) * s->cos + (td_load(index->y + at) - s->y) * s->sin;
    const td_vf up = td_load(index->z + at) - s->z - s->tau * along, tau2 = s->tau * s->tau;
    const td_vf var_up = s->var_z + tau2 * s->hit_var_phi * s->radial_sin * s->radial_sin +
                         td_load(index->var_z + at) + tau2 * td_load(index->var_r + at);
    return td_less_equal(up * up, (rounding * max_chi2) * var_up);
}

/* The elements of that vector that the track may take. Leaves their chi2 and determinant in the columns. */
TD_INLINE td_mask td_match_hits(const td_hit_index *index, const td_sought_hit *s, int32_t at, float max_chi2,
                                td_search_columns *columns)
{
    const float module_gap = 0.2F; /* mm */
    const td_vf x = td_load(index->x + at), y = td_load(index->y + at), z = td_load(index->z + at);
    const td_vf var_phi = s->hit_var_phi, var_r = td_load(index->var_r + at);
    const td_vf cos = s->radial_cos, sin = s->radial_sin, along = (x - s->x) * s->cos + (y - s->y) * s->sin;
    const td_vf left = (y - s->y) * s->cos - (x - s->x) * s->sin - 0.5F * s->curvature * along * along,
                up = z - s->z - s->tau * along;
    const td_vf var_left = s->var_left + var_phi * cos * cos + var_r * sin * sin;
    const td_vf var_up =
        s->var_z + td_load(index->var_z + at) + s->tau * s->tau * (var_phi * sin * sin + var_r * cos * cos);
    const td_vf covariance = s->covariance + s->tau * sin * cos * (var_phi - var_r);
    const td_vf determinant = var_left * var_up - covariance * covariance;
    const td_vf chi2 =
        (left * left * var_up - 2.0F * left * up * covariance + up * up * var_left) / determinant;
    td_store(columns->chi2, chi2);
    td_store(columns->determinant, determinant);

    td_mask is_allowed = td_between(td_splat(0), chi2, td_splat(max_chi2));
    const td_vf depth = td_select(td_less(td_splat(0), s->is_barrel), td_sqrt(x * x + y * y), z);
    TD_UNROLL
    for (int i = 0; i < TD_SEARCH_DEPTHS; i++)
        is_allowed = is_allowed & td_less(td_splat(module_gap), td_abs(depth - s->depths[i]));
    TD_UNROLL
    for (int i = 0; i < TD_SEARCH_BANS; i++)
        is_allowed =
            is_allowed &
            td_less(td_splat(0), td_abs(td_to_float(td_element_index() + at - td_to_bits(s->bans[i]))));
    return is_allowed;
}

/* Counts the hit in element `match` for the track of `element`, and keeps it if it is the best so far. */
TD_INLINE void td_weigh_match(td_search_columns *columns, int element, int match, int32_t hit)
{
    columns->best[TD_COLUMN_OF(td_best_hit, compatible)][element] += 1;
    if (columns->chi2[match] >= columns->best[TD_COLUMN_OF(td_best_hit, chi2)][element])
        return;
    columns->best[TD_COLUMN_OF(td_best_hit, hit)][element] = td_own(td_splat_index(hit));
    columns->best[TD_COLUMN_OF(td_best_hit, chi2)][element] = columns->chi2[match];
    columns->best[TD_COLUMN_OF(td_best_hit, determinant)][element] = columns->determinant[match];
}

/* Tries the hits from `begin` up to `end` on one element's track, a vector of them at a time. */
TD_INLINE void td_search_range(const td_hit_index *index, td_search_columns *columns, int element,
                               int32_t begin, int32_t end, float max_chi2)
{
    const td_sought_hit sought = td_spread_sought(columns, element);
    for (int32_t at = begin; at < end; at += TD_ELEMENTS) {
        const uint32_t level = td_mask_bits(td_is_level(index, &sought, at, max_chi2)) &
                               (end - at < TD_ELEMENTS ? (1U << (end - at)) - 1 : UINT32_MAX);
        if (!level)
            continue;
        const bool gives_up = columns->best[TD_COLUMN_OF(td_best_hit, compatible)][element] > TD_MOST_MATCHES;
        td_sync_elements(); /* every element has read that before one adds to it */
        if (gives_up)
            return;
        for (uint32_t matches = level & td_mask_bits(td_match_hits(index, &sought, at, max_chi2, columns));
             matches;) {
            const int match = td_take_element(&matches);
            if (td_runs_element(match))
                td_weigh_match(columns, element, match, at + match);
            td_sync_elements();
        }
    }
}

TD_INLINE void td_store_columns(float (*columns)[TD_ELEMENTS], const td_vf *fields, size_t bytes)
{
    TD_UNROLL
    for (size_t i = 0; i < bytes / sizeof(td_vf); i++)
        td_store(columns[i], fields[i]);
}

/* Each element's hits lie far from the last one's, in five columns. */
TD_INLINE void td_prefetch_windows(const td_hit_index *index, const td_search_columns *columns,
                                   uint32_t elements)
{
    while (elements) {
        const int32_t begin =
            td_index_at(columns->window[TD_COLUMN_OF(td_hit_window, begin)], td_take_element(&elements));
        td_prefetch(index->x + begin);
        td_prefetch(index->y + begin);
        td_prefetch(index->z + begin);
        td_prefetch(index->var_r + begin);
        td_prefetch(index->var_z + begin);
    }
}

/* Searches for each of `elements` in turn. The chi2 is infinite where no hit is compatible. */
TD_INLINE td_best_hit td_search_hits(const td_hit_index *index, const td_sought_hit *sought,
                                     const td_hit_window *window, uint32_t elements, float max_chi2,
                                     td_search_columns *columns)
{
    td_best_hit best = {td_splat(0), td_splat(INFINITY), td_splat(1), td_splat(0)};
    const td_vf window_bits[] = {td_from_bits(window->begin), td_from_bits(window->count),
                                 td_from_bits(window->layer_end), td_from_bits(window->layer_hits)};
    td_sync_elements(); /* every element has finished the last search */
    td_store_columns(columns->sought, (const td_vf *)sought, sizeof *sought);
    td_store_columns(columns->window, window_bits, sizeof window_bits);
    td_store_columns(columns->best, (const td_vf *)&best, sizeof best);
    td_sync_elements();
    elements &= td_sign_bits(-window->count);
    td_prefetch_windows(index, columns, elements);
    while (elements) {
        const int element = td_take_element(&elements);
        const int32_t layer_end =
                          td_index_at(columns->window[TD_COLUMN_OF(td_hit_window, layer_end)], element),
                      hits = td_index_at(columns->window[TD_COLUMN_OF(td_hit_window, layer_hits)], element);
        int32_t begin = td_index_at(columns->window[TD_COLUMN_OF(td_hit_window, begin)], element),
                end = begin + td_index_at(columns->window[TD_COLUMN_OF(td_hit_window, count)], element);
        /* A window across the seam at phi = pi is two ranges. */
        for (; end > layer_end - hits; begin = layer_end - hits, end -= hits)
            td_search_range(index, columns, element, begin, end < layer_end ? end : layer_end, max_chi2);
    }
    TD_UNROLL
    for (size_t i = 0; i < sizeof best / sizeof(td_vf); i++)
        ((td_vf *)&best)[i] = td_load(columns->best[i]);
    return best;
}

/* What a search counts for, in hits tried. One that gave up counts for more than `max_work`. */
TD_INLINE td_vf td_search_work(const td_hit_window *window, const td_best_hit *best, uint64_t max_work)
{
    const td_vf extra = td_max(best->compatible - (float)TD_USUAL_MATCHES, td_splat(0));
    return td_select(td_less(td_splat(TD_MOST_MATCHES), best->compatible), td_splat(2 * (float)max_work),
                     td_to_float(window->count) + (float)TD_MATCH_WORK * extra);
}

/* The log of the density of the track's hit over that of the layer's hits. `area` is that of a barrel; for a
 * disc, whose hits thin out as 1 / r^2, it is per r^2, and z stands for r times tau. */
TD_INLINE td_vf td_hit_weight(const td_sought_hit *sought, const td_hit_window *window,
                              const td_best_hit *best, td_vf area, td_vf r)
{
    area *= td_select(td_less(td_splat(0), sought->is_barrel), td_splat(1), r * r * td_abs(sought->tau));
    const td_vf odds = area / (2 * TD_PI * td_sqrt(best->determinant) * td_to_float(window->layer_hits));
    return td_log(td_min(td_max(odds, td_splat(1e-9F)), td_splat(1e9F))) - 0.5F * best->chi2;
}

#endif
