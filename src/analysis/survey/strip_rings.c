/* Finds the rings of modules on each disc of strips from the hits' module ids, and keeps them if the tracks
 * show that each module's strips are parallel. */
#include <complex.h>
#include <math.h>

#include "common/array.h"
#include "src/analysis/survey/field_fit.h"
#include "src/analysis/survey/stages.h"
#include "src/analysis/survey/track_fit.h"

/* A hit, or all of a module's. */
typedef struct {
    double complex sum; /* of x + iy */
    double least_r, most_r;
    int hits;
    uint64_t module_id;
} patch;

static double middle_of(const patch *module)
{
    return (module->least_r + module->most_r) / 2;
}

static int compare_ids(const void *left, const void *right)
{
    const patch *a = left, *b = right;
    return (a->module_id > b->module_id) - (a->module_id < b->module_id);
}

static int compare_radii(const void *left, const void *right)
{
    const double a = middle_of(left), b = middle_of(right);
    return a != b ? (a > b) - (a < b) : compare_ids(left, right);
}

/* Lists up to `room` of a layer's hits, and returns their number. */
static size_t list_hits(const td_survey_input *input, const td_detector_layer *layer, patch *hits,
                        size_t room)
{
    size_t count = 0;
    for (const td_survey_event *event = input->events; event < input->events + input->event_count; event++) {
        const td_hit_columns *own = &event->labelled.hits;
        for (int64_t row = 0; event->module_id && row < own->count && count < room; row++) {
            if (own->volume_id[row] != layer->volume_id || own->layer_id[row] != layer->layer_id)
                continue;
            const double complex point = own->x[row] + I * own->y[row];
            hits[count++] = (patch){point, cabs(point), cabs(point), 1, (uint64_t)event->module_id[row]};
        }
    }
    return count;
}

/* Merges hits into modules, from the inside out, and returns their number. It leaves out those with too few
 * hits to show their ring. */
static size_t merge_modules(patch *patches, size_t count)
{
    enum { FEWEST_HITS = 3 };
    qsort(patches, count, sizeof *patches, compare_ids);
    size_t modules = 0;
    for (size_t next = 0; next < count;) {
        patch module = patches[next++];
        for (; next < count && patches[next].module_id == module.module_id; next++) {
            module.sum += patches[next].sum;
            module.least_r = fmin(module.least_r, patches[next].least_r);
            module.most_r = fmax(module.most_r, patches[next].most_r);
            module.hits++;
        }
        if (module.hits >= FEWEST_HITS)
            patches[modules++] = module;
    }
    qsort(patches, modules, sizeof *patches, compare_radii);
    return modules;
}

/* Finds the even spacing that best fits a ring's modules, of which up to half may be unseen. Returns false if
 * none fits. */
static bool find_spacing(const patch *modules, size_t count, td_strip_ring *ring)
{
    /* Phases at random would sum to the root of their number, and to over three times that once in 10,000. */
    double best = 3 * sqrt((double)count);
    ring->modules = 0;
    for (size_t around = count; around <= 2 * count && count <= TD_MAX_RING_MODULES / 2; around++) {
        double complex sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += cexp(I * (double)around * carg(modules[i].sum));
        if (cabs(sum) <= best)
            continue;
        best = cabs(sum);
        ring->modules = (float)around;
        ring->phi = (float)(carg(sum) / (double)around);
    }
    return ring->modules > 0;
}

/* A ring ends before the first module whose middle is beyond all of its hits. Returns how many rings there
 * are, or 0 unless all are even. */
static int find_rings(const patch *modules, size_t count, td_strip_ring rings[TD_MAX_STRIP_RINGS])
{
    int ring_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end, ring_count++) {
        double least_r = INFINITY, most_r = modules[first].most_r;
        for (; end < count && middle_of(&modules[end]) <= most_r; end++) {
            least_r = fmin(least_r, modules[end].least_r);
            most_r = fmax(most_r, modules[end].most_r);
        }
        if (ring_count == TD_MAX_STRIP_RINGS ||
            !find_spacing(modules + first, end - first, &rings[ring_count]))
            return 0;
        rings[ring_count].max_r = (float)most_r;
        if (ring_count > 0)
            rings[ring_count - 1].max_r = (rings[ring_count - 1].max_r + (float)least_r) / 2;
    }
    return ring_count;
}

enum { ENOUGH_HITS = 1 << 16 }; /* of one disc */

typedef struct {
    patch patches[ENOUGH_HITS];
    td_field_fit field;
    td_track_model model;
} workspace;

/* The sum of the misfits of the tracks that have a hit in a volume, each weighed by its hits. */
static double total_misfit(const td_surveyor *surveyor, int volume_id, workspace *room)
{
    const double worst = 4; /* a track that fits worse is a fake, and says nothing of the strips */
    double total = 0;
    for (int i = 0; i < surveyor->track_count; i++) {
        td_survey_track track = surveyor->tracks[i];
        bool is_there = false;
        for (int hit = 0; hit < track.hit_count; hit++)
            is_there |= td_hits_of(surveyor, &track)->volume_id[track.rows[hit]] == volume_id;
        if (!is_there)
            continue;
        const bool fits = td_model_track(surveyor, &track, &room->field.grid, &room->model) &&
                          td_fit_track_model(&track, &room->model);
        total += track.hit_count * (fits ? fmin(track.misfit, worst) : worst);
    }
    return total;
}

/* An error along the strips that is under a few times that across them gives too little across phi to matter.
 */
static bool has_long_strips(const td_detector_layer *layer)
{
    return !layer->is_barrel && layer->resolution[TD_ALONG] > 4 * layer->resolution[TD_ACROSS];
}

static void survey_volume(td_surveyor *surveyor, td_detector_layer *layers, int count, workspace *room)
{
    int found[TD_MAX_LAYERS] = {0}, total = 0;
    for (int i = 0; i < count; i++) {
        if (!has_long_strips(&layers[i]))
            continue;
        const size_t hits = list_hits(surveyor->input, &layers[i], room->patches, ENOUGH_HITS);
        total += found[i] =
            find_rings(room->patches, merge_modules(room->patches, hits), layers[i].strip_rings);
    }
    if (total == 0)
        return;
    const double radial = total_misfit(surveyor, layers->volume_id, room);
    for (int i = 0; i < count; i++)
        layers[i].strip_ring_count = found[i];
    if (total_misfit(surveyor, layers->volume_id, room) < radial)
        return;
    for (int i = 0; i < count; i++)
        layers[i].strip_ring_count = 0;
}

td_code td_survey_strip_rings(td_surveyor *surveyor, td_error *error)
{
    td_detector *detector = surveyor->detector;
    workspace *room = td_new_array(1, sizeof *room);
    if (!room)
        return td_fail_memory(error);
    td_field_fit_begin(&room->field, detector);
    for (int first = 0, end = 0; first < detector->layer_count; first = end) {
        end = td_volume_end(detector, first);
        survey_volume(surveyor, &detector->layers[first], end - first, room);
    }
    free(room);
    return TD_OK;
}
