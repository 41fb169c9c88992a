/* Finds the hit in a layer that best continues a track. The seeder's chaining and track following both use
 * it.
 *
 * The caller has a track in each element. td_open_window finds the phi bins that each track could reach.
 * td_search_hits then takes the tracks in turn, and tests each against a vector of its window's hits at a
 * time. td_hit_weight says how much likelier the best hit is to be the track's than to be there by chance.
 *
 * A hit's residual has two parts, where the track passes it: `left`, across the track in x-y, and `up`, in
 * z. */
#ifndef TD_KERNELS_HIT_SEARCH_H
#define TD_KERNELS_HIT_SEARCH_H

#include "kernels/hit_index.h"
#include "kernels/maths.h"

/* The most hits, and the most depths, that one search can exclude. */
enum { TD_SEARCH_BANS = 2, TD_SEARCH_DEPTHS = 3 };

/* Hits that match a track are weighed one by one. A real track has a few, but a heap of hits at one point
 * could hold a GPU for minutes. */
enum {
    TD_USUAL_MATCHES = 16,  /* this many count as no extra work */
    TD_MOST_MATCHES = 4096, /* beyond this, the search gives up and the event is refused */
    TD_MATCH_WORK = 64,     /* of each further match, in hits tried */
};

/* The hit that a track predicts in a layer. Lengths are in mm, and variances in mm^2. */
typedef struct {
    td_vf x, y, z, cos, sin, tau;      /* the track's position; cos(phi), sin(phi) and cot(theta) */
    td_vf curvature;                   /* 1/mm; positive to the left */
    td_vf radial_cos, radial_sin;      /* of the track's angle to the axis of the hits' var_r */
    td_vf var_left, var_z, covariance; /* of the prediction */
    td_vf hit_var_phi;                 /* of the layer's hits, along phi */
    td_vf is_barrel;                   /* 0 or 1 */
    /* The search passes over these hits, given as bits, and over hits at these depths. A depth is r in a
     * barrel and z on a disc, so it stands for a module that the track has a hit in already. */
    td_vf bans[TD_SEARCH_BANS], depths[TD_SEARCH_DEPTHS];
} td_sought_hit;

/* The hits within a track's reach in phi: `count` of them from `begin`. A window across phi = pi wraps round
 * from the layer's last hit to its first. */
typedef struct {
    td_vi begin, count, layer_end, layer_hits;
    td_vi centre_bin; /* the predicted phi's bin, plus phi_bins */
} td_hit_window;

typedef struct {
    td_vf hit; /* an index, as bits */
    /* The determinant is of the residual's covariance; `compatible` counts all matches. */
    td_vf chi2, determinant, compatible;
} td_best_hit;

/* A search's scratch: td_sought_hit, td_hit_window and td_best_hit in memory, with a row for each field, so
 * that one track's values can be read alone. */
typedef struct {
    float sought[sizeof(td_sought_hit) / sizeof(td_vf)][TD_ELEMENTS];
    float window[sizeof(td_hit_window) / sizeof(td_vi)][TD_ELEMENTS];
    float best[sizeof(td_best_hit) / sizeof(td_vf)][TD_ELEMENTS];
    float chi2[TD_ELEMENTS], determinant[TD_ELEMENTS]; /* of one vector of hits */
} td_search_columns;

#define TD_COLUMN_OF(type, field) (offsetof(type, field) / sizeof(td_vf))

/* Finds the hits within `reach` mm along phi of (x, y), whose radius is r. `first_bin` is the layer's
 * first. */
TD_INLINE td_hit_window td_open_window(const td_hit_index *index, td_vi first_bin, td_vf x, td_vf y, td_vf r,
                                       td_vf reach)
{
    const int32_t bins = index->phi_bins;
    const float per_radian = (float)bins / (2 * TD_PI);
    const float widening = 1.1F; /* a margin, since reach / r is the angle only while that is small */
    const float widest = (float)bins / 8; /* 45 degrees to each side, which bounds a vague track's work */
    const td_vf half = td_min(widening * per_radian * reach / r, td_splat(widest));
    /* A whole turn of bins is added to keep the bin positive. The bounds catch a NaN. */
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

/* The mean number of hits in a layer of the event whose bins start at `first_bin`. */
TD_INLINE td_vf td_mean_layer_hits(const td_hit_index *index, td_vi first_bin, int32_t layer_count)
{
    const td_vi hits = td_gather_ints(index->bin_offsets + layer_count * index->phi_bins, first_bin) -
                       td_gather_ints(index->bin_offsets, first_bin);
    return td_to_float(hits) * (1 / (float)layer_count);
}

/* Whether the layer was read out where a window is, so that a missing hit counts against a track. A layer, or
 * a sector of one, with next to no hits for so busy an event was not: what it has is noise, or belongs to
 * another region of interest. */
TD_INLINE td_mask td_was_read_out(const td_hit_index *index, td_vi first_bin, const td_hit_window *window,
                                  td_vf mean_layer_hits)
{
    /* Empirical: the least share of the mean layer's hits in a live layer, and in a live sector. */
    const float least_in_layer = 1.0F / 40, least_in_sector = 1.0F / (15 * TD_PHI_SECTORS);
    const int32_t width = index->phi_bins / TD_PHI_SECTORS;
    const td_vi sector = first_bin + (window->centre_bin & (index->phi_bins - width));
    const td_vi sector_hits =
        td_gather_ints(index->bin_offsets + width, sector) - td_gather_ints(index->bin_offsets, sector);
    return td_less(mean_layer_hits * least_in_layer, td_to_float(window->layer_hits)) &
           td_less(mean_layer_hits * least_in_sector, td_to_float(sector_hits + 1));
}

/* Copies the track of one element to all, to test it against a vector of hits. */
TD_INLINE td_sought_hit td_spread_sought(const td_search_columns *columns, int element)
{
    td_sought_hit sought;
    TD_UNROLL
    for (size_t i = 0; i < sizeof sought / sizeof(td_vf); i++)
        ((td_vf *)&sought)[i] = td_splat_index(td_index_at(columns->sought[i], element));
    return sought;
}

/* Rejects the hits, of the vector from `at`, that are too far from the track in z alone. That is safe,
 * because the chi2 of one part of a residual is never more than that of both, and the variance here is an
 * upper bound. Only a few in a hundred are left for td_match_hits. */
TD_INLINE td_mask td_is_level(const td_hit_index *index, const td_sought_hit *s, int32_t at, float max_chi2)
{
    const float rounding = 1.05F; /* a margin, so that rounding never rejects a match */
    const td_vf along = (td_load(index->x + at) - s->x) * s->cos + (td_load(index->y + at) - s->y) * s->sin;
    const td_vf up = td_load(index->z + at) - s->z - s->tau * along, tau2 = s->tau * s->tau;
    const td_vf var_up = s->var_z + tau2 * s->hit_var_phi * s->radial_sin * s->radial_sin +
                         td_load(index->var_z + at) + tau2 * td_load(index->var_r + at);
    return td_less_equal(up * up, (rounding * max_chi2) * var_up);
}

/* Tests the vector of hits from `at` in full. It rejects those whose chi2, with two degrees of freedom, is
 * over max_chi2, and those that the track excludes. Leaves each hit's chi2 and determinant in `columns`. */
TD_INLINE td_mask td_match_hits(const td_hit_index *index, const td_sought_hit *s, int32_t at, float max_chi2,
                                td_search_columns *columns)
{
    const float module_gap = 0.2F; /* mm; hits closer than this in depth are taken to be on one module */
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

/* Counts a hit as a match for the track of `element`, and keeps it if it is the best so far. `match` is the
 * hit's own element. */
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
        td_sync_elements(); /* every element reads the count before one adds to it */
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

/* Stores a struct of vectors, `bytes` long, with a row for each field. */
TD_INLINE void td_store_columns(float (*columns)[TD_ELEMENTS], const td_vf *fields, size_t bytes)
{
    TD_UNROLL
    for (size_t i = 0; i < bytes / sizeof(td_vf); i++)
        td_store(columns[i], fields[i]);
}

/* Starts loading each track's first hits. The windows lie far apart, so each would miss the cache five
 * times. */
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

/* Finds the best hit for each track whose bit is set in `elements`. Its chi2 is infinite where no hit
 * matches. */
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

/* The work of a search, in hits tried. A search that gave up costs more than `max_work`, so its event is
 * refused. */
TD_INLINE td_vf td_search_work(const td_hit_window *window, const td_best_hit *best, uint64_t max_work)
{
    const td_vf extra = td_max(best->compatible - (float)TD_USUAL_MATCHES, td_splat(0));
    return td_select(td_less(td_splat(TD_MOST_MATCHES), best->compatible), td_splat(2 * (float)max_work),
                     td_to_float(window->count) + (float)TD_MATCH_WORK * extra);
}

/* The log of the odds that the best hit is the track's: the density that the track predicts there, over the
 * density of the layer's hits.
 *
 * For a barrel, `area` is its surface in mm^2. A disc's hits thin out as 1 / r^2, so its `area` is per r^2;
 * the factor tau turns a residual in z into one in r. */
TD_INLINE td_vf td_hit_weight(const td_sought_hit *sought, const td_hit_window *window,
                              const td_best_hit *best, td_vf area, td_vf r)
{
    area *= td_select(td_less(td_splat(0), sought->is_barrel), td_splat(1), r * r * td_abs(sought->tau));
    const td_vf odds = area / (2 * TD_PI * td_sqrt(best->determinant) * td_to_float(window->layer_hits));
    const float least_odds = 1e-9F, most_odds = 1e9F; /* keep td_log's argument normal and finite */
    return td_log(td_min(td_max(odds, td_splat(least_odds)), td_splat(most_odds))) - 0.5F * best->chi2;
}

#endif
