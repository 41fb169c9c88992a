/* Makes vertices from clusters of tracks. Each cluster gives one candidate, or two if it is too wide. Every
 * track then chooses its likeliest candidate, and the candidates are fitted again from those tracks. */
#ifndef TD_KERNELS_VERTICES_FIT_H
#define TD_KERNELS_VERTICES_FIT_H

#include "kernels/vertices/density.h"

typedef struct {
    double z, weight, chi2;
    int32_t count;
} td_z_mean;

/* The mean z0 of args->members from `begin` up to `end`, which must not be empty. Each weighs 1 over its
 * spread. */
TD_INLINE td_z_mean td_mean_of_members(const td_vertex_args *args, int32_t begin, int32_t end)
{
    const double origin = (double)args->z[args->members[begin]];
    double weights = 0, sum = 0, squares = 0;
    for (int32_t i = begin; i < end; i++) {
        const int32_t place = args->members[i];
        const double weight = (double)(1 / args->spreads[place]), dz = (double)args->z[place] - origin;
        weights += weight;
        sum += weight * dz;
        squares += weight * dz * dz;
    }
    const td_z_mean mean = {origin + sum / weights, weights, squares - sum * sum / weights, end - begin};
    return mean;
}

/* Splits a cluster in two by k-means, starting from `boundary`. The members are in order of z, so a split is
 * just the first member of the upper half. */
TD_INLINE void td_split_members(const td_vertex_args *args, int32_t begin, int32_t end, double boundary,
                                td_z_mean halves[2])
{
    enum { MOST_ROUNDS = 20 };
    for (int32_t round = 0, last = begin; round < MOST_ROUNDS; round++) {
        int32_t split = begin + 1;
        while (split < end - 1 && (double)args->z[args->members[split]] <= boundary)
            split++;
        if (split == last)
            return;
        halves[0] = td_mean_of_members(args, begin, split);
        halves[1] = td_mean_of_members(args, split, end);
        boundary = (halves[0].z + halves[1].z) / 2;
        last = split;
    }
}

/* Makes a cluster's candidates. One whose chi2 is too large for a single collision is split. A cluster, or a
 * half, with fewer than min_tracks gives none. */
TD_INLINE void td_fit_cluster(const td_vertex_args *args, int64_t cluster)
{
    const int32_t begin = args->first_member[cluster], end = args->first_member[cluster + 1],
                  least = args->cuts.min_tracks;
    if (end - begin < least)
        return;
    td_z_mean means[2] = {td_mean_of_members(args, begin, end), {0, 0, 0, 0}};
    if (end - begin >= 2 * least && means[0].chi2 > (double)args->cuts.split_chi2_per_dof * (end - begin - 1))
        td_split_members(args, begin, end, means[0].z, means);
    int32_t count = 0;
    TD_UNROLL
    for (int half = 0; half < 2; half++) {
        if (means[half].count < least)
            continue;
        const td_vertex_candidate candidate = {(float)means[half].z, (float)(1 / means[half].weight),
                                               (float)means[half].count,
                                               td_event_at_place(args, (int32_t)cluster)};
        args->halves[2 * cluster + count++] = candidate;
    }
    args->first_candidate[cluster] = count;
}

/* Copies a cluster's candidates to their scanned places, and clears the choice at its place. */
TD_INLINE void td_list_candidates(const td_vertex_args *args, int64_t cluster)
{
    const int32_t first = args->first_candidate[cluster];
    for (int32_t at = first; at < args->first_candidate[cluster + 1]; at++)
        args->candidates[at] = args->halves[2 * cluster + at - first];
    args->choices[cluster] = td_own(td_splat_index(args->capacity));
}

/* The likeliest candidate for the track at each of the places `begin` to `stop` - 1, as bits; or `capacity`
 * if none is within max_track_chi2. The score is the square of a Student's t density with three degrees of
 * freedom, times the candidate's number of tracks. */
TD_INLINE td_vf td_best_candidates(const td_vertex_args *args, int32_t begin, int32_t stop)
{
    const float freedom = 3;
    const int32_t *bounds = args->first_place + td_event_at_place(args, begin);
    const td_vf z = td_load_first(args->z + begin, stop - begin);
    const td_vf spread = td_load_first(args->spreads + begin, stop - begin);
    td_vf best_score = td_splat(0), best = td_splat_index(args->capacity);
    for (int32_t at = args->first_candidate[bounds[0]]; at < args->first_candidate[bounds[1]]; at++) {
        const td_vertex_candidate *candidate = &args->candidates[at];
        const td_vf dz = z - candidate->z, variance = spread + candidate->variance;
        const td_mask is_near = td_less_equal(dz * dz, variance * args->cuts.max_track_chi2);
        if (!td_mask_bits(is_near))
            continue;
        const td_vf inverse = 1.0F / (freedom * variance + dz * dz), ratio = variance * inverse;
        const td_vf score = candidate->track_count * inverse * ratio * ratio * ratio;
        const td_mask is_better = is_near & td_less(best_score, score);
        best_score = td_select(is_better, score, best_score);
        best = td_select(is_better, td_splat_index(at), best);
    }
    return best;
}

TD_INLINE void td_choose_vertices(const td_vertex_args *args, int64_t item, void *unused)
{
    (void)unused;
    for (int32_t place = (int32_t)item * TD_VERTEX_CHUNK, stop = 0;
         (stop = td_chunk_stop(args, item, place)) > place; place = stop)
        td_store_first(args->choices + place, td_best_candidates(args, place, stop), stop - place);
}

/* Fits a candidate from the tracks that chose it, by their fitted errors alone. A track that those put far
 * off, as from a decay in flight, is left out of the position, but still counts in the sum of pT squared. */
TD_INLINE void td_fit_vertex(const td_vertex_args *args, int64_t candidate)
{
    const int32_t begin = args->first_member[candidate], end = args->first_member[candidate + 1];
    args->hardness[candidate] = 0;
    args->vertex_events[candidate] = args->event_count;
    if (end - begin < args->cuts.min_tracks)
        return;
    const td_z_mean rough = td_mean_of_members(args, begin, end);
    double weights = 0, sum = 0, sum_pt2 = 0;
    for (int32_t i = begin; i < end; i++) {
        const int32_t place = args->members[i], row = args->rows[place];
        const double dz = (double)args->z[place] - rough.z, variance = (double)args->track_variances[row];
        sum_pt2 += (double)args->track_pt2s[row];
        if (dz * dz <= (double)args->cuts.max_track_chi2 * (variance + 1 / rough.weight)) {
            weights += 1 / variance;
            sum += dz / variance;
        }
    }
    weights = weights > 0 ? weights : rough.weight;
    const td_vertex vertex = {(float)(rough.z + sum / weights), (float)sqrt(1 / weights), (float)sum_pt2};
    args->fitted[candidate] = vertex;
    args->hardness[candidate] = ~td_sortable(vertex.sum_pt2);
    args->vertex_events[candidate] = args->candidates[candidate].event;
}

/* Writes the vertex of a given rank, and its number on each of its tracks. */
TD_INLINE void td_write_vertex(const td_vertex_args *args, int64_t rank)
{
    const int32_t candidate = args->ranked[rank], event = args->vertex_events[candidate];
    const td_vertex none = {0, 0, 0};
    args->vertices[rank] = event < args->event_count ? args->fitted[candidate] : none;
    if (event == args->event_count)
        return;
    for (int32_t i = args->first_member[candidate]; i < args->first_member[candidate + 1]; i++)
        args->track_vertex[args->rows[args->members[i]]] = (int32_t)rank - args->first_vertex[event];
}

#endif
