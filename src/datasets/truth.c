#include "src/datasets/truth.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/datasets/acts_truth.h"
#include "src/datasets/agreement.h"
#include "src/datasets/particles.h"
#include "src/datasets/read.h"
#include "src/io/files.h"

enum { HIT_ID = TD_PARTICLE_ID_COLUMNS, POSITION };

/* Gives each hit its particle and true position. It counts in `*unlabelled` the hits that have no row of
 * truth, and in `positions` those that are far from their true positions. */
static td_code label_hits(const td_table *truth, td_labelled_event *event, int64_t *unlabelled,
                          td_agreement *positions, td_error *error)
{
    const td_hit_columns *hits = &event->hits;
    const uint64_t *particle_ids = truth->columns[0].data;
    const float *x = truth->columns[POSITION].data, *y = truth->columns[POSITION + 1].data,
                *z = truth->columns[POSITION + 2].data;
    event->particle_id = td_new_array(hits->count, sizeof *event->particle_id);
    if (x && y && z)
        event->true_hits = td_new_array(hits->count, sizeof *event->true_hits);
    if (!event->particle_id || (x && y && z && !event->true_hits))
        return td_fail_memory(error);
    td_id_index index;
    TD_TRY(td_id_index_build(truth->columns[HIT_ID].data, truth->rows, &index, error));
    for (int64_t hit = 0; hit < hits->count; hit++) {
        const int32_t row = td_id_index_find(&index, (uint64_t)event->hit_id[hit]);
        *unlabelled += row < 0;
        event->particle_id[hit] = row < 0 ? 0 : particle_ids[row];
        if (!x || !y || !z || row < 0)
            continue;
        event->true_hits[hit] = (td_true_hit){{x[row], y[row], z[row]}};
        const float miss =
            fabsf(x[row] - hits->x[hit]) + fabsf(y[row] - hits->y[hit]) + fabsf(z[row] - hits->z[hit]);
        positions->compared += particle_ids[row] != 0;
        positions->disagreeing += particle_ids[row] != 0 && miss > 3 * TD_HIT_TOLERANCE;
    }
    free(index.slots);
    return TD_OK;
}

/* Whether the hits without a row of truth can only be noise. That is so if the truth lists no noise, and has
 * exactly as many rows as the particles say that they have hits. */
static bool lacks_only_noise(const td_table *truth, int64_t listed_hits)
{
    const uint64_t *particle_ids = truth->columns[0].data;
    int64_t real = 0;
    for (int64_t row = 0; row < truth->rows; row++)
        real += particle_ids[row] != 0;
    return real == listed_hits && real == truth->rows && real > 0;
}

/* Whether the file of hits seems cut short. It may rightly be a part of the event, such as its pixels, but
 * not be the truth's first rows and stop part of the way through a layer. */
static bool stops_in_a_layer(const td_table *truth, const td_labelled_event *event)
{
    const int64_t count = event->hits.count;
    if (!event->true_hits || count == 0 || count >= truth->rows ||
        memcmp(event->hit_id, truth->columns[HIT_ID].data, (size_t)count * sizeof *event->hit_id) != 0)
        return false;
    const float *x = truth->columns[POSITION].data, *y = truth->columns[POSITION + 1].data,
                *z = truth->columns[POSITION + 2].data;
    return fminf(fabsf(z[count] - z[count - 1]),
                 fabsf(hypotf(x[count], y[count]) - hypotf(x[count - 1], y[count - 1]))) < TD_HIT_TOLERANCE;
}

static td_code take_truth(td_event_file *file, const char *path, const char *particles_path, td_table *truth,
                          td_labelled_event *event, td_error *error)
{
    TD_TRY(td_read_particle_table(file, path, truth, error));
    TD_TRY(td_table_check_unique(path, truth, HIT_ID, error));
    int64_t unlabelled = 0, listed_hits = -1;
    td_agreement positions = {0};
    TD_TRY(label_hits(truth, event, &unlabelled, &positions, error));
    if (2 * positions.disagreeing > positions.compared)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s: %" PRId64 " of %" PRId64 " true positions are far from their hits; it is of "
                       "another event, or not in mm",
                       path, positions.disagreeing, positions.compared);
    const td_code code = td_read_particles(file, particles_path, TD_LISTS_ALL, event, &listed_hits, error);
    if (code == TD_OK && stops_in_a_layer(truth, event))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s has only the first %" PRId64 " of the %" PRId64 " hits in %s; it is cut short",
                       file->path, event->hits.count, truth->rows, path);
    const bool is_unreadable = code != TD_OK && !event->particles;
    if (unlabelled == 0 || event->has_partial_truth || is_unreadable || lacks_only_noise(truth, listed_hits))
        return code;
    return td_fail(error, TD_INVALID_ARGUMENT,
                   "%s has no row for %" PRId64 " of the %" PRId64
                   " hits; it is cut short, or of another event. Noise needs a row too, with particle 0",
                   path, unlabelled, event->hits.count);
}

static td_code add_truth(td_event_file *file, td_labelled_event *event, td_error *error)
{
    char path[PATH_MAX], particles_path[PATH_MAX];
    if (td_find_acts_hits(file->path, path))
        return td_read_acts_truth(file, path, event, error);
    if (!td_path_beside(file->path, "hits", event->has_partial_truth ? "labels" : "truth", path) ||
        !td_path_beside(file->path, "hits", "particles", particles_path))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s: to find its truth, the file must be named EVENT-hits.csv[.gz], "
                       "EVENT-spacepoint.csv[.gz] or EVENT-measurements.csv[.gz]",
                       file->path);
    td_table truth = {{[HIT_ID] = {"hit_id", TD_INT64},
                       [POSITION] = {"tx", TD_FP32, .optional = true},
                       {"ty", TD_FP32, .optional = true},
                       {"tz", TD_FP32, .optional = true}}};
    const td_code code = take_truth(file, path, particles_path, &truth, event, error);
    td_table_release(&truth);
    return code;
}

td_code td_read_current_labelled_event(td_event_file *file, td_labelled_event *event, td_error *error)
{
    TD_TRY(td_read_current_hits(file, event, NULL, error));
    const td_code code = add_truth(file, event, error);
    if (code != TD_OK)
        td_labelled_event_free(event);
    return code;
}

td_code td_read_current_truth(td_event_file *file, td_labelled_event *event, td_error *error)
{
    char path[PATH_MAX];
    const bool is_whole =
        (td_find_acts_hits(file->path, path) || td_path_beside(file->path, "hits", "truth", path)) &&
        td_find_either_form(path);
    event->has_partial_truth =
        !is_whole && td_path_beside(file->path, "hits", "labels", path) && td_find_either_form(path);
    return is_whole || event->has_partial_truth ? add_truth(file, event, error) : TD_OK;
}

td_code td_read_labelled_event(const char *hits_path, td_labelled_event *event, td_error *error)
{
    td_event_file file = {hits_path};
    const td_code code =
        td_event_file_close_single(&file, td_read_current_labelled_event(&file, event, error), error);
    if (code != TD_OK)
        td_labelled_event_free(event);
    return code;
}
