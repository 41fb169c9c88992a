/* Counts the hits that tracks leave in the layers that they cross: none, one, or more where modules overlap.
 */
#include <math.h>

#include "common/buffer.h"
#include "src/analysis/survey/dead_regions.h"
#include "src/analysis/survey/stages.h"

/* A track's origin, or its first hit in a layer. */
typedef struct {
    double r, z, phi;
    int layer;
} point;

/* How often something happened, and how often it could have. */
typedef struct {
    double count, chances;
} rate;

typedef struct {
    const td_surveyor *surveyor;
    rate holes[TD_MAX_LAYERS], overlaps[TD_MAX_LAYERS];
    td_buffer misses; /* of td_miss */
} coverage;

/* Notes the layers that lie between two successive points of a track, or with `looks_beyond` the next one
 * after them. A track is not quite straight in r and z, so only a crossing well inside a layer counts. */
static void note_misses(coverage *self, const point *from, const point *to, bool looks_beyond)
{
    const double clear_of_ends = 5; /* mm */
    const td_detector *detector = self->surveyor->detector;
    const double a[] = {from->r, from->z}, b[] = {to->r, to->z}, slope = fabs((b[1] - a[1]) / (b[0] - a[0]));
    double nearest = 3; /* times the last step */
    td_miss next = {-1};
    for (int i = 0; i < detector->layer_count; i++) {
        const td_detector_layer *layer = &detector->layers[i];
        const double margin =
            clear_of_ends + td_layer_half_thickness(layer) * (layer->is_barrel ? slope : 1 / slope);
        const double share = td_layer_crossing(layer, a, b, -margin);
        if (i == from->layer || i == to->layer ||
            !(looks_beyond ? share > 1 && share < nearest : share > 0 && share < 1))
            continue;
        const double r = a[0] + share * (b[0] - a[0]), z = a[1] + share * (b[1] - a[1]);
        const double phi = from->phi + share * remainder(to->phi - from->phi, 2 * M_PI);
        next = (td_miss){i, {(float)(r * cos(phi)), (float)(r * sin(phi)), (float)z}, !looks_beyond};
        if (looks_beyond)
            nearest = share;
        else
            td_buffer_append(&self->misses, &next, sizeof next);
    }
    if (looks_beyond && next.layer >= 0)
        td_buffer_append(&self->misses, &next, sizeof next);
}

static void follow(coverage *self, const td_survey_track *track)
{
    const td_hit_columns *hits = td_hits_of(self->surveyor, track);
    point points[1 + TD_SURVEY_HITS] = {{0, track->start[TD_START_Z], track->start[TD_START_PHI], -1}};
    int count = 1;
    for (int i = 0; i < track->hit_count; i++) {
        const int32_t row = track->rows[i], layer = td_layer_of(self->surveyor->detector, hits, row);
        if (layer == points[count - 1].layer) {
            self->overlaps[layer].count++;
            continue;
        }
        self->overlaps[layer].chances++;
        points[count++] = (point){hypotf(hits->x[row], hits->y[row]), hits->z[row],
                                  atan2f(hits->y[row], hits->x[row]), layer};
    }
    /* A hit says nothing of its layer's efficiency if the track would not be listed without it, or ends
     * there. */
    for (int i = 1; i < count; i++) {
        note_misses(self, &points[i - 1], &points[i], false);
        self->holes[points[i].layer].chances += i + 1 < count && track->spare_layers > 0;
    }
    note_misses(self, &points[count - 2], &points[count - 1], true);
}

/* A layer's rate, drawn towards its volume's where it has few chances; or `usual` if the volume has few too.
 */
static double rate_of(const rate *rates, int first, int end, int layer, double usual)
{
    const double borrowed = 100; /* chances */
    rate volume = {0};
    for (int i = first; i < end; i++) {
        volume.count += rates[i].count;
        volume.chances += rates[i].chances;
    }
    return volume.chances < TD_MIN_SAMPLES ? usual
                                           : (rates[layer].count + borrowed * volume.count / volume.chances) /
                                                 (rates[layer].chances + borrowed);
}

static td_code measure(coverage *self, td_error *error)
{
    const td_surveyor *surveyor = self->surveyor;
    td_detector *detector = surveyor->detector;
    for (int i = 0; i < surveyor->track_count; i++)
        follow(self, &surveyor->tracks[i]);
    if (self->misses.failed)
        return td_fail_memory(error);
    const td_miss *misses = (const td_miss *)self->misses.bytes;
    const int64_t count = (int64_t)(self->misses.size / sizeof *misses);
    TD_TRY(td_find_dead_regions(surveyor, misses, count, error));
    for (int64_t i = 0; i < count; i++)
        if (misses[i].is_hole &&
            !td_detector_is_dead(detector, misses[i].layer, TD_NO_MODULE, misses[i].point)) {
            self->holes[misses[i].layer].count++;
            self->holes[misses[i].layer].chances++;
        }
    const double most_overlap = 3; /* that a detector file may give */
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        end = td_volume_end(detector, first);
        for (int i = first; i < end; i++) {
            td_detector_layer *layer = &detector->layers[i];
            layer->efficiency = (float)(1 - rate_of(self->holes, first, end, i, 1 - layer->efficiency));
            layer->overlap =
                (float)fmin(rate_of(self->overlaps, first, end, i, layer->overlap), most_overlap);
        }
    }
    return TD_OK;
}

td_code td_survey_coverage(td_surveyor *surveyor, td_error *error)
{
    coverage self = {surveyor};
    const td_code code = measure(&self, error);
    td_buffer_free(&self.misses);
    return code;
}
