#include "src/analysis/scoring/segments.h"

#include <math.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/scoring/selection.h"

typedef struct {
    int32_t owner, row;
    double distance2; /* from the vertex */
} placed_hit;

static int compare_hits(const void *left, const void *right)
{
    const placed_hit *a = left, *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return a->distance2 != b->distance2 ? (a->distance2 < b->distance2 ? -1 : 1) : a->row - b->row;
}

static bool share_layer(const td_hit_columns *hits, int32_t a, int32_t b)
{
    return hits->volume_id[a] == hits->volume_id[b] && hits->layer_id[a] == hits->layer_id[b];
}

/* Links the hits of one particle, which are in order from its vertex, and counts its segments if it is a
 * target. */
static void link_particle(td_segments *segments, const placed_hit *hits, int64_t count,
                          const td_particle *particle)
{
    int32_t crossing = 0;
    int64_t pairs = 0, on_last_layer = 0, on_this_layer = 0;
    segments->innermost[hits[0].owner] = hits[0].row;
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && !share_layer(&segments->event->hits, hits[i - 1].row, hits[i].row)) {
            crossing++;
            on_last_layer = on_this_layer;
            on_this_layer = 0;
        }
        on_this_layer++;
        pairs += on_last_layer;
        segments->crossing[hits[i].row] = crossing;
        segments->next[hits[i].row] = i + 1 < count ? hits[i + 1].row : -1;
    }
    const bool is_target = particle && td_is_target(segments->event, particle, crossing + 1);
    segments->count += is_target ? pairs : 0;
    for (int64_t i = 0; !is_target && i < count; i++)
        segments->crossing[hits[i].row] = -1;
}

static void link_hits(td_segments *segments, const td_id_index *first_hit, const td_particle **particles,
                      placed_hit *placed)
{
    const td_labelled_event *event = segments->event;
    const td_hit_columns *hits = &event->hits;
    for (const td_particle *particle = event->particles; particle < event->particles + event->particle_count;
         particle++)
        if (td_id_index_find(first_hit, particle->id) >= 0)
            particles[td_id_index_find(first_hit, particle->id)] = particle;
    int64_t count = 0;
    for (int32_t row = 0; row < hits->count; row++) {
        const int32_t owner =
            event->particle_id[row] ? td_id_index_find(first_hit, event->particle_id[row]) : -1;
        segments->owner[row] = owner;
        segments->next[row] = segments->crossing[row] = segments->innermost[row] = -1;
        if (owner < 0)
            continue;
        const double *vertex = particles[owner] ? particles[owner]->vertex : (double[3]){0};
        placed[count++] = (placed_hit){owner, row,
                                       pow(hits->x[row] - vertex[0], 2) + pow(hits->y[row] - vertex[1], 2) +
                                           pow(hits->z[row] - vertex[2], 2)};
    }
    qsort(placed, (size_t)count, sizeof *placed, compare_hits);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && placed[end].owner == placed[first].owner)
            end++;
        link_particle(segments, placed + first, end - first, particles[placed[first].owner]);
    }
}

td_code td_segments_find(const td_labelled_event *event, td_segments *segments, td_error *error)
{
    const int64_t hits = event->hits.count;
    *segments = (td_segments){event, td_new_array(hits, sizeof(int32_t)), td_new_array(hits, sizeof(int32_t)),
                              td_new_array(hits, sizeof(int32_t)), td_new_array(hits, sizeof(int32_t))};
    const td_particle **particles = td_new_array(hits, sizeof(void *));
    placed_hit *placed = td_new_array(hits, sizeof *placed);
    td_id_index first_hit = {0};
    const td_code code =
        segments->owner && segments->next && segments->crossing && segments->innermost && particles && placed
            ? td_id_index_build(event->particle_id, hits, &first_hit, error)
            : td_fail_memory(error);
    if (code == TD_OK)
        link_hits(segments, &first_hit, particles, placed);
    free(first_hit.slots);
    free(placed);
    free(particles);
    return code;
}

void td_segments_free(td_segments *segments)
{
    free(segments->owner);
    free(segments->next);
    free(segments->crossing);
    free(segments->innermost);
}

void td_segments_list(const td_segments *segments, int32_t *rows)
{
    const int32_t *crossing = segments->crossing;
    for (int32_t inner = 0; inner < segments->event->hits.count; inner++)
        for (int32_t outer = segments->next[inner];
             crossing[inner] >= 0 && outer >= 0 && crossing[outer] <= crossing[inner] + 1;
             outer = segments->next[outer])
            if (crossing[outer] > crossing[inner]) {
                rows[segments->count] = outer;
                *rows++ = inner;
            }
}

/* Partial truth lists only one of a particle's hits on each layer. Returns whether the hit `unlisted` may be
 * another, from an overlapping module, of the particle that made `listed`. It may if it is in line with that
 * particle's hit on its own layer. */
static bool may_be_overlap(const td_segments *segments, int32_t listed, int32_t unlisted)
{
    /* It may be this many mm off that line, and more for each mm along it. A walk has the same defaults. */
    const double reach = 0.08, reach_per_mm = 0.03;
    const td_hit_columns *hits = &segments->event->hits;
    for (int32_t own = segments->innermost[segments->owner[listed]]; own >= 0; own = segments->next[own]) {
        if (!share_layer(hits, own, unlisted))
            continue;
        const double heading[] = {hits->x[own] - hits->x[listed], hits->y[own] - hits->y[listed],
                                  hits->z[own] - hits->z[listed]};
        const double step[] = {hits->x[unlisted] - hits->x[own], hits->y[unlisted] - hits->y[own],
                               hits->z[unlisted] - hits->z[own]};
        const double along = (heading[0] * step[0] + heading[1] * step[1] + heading[2] * step[2]) /
                             hypot(hypot(heading[0], heading[1]), heading[2]);
        return own == listed ||
               hypot(hypot(step[0], step[1]), step[2]) < hypot(along, reach + reach_per_mm * fabs(along));
    }
    return false;
}

td_edge_label td_label_edge(const td_segments *segments, int32_t source, int32_t target)
{
    const int32_t a = segments->owner[source], b = segments->owner[target];
    if (a >= 0 && a == b)
        return abs(segments->crossing[source] - segments->crossing[target]) == 1 ? TD_TARGET_SEGMENT
                                                                                 : TD_OTHER_TRUE_EDGE;
    if (!segments->event->has_partial_truth || (a >= 0 && b >= 0))
        return TD_FALSE_EDGE;
    const bool is_unknown =
        a >= 0 ? may_be_overlap(segments, source, target) : b < 0 || may_be_overlap(segments, target, source);
    return is_unknown ? TD_UNKNOWN_EDGE : TD_FALSE_EDGE;
}

void td_label_edges(const td_segments *segments, const int32_t *ends, int64_t count, uint8_t *labels)
{
    for (int64_t edge = 0; edge < count; edge++)
        labels[edge] = (uint8_t)td_label_edge(segments, ends[edge], ends[count + edge]);
}

void td_count_edges(const td_segments *segments, const int32_t *source, const int32_t *target,
                    const float *scores, int64_t count, float cut, td_edge_counts *counts)
{
    counts->edges += count;
    counts->segments += segments->count;
    for (int64_t edge = 0; edge < count; edge++) {
        const td_edge_label label = td_label_edge(segments, source[edge], target[edge]);
        counts->segments_in_graph += label == TD_TARGET_SEGMENT;
        counts->passed[label] += !scores || scores[edge] > cut;
    }
}

td_edge_figures td_score_edges(const td_edge_counts *counts)
{
    const int64_t in_graph = counts->segments_in_graph, *passed = counts->passed;
    const int64_t wanted = passed[TD_TARGET_SEGMENT], real = wanted + passed[TD_OTHER_TRUE_EDGE];
    return (td_edge_figures){counts->edges,
                             counts->segments,
                             td_share(in_graph, counts->segments),
                             td_share(wanted, in_graph),
                             td_share(real, real + passed[TD_FALSE_EDGE]),
                             td_share(wanted, wanted + passed[TD_FALSE_EDGE])};
}
