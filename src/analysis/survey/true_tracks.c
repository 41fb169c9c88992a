/* Lists the true tracks, and measures what only truth shows directly. */
#include <math.h>
#include <string.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/stages.h"
#include "src/detector/helix.h"

static const double min_pt = 0.7; /* GeV: softer tracks lose too much of their energy on the way */

typedef struct {
    int32_t particle, row;
    double distance; /* from the particle's vertex */
} track_hit;

static bool is_near_beam(const td_detector *detector, const td_particle *particle)
{
    const double reach = 1; /* mm, as for a primary */
    return hypot(particle->vertex[0] - detector->beam_spot[0], particle->vertex[1] - detector->beam_spot[1]) <
           reach;
}

/* Measures x and y of the beam from the particles' vertices, in two rounds. The first uses all of them, and
 * the second only those near the beam that the first found. */
static td_code measure_beam(const td_survey_input *input, td_detector *detector, td_error *error)
{
    int64_t total = 0;
    for (int i = 0; i < input->event_count; i++)
        total += input->events[i].labelled.particle_count;
    double *values = td_new_array(total, sizeof *values);
    if (!values)
        return td_fail_memory(error);
    for (int step = 0; step < 2 * 2; step++) {
        const int axis = step % 2;
        int64_t count = 0;
        for (int i = 0; i < input->event_count; i++) {
            const td_labelled_event *event = &input->events[i].labelled;
            for (int64_t j = 0; j < event->particle_count; j++)
                if (step < 2 || is_near_beam(detector, &event->particles[j]))
                    values[count++] = event->particles[j].vertex[axis];
        }
        if (count < TD_MIN_SAMPLES)
            break;
        const td_spread spread = td_find_spread(values, count);
        detector->beam_spot[axis] = (float)spread.median;
        detector->beam_size[axis] = (float)spread.width;
    }
    free(values);
    return TD_OK;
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

/* The curvature of the circle that leaves a track's origin in its direction and passes one of its middle
 * hits.
 */
static double curvature_of(const td_surveyor *surveyor, const td_survey_track *track)
{
    const td_hit_columns *hits = td_hits_of(surveyor, track);
    const int32_t row = track->rows[track->hit_count / 3 + 1];
    const double dx = hits->x[row] - track->origin[0], dy = hits->y[row] - track->origin[1];
    const double phi = track->start[TD_START_PHI];
    return 2 * (dy * cos(phi) - dx * sin(phi)) / (dx * dx + dy * dy);
}

static void add_track(td_surveyor *surveyor, int event, const track_hit *hits, int64_t count)
{
    const td_particle *particle = &surveyor->input->events[event].labelled.particles[hits->particle];
    td_survey_track track = {
        event,
        (int)TD_MIN(count, TD_SURVEY_HITS),
        .origin = {particle->vertex[0], particle->vertex[1]},
        {particle->vertex[2], particle->phi, sinh(particle->eta), particle->charge / particle->pt},
        true,
        particle->charge != 0,
        INFINITY};
    for (int i = 0; i < track.hit_count; i++)
        track.rows[i] = hits[i].row;
    track.spare_layers = td_count_layers(surveyor, &track) - TD_TARGET_LAYERS;
    if (track.spare_layers < 0)
        return;
    if (!track.knows_momentum)
        track.start[TD_START_Q_OVER_PT] =
            copysign(1 / particle->pt, -curvature_of(surveyor, &track) * surveyor->input->tesla);
    surveyor->tracks[surveyor->track_count++] = track;
}

static td_code add_event(td_surveyor *surveyor, int number, td_error *error)
{
    const td_labelled_event *event = &surveyor->input->events[number].labelled;
    uint64_t *ids = td_new_array(event->particle_count, sizeof *ids);
    track_hit *hits = td_new_array(event->hits.count, sizeof *hits);
    td_id_index index = {0};
    for (int64_t i = 0; ids && i < event->particle_count; i++)
        ids[i] = event->particles[i].id;
    const td_code code =
        ids && hits ? td_id_index_build(ids, event->particle_count, &index, error) : td_fail_memory(error);
    const int64_t count = code == TD_OK ? list_hits(surveyor->detector, event, &index, hits) : 0;
    for (int64_t first = 0, end = 0; first < count && surveyor->track_count < TD_ENOUGH_TRACKS; first = end) {
        while (end < count && hits[end].particle == hits[first].particle)
            end++;
        add_track(surveyor, number, hits + first, end - first);
    }
    free(index.slots);
    free(hits);
    free(ids);
    return code;
}

/* Starts the field at the median of what the tracks of known charge say. */
static td_code guess_field(td_surveyor *surveyor, td_error *error)
{
    double *values = td_new_array(surveyor->track_count, sizeof *values);
    if (!values)
        return td_fail_memory(error);
    int count = 0;
    for (const td_survey_track *track = surveyor->tracks; track < surveyor->tracks + surveyor->track_count;
         track++)
        if (track->knows_momentum)
            values[count++] =
                curvature_of(surveyor, track) / td_helix_curvature(track->start[TD_START_Q_OVER_PT], 1);
    if (count >= TD_MIN_SAMPLES && !surveyor->input->has_field) {
        surveyor->detector->field[0][1] = (float)td_find_spread(values, count).median;
        surveyor->result->is_field_assumed = false;
    }
    free(values);
    return TD_OK;
}

td_code td_survey_true_tracks(td_surveyor *surveyor, td_error *error)
{
    const td_survey_input *input = surveyor->input;
    memcpy(surveyor->detector->beam_spot, input->beam, sizeof input->beam);
    TD_TRY(measure_beam(input, surveyor->detector, error));
    for (int i = 0; i < input->event_count && surveyor->track_count < TD_ENOUGH_TRACKS; i++)
        if (input->events[i].labelled.particle_id)
            TD_TRY(add_event(surveyor, i, error));
    surveyor->result->has_truth = surveyor->track_count >= TD_MIN_SAMPLES;
    return guess_field(surveyor, error);
}
