#include "src/datasets/acts_truth.h"

#include <inttypes.h>
#include <math.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/datasets/acts_hits.h"
#include "src/datasets/particles.h"
#include "src/io/files.h"

enum { POINT_MODULE, MEASUREMENT, SECOND_MEASUREMENT }; /* columns of the space points or measurements */
enum { SIMULATED_MODULE = TD_PARTICLE_ID_COLUMNS, POSITION }; /* columns of the simulated hits */
enum { LINKED_MEASUREMENT, LINKED_HIT }; /* columns of the links: ACTS's measurement-simhit-map */

typedef struct {
    td_labelled_event *event;
    const char *simulated_path;
    char links_path[PATH_MAX];
    td_table points, simulated, links;
    /* The simulated hits that a point may be from. With a file of links, these are the links, grouped by
     * measurement. Without one, they are the simulated hits, grouped by module. */
    td_id_groups candidates;
    const uint64_t *linked_hits; /* each link's simulated hit; NULL if there is no file of links */
} matching;

static bool path_beside(const char *path, const char *kind, char beside[PATH_MAX])
{
    return td_path_beside(path, "spacepoint", kind, beside) ||
           td_path_beside(path, "spacepoints", kind, beside) ||
           td_path_beside(path, "measurements", kind, beside);
}

static bool find_beside(const char *path, const char *kind, char beside[PATH_MAX])
{
    return path_beside(path, kind, beside) && td_find_either_form(beside);
}

bool td_find_acts_hits(const char *path, char simulated_path[PATH_MAX])
{
    return find_beside(path, "simhits", simulated_path) || path_beside(path, "hits", simulated_path);
}

static uint64_t id_at(const td_table *table, int column, int64_t row)
{
    return ((const uint64_t *)table->columns[column].data)[row];
}

static int64_t simulated_row(const matching *work, int32_t candidate)
{
    return work->linked_hits ? (int64_t)work->linked_hits[candidate] : candidate;
}

static td_true_hit true_hit(const matching *work, int64_t row)
{
    td_true_hit hit = {0};
    for (int axis = 0; axis < 3; axis++)
        hit.position[axis] = ((const float *)work->simulated.columns[POSITION + axis].data)[row];
    return hit;
}

/* Whether a particle also made a point's second measurement, if it has one. Two strips that different
 * particles fired make a ghost, which is noise. */
static bool is_on_both_sides(const matching *work, int64_t point, uint64_t particle_id)
{
    if (!work->linked_hits || !work->points.columns[SECOND_MEASUREMENT].data)
        return true;
    const uint64_t second = id_at(&work->points, SECOND_MEASUREMENT, point);
    for (int32_t i = td_id_index_find(&work->candidates.index, second); i >= 0; i = work->candidates.next[i])
        if (id_at(&work->simulated, 0, simulated_row(work, i)) == particle_id)
            return true;
    return second == TD_ACTS_NO_MEASUREMENT;
}

/* Gives a point the truth of the nearest of its candidates, whose list starts at `first`. Without links, that
 * must be within TD_HIT_TOLERANCE. */
static td_code match_point(const matching *work, int64_t point, int32_t first, bool *is_matched,
                           td_error *error)
{
    const td_hit_columns *hits = &work->event->hits;
    float nearest = work->linked_hits ? INFINITY : TD_HIT_TOLERANCE;
    for (int32_t i = first; i >= 0; i = work->candidates.next[i]) {
        const int64_t row = simulated_row(work, i);
        if (id_at(&work->simulated, SIMULATED_MODULE, row) != id_at(&work->points, POINT_MODULE, point))
            return td_fail(
                error, TD_INVALID_ARGUMENT,
                "%s: line %d: this hit of %s is on another module than its measurement; one of the "
                "files is of another event, or has lost rows",
                work->links_path, work->links.lines[i], work->simulated_path);
        const td_true_hit hit = true_hit(work, row);
        const float distance =
            hypotf(hypotf(hit.position[0] - hits->x[point], hit.position[1] - hits->y[point]),
                   hit.position[2] - hits->z[point]);
        *is_matched |= distance < nearest;
        if (distance >= nearest || !is_on_both_sides(work, point, id_at(&work->simulated, 0, row)))
            continue;
        nearest = distance;
        work->event->particle_id[point] = id_at(&work->simulated, 0, row);
        work->event->true_hits[point] = hit;
    }
    return TD_OK;
}

/* Matches every point, and fails if those left over cannot be noise. Candidates are written in rising order
 * of key. Noise is scattered among the keys, while what a truncated file has lost all lies beyond its last.
 * More than half left over means another event. */
static td_code match_points(const matching *work, int64_t candidate_count, td_error *error)
{
    const td_id_index *index = &work->candidates.index;
    uint64_t last_key = 0, least_unmatched = UINT64_MAX;
    for (int64_t i = 0; i < candidate_count; i++)
        last_key = TD_MAX(last_key, index->ids[i]);
    int64_t unmatched = 0;
    for (int64_t point = 0; point < work->points.rows; point++) {
        const uint64_t key = id_at(&work->points, work->linked_hits ? MEASUREMENT : POINT_MODULE, point);
        bool is_matched = false;
        TD_TRY(match_point(work, point, td_id_index_find(index, key), &is_matched, error));
        unmatched += !is_matched;
        least_unmatched = is_matched ? least_unmatched : TD_MIN(least_unmatched, key);
    }
    const bool is_cut_short = unmatched > 0 && least_unmatched >= last_key;
    if (!is_cut_short && 2 * unmatched <= work->points.rows)
        return TD_OK;
    return td_fail(error, TD_INVALID_ARGUMENT,
                   "%s has nothing for %" PRId64 " of the %" PRId64 " hits; it is %s",
                   work->linked_hits ? work->links_path : work->simulated_path, unmatched, work->points.rows,
                   is_cut_short ? "cut short" : "of another event");
}

/* Whether the file of points seems cut short. It may rightly cover only some layers, but not follow the
 * measurements one for one and then stop part of the way through a layer. */
static bool stops_in_a_layer(const matching *work)
{
    const int64_t count = work->points.rows;
    if (!work->linked_hits || count == 0)
        return false;
    const uint64_t first = id_at(&work->points, MEASUREMENT, 0),
                   last = id_at(&work->points, MEASUREMENT, count - 1);
    const int32_t link = td_id_index_find(&work->candidates.index, last + 1);
    const bool is_stereo = work->points.columns[SECOND_MEASUREMENT].data &&
                           id_at(&work->points, SECOND_MEASUREMENT, count - 1) != TD_ACTS_NO_MEASUREMENT;
    if (link < 0 || is_stereo || last - first + 1 != (uint64_t)count)
        return false;
    const td_geometry_id end = td_unpack_geometry_id(id_at(&work->points, POINT_MODULE, count - 1)),
                         next = td_unpack_geometry_id(
                             id_at(&work->simulated, SIMULATED_MODULE, simulated_row(work, link)));
    return end.volume_id == next.volume_id && end.layer_id == next.layer_id;
}

static td_code read_links(td_event_file *file, matching *work, td_error *error)
{
    TD_TRY(td_event_file_read(file, work->links_path, &work->links, error));
    work->linked_hits = work->links.columns[LINKED_HIT].data;
    for (int64_t i = 0; i < work->links.rows; i++)
        if (work->linked_hits[i] >= (uint64_t)work->simulated.rows)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "%s has %" PRId64 " hits, but line %d of %s names hit %" PRIu64
                           "; it is cut short, or of another event",
                           work->simulated_path, work->simulated.rows, work->links.lines[i], work->links_path,
                           work->linked_hits[i]);
    return TD_OK;
}

static td_code match(td_event_file *file, matching *work, td_error *error)
{
    td_labelled_event *event = work->event;
    TD_TRY(td_reread_hits(file, event->hits.count, &work->points, error));
    TD_TRY(td_read_particle_table(file, work->simulated_path, &work->simulated, error));
    if (work->points.columns[MEASUREMENT].data &&
        find_beside(file->path, "measurement-simhit-map", work->links_path))
        TD_TRY(read_links(file, work, error));
    event->particle_id = td_new_array(event->hits.count, sizeof *event->particle_id);
    event->true_hits = td_new_array(event->hits.count, sizeof *event->true_hits);
    if (!event->particle_id || !event->true_hits)
        return td_fail_memory(error);
    const td_table *candidates = work->linked_hits ? &work->links : &work->simulated;
    TD_TRY(td_id_groups_build(
        candidates->columns[work->linked_hits ? LINKED_MEASUREMENT : SIMULATED_MODULE].data, candidates->rows,
        &work->candidates, error));
    TD_TRY(match_points(work, candidates->rows, error));
    return stops_in_a_layer(work)
               ? td_fail(error, TD_INVALID_ARGUMENT, "%s lacks the later measurements in %s; it is cut short",
                         file->path, work->links_path)
               : TD_OK;
}

/* Reads the particles, from whichever of its names this version of ACTS gave their file. Under the older
 * names it may hold only a selection. */
static td_code find_particles(td_event_file *file, td_labelled_event *event, td_error *error)
{
    char path[PATH_MAX];
    const bool is_unselected = find_beside(file->path, "particles_simulated", path);
    if (!is_unselected && !find_beside(file->path, "particles", path) &&
        !find_beside(file->path, "particles_initial", path))
        return td_fail(
            error, TD_NOT_FOUND,
            "%s: there is no EVENT-particles_simulated, EVENT-particles or EVENT-particles_initial "
            "file beside it",
            file->path);
    int64_t unused = 0;
    return td_read_particles(file, path, is_unselected ? TD_LISTS_ACTS_PRIMARIES : TD_LISTS_ACTS_SELECTION,
                             event, &unused, error);
}

td_code td_read_acts_truth(td_event_file *file, const char *simulated_path, td_labelled_event *event,
                           td_error *error)
{
    matching work = {event, simulated_path,
                     .points = {{TD_ACTS_GEOMETRY_COLUMN(false), TD_ACTS_MEASUREMENT_COLUMN(true),
                                 TD_ACTS_SECOND_MEASUREMENT_COLUMN}},
                     .simulated = {{[SIMULATED_MODULE] = {"geometry_id", TD_UINT64},
                                    {"tx", TD_FP32},
                                    {"ty", TD_FP32},
                                    {"tz", TD_FP32}}},
                     .links = {{{"measurement_id", TD_UINT64}, {"hit_id", TD_UINT64}}}};
    const td_code code = match(file, &work, error);
    td_id_groups_free(&work.candidates);
    td_table_release(&work.points);
    td_table_release(&work.simulated);
    td_table_release(&work.links);
    return code == TD_OK ? find_particles(file, event, error) : code;
}
