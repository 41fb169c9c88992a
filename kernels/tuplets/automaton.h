/* The cellular automaton of pixel_tracks, which turns doublets into n-tuplets.
 *
 * Two doublets that share a hit are linked if they could be one track from the beam line. Two links lead on
 * from each other if they share a doublet and agree in curvature. A depth-first search goes inwards from each
 * link that no other continues, and each path that it finds is an n-tuplet. The search runs twice: to count
 * them, and to write them. */
#ifndef TD_KERNELS_TUPLETS_AUTOMATON_H
#define TD_KERNELS_TUPLETS_AUTOMATON_H

#include "kernels/tuplets/fishbone.h"

/* An outer hit that is being linked: its doublets, its radius, and its list of links so far. */
typedef struct {
    td_list doublets;
    float r;
    int32_t event, first_link;
    uint64_t work;
} td_linker;

/* Links doublet `own` of the outer hit to doublet `other` of `inner`. The difference between their bends
 * gives d0, and so the true curvature. If the pool is full, the link is only counted. */
TD_INLINE void td_add_link(const td_tuplet_args *args, td_linker *outer, int32_t own, const td_list *inner,
                           int32_t other)
{
    const td_list *list = &outer->doublets;
    const int32_t inner_hit = td_index_at(inner->columns, other);
    const float bend = td_column(list, TD_PAIRED_BEND)[own], skew = td_column(list, TD_PAIRED_SKEW)[own];
    const float d0 =
        (bend - td_column(inner, TD_PAIRED_BEND)[other]) / (td_column(inner, TD_PAIRED_SKEW)[other] - skew);
    const float span = outer->r - args->seeding.hits.r[inner_hit];
    const float kink = td_column(list, TD_PAIRED_VARIANCE)[own] + td_column(inner, TD_PAIRED_VARIANCE)[other];
    const td_link link = {inner_hit, td_index_at(list->columns, own), outer->first_link,       false,
                          false,     2 * (bend + d0 * skew),          4 * kink / (span * span)};
    outer->work += TD_LINK_WORK;
    if (!td_is_leader())
        return;
    const uint64_t at = td_atomic_add64(&args->used->links, 1);
    if (at < (uint64_t)args->link_room) {
        args->links[at] = link;
        outer->first_link = (int32_t)at;
    }
}

/* Tries to link doublet `own` to each doublet that ends at its inner hit, which is at radius `r`. It rejects
 * a pair with a kink in s-z, or whose circle misses the beam line by more than link_d0, beyond what
 * scattering and the hits' errors allow. A prompt track has neither. Redundant doublets (td_gives_way) make
 * no links. */
TD_INLINE void td_link_doublet(const td_tuplet_args *args, td_linker *outer, int32_t own,
                               const td_list *inner, float r)
{
    const td_tuplet_cuts *cuts = &args->cuts;
    const td_list *list = &outer->doublets;
    const float tau = td_column(list, TD_PAIRED_TAU)[own], bend = td_column(list, TD_PAIRED_BEND)[own],
                skew = td_column(list, TD_PAIRED_SKEW)[own],
                variance = td_column(list, TD_PAIRED_VARIANCE)[own];
    /* The factor 0.5 is there because scattering in the inner layer and the beam pipe doubles the variance in
     * phi. */
    const float secant2 = 1 + tau * tau, phi_weight = 0.5F * r * r * secant2,
                limit = cuts->link_sigmas * cuts->link_sigmas * secant2;
    outer->work += (uint64_t)inner->count;
    for (int32_t at = 0; at < inner->count; at += TD_ELEMENTS) {
        const td_vf dtau = td_load_paired(inner, TD_PAIRED_TAU, at) - tau;
        const td_vf excess = td_max(td_abs(td_load_paired(inner, TD_PAIRED_BEND, at) - bend) -
                                        cuts->link_d0 * (td_load_paired(inner, TD_PAIRED_SKEW, at) - skew),
                                    td_splat(0));
        uint32_t elements =
            td_mask_bits(td_first_elements(inner->count - at) &
                         td_less_equal(dtau * dtau + phi_weight * excess * excess,
                                       limit * (td_load_paired(inner, TD_PAIRED_VARIANCE, at) + variance)));
        if (!elements)
            continue;
        if (td_gives_way(args, list, own, outer->r))
            return;
        while (elements) {
            const int32_t other = at + td_take_element(&elements);
            outer->work += (uint64_t)(inner->count + list->count);
            if (!td_gives_way(args, inner, other, r))
                td_add_link(args, outer, own, inner, other);
        }
    }
}

typedef struct {
    float lists[3][TD_ELEMENTS]; /* td_tuplet_args.lists, for the inner hits of a vector of doublets */
} td_link_scratch;

/* A search adds its work to its event's tally once it has this much. */
enum { TD_WORK_BETWEEN_CHECKS = 1 << 16 };

/* Makes all the links that end at one outer hit. Returns false if the event goes over its limit. */
TD_INLINE bool td_link_hit(const td_tuplet_args *args, td_linker *outer, td_link_scratch *scratch)
{
    const td_list *list = &outer->doublets;
    for (int32_t at = 0; at < list->count; at += TD_ELEMENTS) {
        td_vf parts[4];
        td_sync_elements(); /* every element has finished with the last lists */
        td_store(scratch->lists[0], td_load_first(list->columns + at, list->count - at));
        td_gather_quads(args->lists, scratch->lists[0], parts);
        TD_UNROLL
        for (int i = 0; i < 3; i++)
            td_store(scratch->lists[i], parts[i]);
        td_sync_elements();
        uint32_t elements = td_mask_bits(td_first_elements(list->count - at)) &
                            ~td_mask_bits(td_equal(td_to_bits(parts[1]), 0));
        while (elements) {
            const int element = td_take_element(&elements);
            const td_list inner = td_doublets_from(args, td_index_at(scratch->lists[0], element),
                                                   td_index_at(scratch->lists[1], element));
            td_link_doublet(args, outer, at + element, &inner, scratch->lists[2][element]);
            if (outer->work < TD_WORK_BETWEEN_CHECKS)
                continue;
            if (!td_spend_together(&args->tallies[outer->event], outer->work))
                return false;
            outer->work = 0;
        }
    }
    return true;
}

/* Links the doublets of each hit of a sector. It does nothing if the pool of doublets overflowed. */
TD_INLINE void td_link_doublets(const td_tuplet_args *args, int64_t item, td_link_scratch *scratch)
{
    const td_sector sector = td_sector_of(args, item);
    td_linker outer;
    outer.event = sector.event;
    outer.work = 0;
    if (sector.begin == sector.end || args->used->doublets > (uint64_t)args->doublet_room ||
        td_from_leader(td_is_exhausted(&args->tallies[sector.event])))
        return;
    for (int32_t hit = sector.begin; hit < sector.end; hit++) {
        const float *list = args->lists[hit].parts;
        outer.doublets = td_doublets_from(args, td_index_at(list, 0), td_index_at(list, 1));
        outer.r = list[2];
        outer.first_link = TD_NO_LINK;
        if (!td_link_hit(args, &outer, scratch))
            return;
        if (td_is_leader())
            args->first_link[hit] = outer.first_link;
    }
    td_spend_together(&args->tallies[sector.event], outer.work);
}

/* In the kernels below, an item is a hit, with the links that end at it. */

/* The first link that ends at a hit. If the pool of links overflowed, there are none: the batch will be
 * searched again, and its work must not count twice. */
TD_INLINE int32_t td_links_of(const td_tuplet_args *args, int64_t hit)
{
    return args->used->links <= (uint64_t)args->link_room ? args->first_link[hit] : TD_NO_LINK;
}

/* The work that a hit's thread has done, and how much of that is in its event's tally. */
typedef struct {
    uint32_t done, counted;
} td_item_work;

/* Adds an item's work to its event's, once there is enough to matter. Returns false if the event is over its
 * limit. A hit that needs more than TD_MOST_HIT_WORK takes its event over, or its one thread could hold a GPU
 * for minutes. */
TD_INLINE bool td_spend_alone(const td_tuplet_args *args, int64_t hit, td_item_work *work)
{
    if (work->counted > TD_MOST_HIT_WORK)
        return false;
    if (work->done - work->counted < TD_TUPLET_WORK)
        return true;
    td_tuplet_tally *tally = &args->tallies[td_event_of_hit(args, hit)];
    const uint64_t more = work->done - work->counted + (work->done > TD_MOST_HIT_WORK ? tally->max_work : 0);
    work->counted = work->done;
    return td_atomic_add64(&tally->work, more) + more <= tally->max_work;
}

/* Whether a link goes from `inner` to `outer`, through any hit between them. */
TD_INLINE bool td_has_detour(const td_tuplet_args *args, int32_t inner, int64_t outer, td_item_work *work)
{
    for (int32_t at = args->first_link[outer]; at != TD_NO_LINK; at = args->links[at].next) {
        work->done += TD_STEP_WORK;
        if (args->links[at].inner == inner)
            return true;
    }
    return false;
}

/* Marks the links with a doublet that skips a hit it could have had. Doublets that skip a layer are for
 * tracks with no hit there. Where there is one, the longer n-tuplet through it is found anyway. */
TD_INLINE void td_mark_shortcuts(const td_tuplet_args *args, int64_t hit)
{
    td_item_work work = {0, 0};
    for (int32_t at = td_links_of(args, hit); at != TD_NO_LINK && td_spend_alone(args, hit, &work);
         at = args->links[at].next) {
        td_link *link = &args->links[at];
        link->is_shortcut = td_has_detour(args, link->middle, hit, &work) ||
                            td_has_detour(args, link->inner, link->middle, &work);
    }
}

/* Finds the first link, from `at` along its list, that leads on inwards from `link`; or TD_NO_LINK. It
 * rejects a link whose curvature differs by more than the errors and the field allow, since one track keeps
 * its curvature. */
TD_INLINE int32_t td_next_inwards(const td_tuplet_args *args, const td_link *link, int32_t at,
                                  td_item_work *work)
{
    const float sigmas = args->cuts.curvature_sigmas;
    const float field_change = 0.1F; /* the share by which an uneven field may change the curvature */
    for (; at != TD_NO_LINK; at = args->links[at].next) {
        const td_link *inner = &args->links[at];
        work->done += TD_STEP_WORK;
        if (inner->middle != link->inner || inner->is_shortcut)
            continue;
        const float change = inner->curvature - link->curvature, slack = field_change * link->curvature;
        if (change * change <= sigmas * sigmas * (inner->variance + link->variance) + slack * slack)
            break;
    }
    return at;
}

/* Marks each link that an outer one leads on to. The links that stay unmarked are the roots of the search. */
TD_INLINE void td_mark_continued(const td_tuplet_args *args, int64_t hit)
{
    td_item_work work = {0, 0};
    for (int32_t at = td_links_of(args, hit); at != TD_NO_LINK && td_spend_alone(args, hit, &work);
         at = args->links[at].next) {
        const td_link *link = &args->links[at];
        if (link->is_shortcut)
            continue;
        for (int32_t inner = td_next_inwards(args, link, args->first_link[link->middle], &work);
             inner != TD_NO_LINK; inner = td_next_inwards(args, link, args->links[inner].next, &work))
            td_atomic_exchange(&args->links[inner].is_continued, true);
    }
}

/* Writes the hits of a path of links that ends at `hit`, from the outside in. */
TD_INLINE void td_write_tuplet(const td_tuplet_args *args, int64_t tuplet, int64_t hit, const int32_t *path,
                               int links)
{
    int32_t *hits = args->tuplet_hits + tuplet * args->max_layers;
    args->lengths[tuplet] = links + 2;
    args->contest.rivals[tuplet].event = td_event_of_hit(args, hit);
    hits[0] = (int32_t)hit;
    hits[1] = args->links[path[0]].middle;
    for (int i = 0; i < links; i++)
        hits[2 + i] = args->links[path[i]].inner;
}

/* Follows every path from link `root` to its inner end. Each with min_layers hits is an n-tuplet, and is
 * written if `writes`. Returns `count` plus their number. */
TD_INLINE int32_t td_search_from(const td_tuplet_args *args, int64_t hit, int32_t root, int32_t count,
                                 bool writes, td_item_work *work)
{
    int32_t *path = args->paths + hit * args->max_layers;
    path[0] = root;
    int32_t from = args->first_link[args->links[root].middle];
    bool has_backed_up = false;
    for (int links = 1; links > 0 && (writes || td_spend_alone(args, hit, work));) {
        const int32_t next = td_next_inwards(args, &args->links[path[links - 1]], from, work);
        if (next != TD_NO_LINK) {
            path[links++] = next;
            from = args->first_link[args->links[next].middle];
            has_backed_up = false;
            continue;
        }
        if (!has_backed_up && links + 2 >= args->cuts.min_layers) {
            if (writes)
                td_write_tuplet(args, args->tuplet_offsets[hit] + count, hit, path, links);
            count++;
            work->done += TD_TUPLET_WORK;
        }
        from = args->links[path[--links]].next;
        has_backed_up = true;
    }
    return count;
}

/* Searches from every root that ends at a hit, and returns the number of n-tuplets. */
TD_INLINE int32_t td_search_tuplets(const td_tuplet_args *args, int64_t hit, bool writes)
{
    td_item_work work = {0, 0};
    int32_t count = 0;
    for (int32_t at = args->first_link[hit]; at != TD_NO_LINK; at = args->links[at].next)
        if (!args->links[at].is_shortcut && !args->links[at].is_continued)
            count = td_search_from(args, hit, at, count, writes, &work);
    return count;
}

TD_INLINE void td_count_tuplets(const td_tuplet_args *args, int64_t hit)
{
    const bool has_links =
        td_links_of(args, hit) != TD_NO_LINK && !td_is_exhausted(&args->tallies[td_event_of_hit(args, hit)]);
    args->tuplet_offsets[hit] = has_links ? td_search_tuplets(args, hit, false) : 0;
}

/* Adds a hit's n-tuplets to its event's total. An event that went over its limit keeps none. */
TD_INLINE void td_tally_tuplets(const td_tuplet_args *args, int64_t hit)
{
    if (args->tuplet_offsets[hit] == 0)
        return;
    td_tuplet_tally *tally = &args->tallies[td_event_of_hit(args, hit)];
    if (td_is_exhausted(tally))
        args->tuplet_offsets[hit] = 0;
    td_atomic_add64(&tally->tuplets, (uint64_t)args->tuplet_offsets[hit]);
}

TD_INLINE void td_write_tuplets(const td_tuplet_args *args, int64_t hit)
{
    if (args->tuplet_offsets[hit + 1] > args->tuplet_offsets[hit])
        td_search_tuplets(args, hit, true);
}

#endif
