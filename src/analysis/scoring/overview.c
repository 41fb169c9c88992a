#include "src/analysis/scoring/overview.h"

#include <inttypes.h>
#include <math.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/analysis/scoring/selection.h"

#define ANY_D0_AND_USUAL_ETA .eta = {0, TD_PRIMARY_MAX_ETA}, .d0 = {0, INFINITY}

static const struct {
    const char *name;
    td_selection selection;
} groups[TD_PARTICLE_GROUPS] = {
    {"stiff",
     {{1, INFINITY}, ANY_D0_AND_USUAL_ETA, .radius = {0, 1}, .min_layers = 4, .only_primaries = true}},
    {"medium", {{0.5, 1}, ANY_D0_AND_USUAL_ETA, .radius = {0, 1}, .min_layers = 4, .only_primaries = true}},
    {"soft", {{0.15, 0.5}, ANY_D0_AND_USUAL_ETA, .radius = {0, 1}, .min_layers = 4, .only_primaries = true}},
    {"displaced",
     {{1, INFINITY}, ANY_D0_AND_USUAL_ETA, .radius = {1, 300}, .min_layers = 5, .only_primaries = true}},
    {"electrons",
     {{1, INFINITY}, ANY_D0_AND_USUAL_ETA, .radius = {0, 100}, .min_layers = 5, .type_count = 2, {11, -11}}},
};

/* The challenge's weights are those of its throughput phase: Amrouche et al., arXiv:2105.01160. */
enum { FEWEST_WEIGHED_HITS = 4, MOST_WEIGHED_HITS = 20 };

/* The weight of the hit at `place` of a particle's `count`, before they are scaled. The ends count most. */
static double weight_along_track(int place, int count)
{
    static const double shape[] = {10, 8, 6, 5, 3, 3, 3, 5, 6};
    const int steps = TD_COUNT(shape) - 1;
    const double at = (double)(place * steps) / (count - 1);
    const int low = TD_MIN((int)at, steps - 1);
    return shape[low] * (low + 1 - at) + shape[low + 1] * (at - low);
}

/* What all of a particle's hits weigh together. It rises from 0.2 at 0.5 GeV to 1 at 3 GeV. */
static double weight_of_particle(const td_particle *particle)
{
    const double least_pt = 0.05, soft_pt = 0.5, hard_pt = 3, soft_weight = 0.2;
    const double hardness = fmin(fmax(particle->pt - soft_pt, 0) / (hard_pt - soft_pt), 1);
    return particle->is_secondary || particle->pt < least_pt ? 0 : soft_weight + (1 - soft_weight) * hardness;
}

typedef struct {
    double distance; /* in z, from its particle's vertex */
    int32_t row;
} placed_hit;

static int compare_hits(const void *left, const void *right)
{
    const placed_hit *a = left, *b = right;
    return a->distance != b->distance ? (a->distance < b->distance ? -1 : 1) : a->row - b->row;
}

/* `hits` has room for all of the particle's. */
static void weigh_hits(td_overview *overview, const td_labelled_event *event, const td_track_match *match,
                       const td_id_groups *hits_of, int64_t index, placed_hit *hits)
{
    const td_particle *particle = &event->particles[index];
    const int32_t track = match->particles[index].track;
    int count = 0;
    for (int32_t row = td_id_index_find(&hits_of->index, particle->id); row >= 0; row = hits_of->next[row])
        hits[count++] = (placed_hit){fabs(event->hits.z[row] - particle->vertex[2]), row};
    qsort(hits, (size_t)count, sizeof *hits, compare_hits);
    /* The event may be a part of the one in which its hits were counted. */
    const int weighed = TD_MIN(particle->hit_count > 0 ? particle->hit_count : count, MOST_WEIGHED_HITS);
    if (weighed < FEWEST_WEIGHED_HITS)
        return;
    double whole = 0;
    for (int place = 0; place < weighed; place++)
        whole += weight_along_track(place, weighed);
    for (int place = 0; place < TD_MIN(count, weighed); place++) {
        const double weight = weight_of_particle(particle) * weight_along_track(place, weighed) / whole;
        overview->weight += weight;
        overview->weight_found += track >= 0 && match->first_tracks[hits[place].row] == track ? weight : 0;
    }
}

td_code td_overview_add(td_overview *overview, const td_labelled_event *event, const td_track_match *match,
                        td_error *error)
{
    td_id_groups hits_of = {0};
    placed_hit *hits = td_new_array(event->hits.count, sizeof *hits);
    const td_code code = hits ? td_id_groups_build(event->particle_id, event->hits.count, &hits_of, error)
                              : td_fail_memory(error);
    for (int64_t i = 0; code == TD_OK && i < event->particle_count; i++) {
        if (event->particles[i].id != 0)
            weigh_hits(overview, event, match, &hits_of, i, hits);
        for (int group = 0; group < TD_PARTICLE_GROUPS; group++)
            if (td_is_selected(&groups[group].selection, event, &event->particles[i],
                               match->particles[i].layers)) {
                overview->particles[group]++;
                overview->found[group] += match->particles[i].track >= 0;
            }
    }
    td_id_groups_free(&hits_of);
    free(hits);
    return code;
}

void td_overview_write(const td_overview *overview, FILE *stream)
{
    fprintf(stream, ",\n \"challenge\": %.17g",
            overview->weight > 0 ? overview->weight_found / overview->weight : 0);
    for (int group = 0; group < TD_PARTICLE_GROUPS; group++)
        fprintf(stream, ", \"%s\": [%" PRId64 ", %" PRId64 "]", groups[group].name, overview->found[group],
                overview->particles[group]);
}
