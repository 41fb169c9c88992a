/* Follows true tracks from layer to layer. */
#include <math.h>

#include "common/array.h"
#include "common/ids.h"
#include "kernels/constants.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/stages.h"
#include "src/detector/helix.h"

enum { MAX_BENDS = 200000, MAX_LAYERS = 64 }; /* enough for the fits, and more layers than a track crosses */
static const double min_pt = 0.7; /* GeV: softer tracks lose too much of their energy on the way */

typedef struct {
    int32_t particle, row;
    double distance; /* from the particle's vertex */
} track_hit;

typedef struct {
    double x, y, z;
    int layer;
} point;

typedef struct {
    double crossings, hits, inner_crossings, holes; /* an inner crossing has others before and after it */
} volume_tally;

typedef struct {
    td_survey *survey;
    td_bends *bends;
    volume_tally volumes[TD_VOLUMES];
} track_survey;

static bool is_near_beam(const td_detector *detector, const td_particle *particle)
{
    const double reach = 1; /* mm, as for a primary */
    return hypot(particle->vertex[0] - detector->beam_spot[0], particle->vertex[1] - detector->beam_spot[1]) <
           reach;
}

/* The effective number of collisions among particles with these z, which are sorted. A collision with few
 * particles counts for less than one. */
static double count_collisions(const double *z, int64_t count)
{
    double squares = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && z[end] == z[first])
            end++;
        squares += (double)(end - first) * (double)(end - first);
    }
    return (double)count * (double)count / squares;
}

/* Measures the beam spot from the particles' vertices, in two rounds of x, y and z. The first uses all of
 * them, and the second only those near the beam that the first found. */
static td_code measure_beam(const td_survey_input *input, td_detector *detector, td_error *error)
{
    int64_t total = 0;
    for (int i = 0; i < input->event_count; i++)
        total += input->events[i].labelled.particle_count;
    double *values = td_new_array(total, sizeof *values);
    if (!values)
        return td_fail_memory(error);
    for (int step = 0; step < 2 * 3; step++) {
        const int axis = step % 3;
        int64_t count = 0;
        for (int i = 0; i < input->event_count; i++) {
            const td_labelled_event *event = &input->events[i].labelled;
            for (int64_t j = 0; j < event->particle_count; j++)
                if (step < 3 || is_near_beam(detector, &event->particles[j]))
                    values[count++] = event->particles[j].vertex[axis];
        }
        if (count < TD_MIN_SAMPLES)
            break;
        const td_spread spread = td_find_spread(values, count);
        const double enough_collisions = 10; /* fewer do not show where along the beam the next will be */
        if (axis == 2 && count_collisions(values, count) < enough_collisions) {
            detector->beam_size[axis] = fmaxf(detector->beam_size[axis], (float)fabs(spread.median));
            continue;
        }
        detector->beam_spot[axis] = (float)spread.median;
        detector->beam_size[axis] = (float)spread.width;
    }
    free(values);
    return TD_OK;
}

static double distance_xy(const point *a, const point *b)
{
    return hypot(b->x - a->x, b->y - a->y);
}

/* Adds the bend at `at`, whose neighbours in its array are the points before and after it. `is_exact` says
 * that they are true positions. */
static void add_bend(track_survey *own, const td_particle *particle, const point *at, bool is_exact)
{
    /* A bend is left out if a chord is shorter than this many mm, and so gives no direction; or if it turns
     * by more than this many radians, where the series for its arcs below would be poor. */
    const double shortest = 3, sharpest = 0.6;
    const point *from = at - 1, *to = at + 1;
    const double in = distance_xy(from, at), out = distance_xy(at, to);
    const double heading = atan2(at->y - from->y, at->x - from->x);
    const double turn = remainder(atan2(to->y - at->y, to->x - at->x) - heading, 2 * M_PI);
    if (in < shortest || out < shortest || fabs(turn) > sharpest || particle->charge == 0 ||
        own->bends->count == MAX_BENDS)
        return;
    const td_detector_layer *layers = own->survey->detector->layers;
    const bool is_barrel = layers[at->layer].is_barrel;
    const double k = 2 * turn / (in + out);
    const double arc_in = in * (1 + k * k * in * in / 24), arc_out = out * (1 + k * k * out * out / 24);
    const double tau = sinh(particle->eta), secant = hypot(1, tau), p = particle->pt * secant;
    const double normal = is_barrel ? cos(heading + k * in / 2 - atan2(at->y, at->x)) : tau;
    const double per_mm = sqrt(1 / (in * in) + 1 / (out * out) + pow(1 / in + 1 / out, 2));
    const double kink = (to->z - at->z) / arc_out - (at->z - from->z) / arc_in;
    own->bends->items[own->bends->count++] = (td_bend){
        at->layer,
        layers[to->layer].volume_id == layers[at->layer].volume_id,
        (float)(hypot(from->x, from->y) + hypot(at->x, at->y) + hypot(to->x, to->y)) / 3,
        (float)(from->z + at->z + to->z) / 3,
        (float)turn,
        (float)(td_helix_curvature(particle->charge / particle->pt, 1) * (arc_in + arc_out) / 2),
        (float)(secant * hypot(p, TD_PION_MASS) / (p * p)),
        is_exact ? 0 : (float)per_mm,
        (float)fmin(secant / fabs(normal), TD_MAX_SLANT),
        (float)(kink / per_mm / (is_barrel ? 1 : fmax(fabs(tau), 0.1))),
    };
}

/* Counts a hole for each layer that lies between two successive points of a track. */
static void count_holes(track_survey *own, const point *from, const point *to)
{
    const double clear_of_ends = -5; /* mm: only well inside a layer, since a track is not straight in r-z */
    const td_detector *detector = own->survey->detector;
    const double a[] = {hypot(from->x, from->y), from->z}, b[] = {hypot(to->x, to->y), to->z};
    for (int i = 0; i < detector->layer_count; i++) {
        const double place = td_layer_crossing(&detector->layers[i], a, b, clear_of_ends);
        if (i != from->layer && i != to->layer && place > 0 && place < 1)
            own->volumes[detector->layers[i].volume_id].holes++;
    }
}

static void follow(track_survey *own, const td_labelled_event *event, const track_hit *hits,
                   int64_t hit_count)
{
    const td_detector *detector = own->survey->detector;
    const td_particle *particle = &event->particles[hits->particle];
    point points[1 + MAX_LAYERS] = {{particle->vertex[0], particle->vertex[1], particle->vertex[2], -1}};
    int count = 1;
    for (int64_t i = 0; i < hit_count && count <= MAX_LAYERS; i++) {
        const int32_t row = hits[i].row, layer = td_layer_of(detector, &event->hits, row);
        volume_tally *tally = &own->volumes[event->hits.volume_id[row]];
        tally->hits++;
        if (layer == points[count - 1].layer)
            continue;
        tally->crossings++;
        const float measured[] = {event->hits.x[row], event->hits.y[row], event->hits.z[row]};
        const float *place = event->true_hits ? event->true_hits[row].position : measured;
        points[count++] = (point){place[0], place[1], place[2], layer};
    }
    own->survey->tracks += count > 2;
    for (int i = 1; i < count; i++) {
        count_holes(own, &points[i - 1], &points[i]);
        if (i + 1 == count)
            break;
        own->volumes[detector->layers[points[i].layer].volume_id].inner_crossings++;
        add_bend(own, particle, &points[i], event->true_hits);
    }
}

static int compare_hits(const void *left, const void *right)
{
    const track_hit *a = left, *b = right;
    if (a->particle != b->particle)
        return a->particle - b->particle;
    return a->distance != b->distance ? (a->distance < b->distance ? -1 : 1) : a->row - b->row;
}

/* The hits of the particles that are worth following, in order along each. Returns their number. */
static int64_t list_hits(const td_detector *detector, const td_labelled_event *event,
                         const td_id_index *index, track_hit *hits)
{
    int64_t count = 0;
    for (int32_t row = 0; row < event->hits.count; row++) {
        const int32_t found = event->particle_id[row] ? td_id_index_find(index, event->particle_id[row]) : -1;
        const td_particle *particle = found < 0 ? NULL : &event->particles[found];
        if (particle && particle->pt > min_pt && fabs(particle->eta) < 8 && is_near_beam(detector, particle))
            hits[count++] = (track_hit){found, row,
                                        hypot(hypotf(event->hits.x[row], event->hits.y[row]),
                                              event->hits.z[row] - particle->vertex[2])};
    }
    qsort(hits, (size_t)count, sizeof *hits, compare_hits);
    return count;
}

static td_code follow_event(track_survey *own, const td_labelled_event *event, td_error *error)
{
    uint64_t *ids = td_new_array(event->particle_count, sizeof *ids);
    track_hit *hits = td_new_array(event->hits.count, sizeof *hits);
    td_id_index index = {0};
    for (int64_t i = 0; ids && i < event->particle_count; i++)
        ids[i] = event->particles[i].id;
    const td_code code =
        ids && hits ? td_id_index_build(ids, event->particle_count, &index, error) : td_fail_memory(error);
    const int64_t count = code == TD_OK ? list_hits(own->survey->detector, event, &index, hits) : 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && hits[end].particle == hits[first].particle)
            end++;
        follow(own, event, hits + first, end - first);
    }
    free(index.slots);
    free(hits);
    free(ids);
    return code;
}

td_code td_survey_tracks(const td_survey_input *input, td_survey *survey, td_bends *bends, td_error *error)
{
    td_detector *detector = survey->detector;
    track_survey own = {survey, bends};
    bends->items = td_new_array(MAX_BENDS, sizeof *bends->items);
    if (!bends->items)
        return td_fail_memory(error);
    TD_TRY(measure_beam(input, detector, error));
    int whole_events = 0;
    for (int i = 0; i < input->event_count; i++) {
        const td_labelled_event *event = &input->events[i].labelled;
        if (event->particle_id)
            TD_TRY(follow_event(&own, event, error));
        if (!event->particle_id || event->has_partial_truth)
            continue;
        whole_events++;
        for (int64_t row = 0; row < event->hits.count; row++)
            detector->layers[td_layer_of(detector, &event->hits, row)].noise += event->particle_id[row] == 0;
    }
    for (td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++) {
        const volume_tally *tally = &own.volumes[layer->volume_id];
        /* Here and for the overlap, the limit is the most that a detector file may give. */
        layer->noise = fminf(layer->noise / (float)TD_MAX(whole_events, 1), 1e5F);
        if (tally->inner_crossings < TD_MIN_SAMPLES)
            continue;
        layer->efficiency = (float)(tally->inner_crossings / (tally->inner_crossings + tally->holes));
        layer->overlap = (float)fmin(tally->hits / tally->crossings - 1, 3);
    }
    return TD_OK;
}
