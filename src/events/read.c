#include "src/events/read.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/array.h"
#include "src/events/acts_truth.h"
#include "src/events/ids.h"

enum { X, Y, Z, VOLUME_ID, LAYER_ID, HIT_ID, GEOMETRY_ID, MEASUREMENT_ID, HIT_COLUMNS };

static td_code unpack_geometry(td_table *table, td_error *error)
{
    const uint64_t *geometry = table->columns[GEOMETRY_ID].data;
    free(td_table_take(table, VOLUME_ID));
    free(td_table_take(table, LAYER_ID));
    int32_t *volumes = table->columns[VOLUME_ID].data = td_new_array(table->rows, sizeof *volumes);
    int32_t *layers = table->columns[LAYER_ID].data = td_new_array(table->rows, sizeof *layers);
    if (!volumes || !layers)
        return td_fail_memory(error);
    for (int64_t row = 0; row < table->rows; row++) {
        const td_geometry_id unpacked = td_unpack_geometry_id(geometry[row]);
        volumes[row] = unpacked.volume_id;
        layers[row] = unpacked.layer_id;
    }
    return TD_OK;
}

static td_code take_hits(const char *path, td_table *table, td_labelled_event *event, td_error *error)
{
    const td_column *columns = table->columns;
    const int ids = columns[HIT_ID].data ? HIT_ID : MEASUREMENT_ID;
    if (!columns[ids].data)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s: the header has no column 'hit_id' or 'measurement_id'", path);
    TD_TRY(td_table_check_unique(path, table, ids, error));
    if (!columns[VOLUME_ID].data || !columns[LAYER_ID].data) {
        if (!columns[GEOMETRY_ID].data)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s: the header has no column '%s' or 'geometry_id'",
                           path, columns[columns[VOLUME_ID].data ? LAYER_ID : VOLUME_ID].name);
        TD_TRY(unpack_geometry(table, error));
    }
    event->hits = (td_hit_columns){td_table_take(table, X),        td_table_take(table, Y),
                                   td_table_take(table, Z),        td_table_take(table, VOLUME_ID),
                                   td_table_take(table, LAYER_ID), table->rows};
    event->hit_id = td_table_take(table, ids);
    return TD_OK;
}

td_code td_read_hits_and_columns(const char *path, td_labelled_event *event, td_table *more, td_error *error)
{
    *event = (td_labelled_event){0};
    td_table table = {{
        [X] = {"x", TD_FP32},
        [Y] = {"y", TD_FP32},
        [Z] = {"z", TD_FP32},
        [VOLUME_ID] = {"volume_id", TD_INT32, .optional = true},
        [LAYER_ID] = {"layer_id", TD_INT32, .optional = true},
        [HIT_ID] = {"hit_id", TD_INT64, .optional = true},
        /* Later versions of ACTS number these, since a strip's space point has two measurements. */
        [GEOMETRY_ID] = {"geometry_id", TD_UINT64, .optional = true, .other_name = "geometry_id_1"},
        [MEASUREMENT_ID] = {"measurement_id", TD_INT64, .optional = true, .other_name = "measurement_id_1"},
    }};
    for (int i = HIT_COLUMNS; more && i < TD_MAX_COLUMNS; i++)
        table.columns[i] = more->columns[i - HIT_COLUMNS];
    td_code code = td_table_read(path, &table, error);
    if (code == TD_OK)
        code = take_hits(path, &table, event, error);
    if (code == TD_OK && more) {
        for (int i = HIT_COLUMNS; i < TD_MAX_COLUMNS; i++)
            more->columns[i - HIT_COLUMNS].data = td_table_take(&table, i);
        more->rows = table.rows;
        more->lines = table.lines;
        table.lines = NULL;
    }
    td_table_release(&table);
    return code;
}

td_code td_read_hits(const char *path, td_labelled_event *event, td_error *error)
{
    return td_read_hits_and_columns(path, event, NULL, error);
}

bool td_path_beside(const char *path, const char *from, const char *to, char beside[PATH_MAX])
{
    char marker[32];
    snprintf(marker, sizeof marker, "-%s.csv", from);
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, marker)); at++)
        last = at;
    return last && snprintf(beside, PATH_MAX, "%.*s-%s.csv%s", (int)(last - path), path, to,
                            last + strlen(marker)) < PATH_MAX;
}

static bool path_beside_space_points(const char *hits_path, const char *kind, char path[PATH_MAX])
{
    return td_path_beside(hits_path, "spacepoint", kind, path) ||
           td_path_beside(hits_path, "spacepoints", kind, path);
}

static bool path_beside(const char *hits_path, const char *kind, char path[PATH_MAX])
{
    return td_path_beside(hits_path, "hits", kind, path) || path_beside_space_points(hits_path, kind, path);
}

static bool exists_beside(const char *hits_path, const char *kind)
{
    char path[PATH_MAX];
    return path_beside(hits_path, kind, path) && access(path, F_OK) == 0;
}

/* The file's first column holds its ids. */
static td_code read_beside(const char *hits_path, const char *kind, td_table *table, td_error *error)
{
    char path[PATH_MAX];
    if (!path_beside(hits_path, kind, path))
        return td_fail(
            error, TD_INVALID_ARGUMENT,
            "%s: to find its truth, the file must be named EVENT-hits.csv[.gz] or EVENT-spacepoint.csv[.gz]",
            hits_path);
    TD_TRY(td_table_read(path, table, error));
    return td_table_check_unique(path, table, 0, error);
}

static td_code take_truth(const td_table *truth, td_labelled_event *event, td_error *error)
{
    const uint64_t *particle_ids = truth->columns[1].data;
    event->particle_id = td_new_array(event->hits.count, sizeof *event->particle_id);
    const float *x = truth->columns[2].data, *y = truth->columns[3].data, *z = truth->columns[4].data;
    if (x && y && z)
        event->true_hits = td_new_array(event->hits.count, sizeof *event->true_hits);
    if (!event->particle_id || (x && y && z && !event->true_hits))
        return td_fail_memory(error);
    td_id_index index;
    TD_TRY(td_id_index_build(truth->columns[0].data, truth->rows, &index, error));
    for (int64_t hit = 0; hit < event->hits.count; hit++) {
        const int32_t row = td_id_index_find(&index, (uint64_t)event->hit_id[hit]);
        event->particle_id[hit] = row < 0 ? 0 : particle_ids[row];
        if (x && y && z && row >= 0)
            event->true_hits[hit] = (td_true_hit){{x[row], y[row], z[row]}};
    }
    free(index.slots);
    return TD_OK;
}

static td_code take_particles(const td_table *table, td_labelled_event *event, td_error *error)
{
    const td_column *columns = table->columns;
    const uint64_t *id = columns[0].data;
    const double *vx = columns[1].data, *vy = columns[2].data, *vz = columns[3].data;
    const double *px = columns[4].data, *py = columns[5].data, *pz = columns[6].data, *q = columns[7].data;
    event->particles = td_new_array(table->rows, sizeof *event->particles);
    if (!event->particles)
        return td_fail_memory(error);
    event->particle_count = table->rows;
    for (int64_t i = 0; i < table->rows; i++) {
        const double pt = hypot(px[i], py[i]);
        event->particles[i] = (td_particle){pt,
                                            asinh(pz[i] / pt),
                                            atan2(py[i], px[i]),
                                            .charge = q ? (int)fmax(fmin(q[i], 100), -100) : 0,
                                            .vertex = {vx[i], vy[i], vz[i]},
                                            .id = id[i]};
    }
    return TD_OK;
}

/* ACTS's name for the file has changed between versions. */
static const char *acts_particles_kind(const char *hits_path)
{
    static const char *const kinds[] = {"particles_simulated", "particles"};
    for (size_t i = 0; i < TD_COUNT(kinds); i++)
        if (exists_beside(hits_path, kinds[i]))
            return kinds[i];
    return "particles_initial";
}

static td_code read_labels(const char *hits_path, td_table *truth, td_table *particles,
                           td_labelled_event *event, td_error *error)
{
    char simulated[PATH_MAX];
    if (path_beside_space_points(hits_path, "hits", simulated)) {
        TD_TRY(td_match_acts_hits(hits_path, simulated, event, error));
        TD_TRY(read_beside(hits_path, acts_particles_kind(hits_path), particles, error));
        return take_particles(particles, event, error);
    }
    TD_TRY(read_beside(hits_path, event->has_partial_truth ? "labels" : "truth", truth, error));
    TD_TRY(read_beside(hits_path, "particles", particles, error));
    TD_TRY(take_truth(truth, event, error));
    return take_particles(particles, event, error);
}

static td_code add_truth(const char *hits_path, td_labelled_event *event, td_error *error)
{
    td_table truth = {{{"hit_id", TD_INT64},
                       {"particle_id", TD_UINT64},
                       {"tx", TD_FP32, .optional = true},
                       {"ty", TD_FP32, .optional = true},
                       {"tz", TD_FP32, .optional = true}}};
    td_table particles = {{{"particle_id", TD_UINT64},
                           {"vx", TD_FP64},
                           {"vy", TD_FP64},
                           {"vz", TD_FP64},
                           {"px", TD_FP64},
                           {"py", TD_FP64},
                           {"pz", TD_FP64},
                           {"q", TD_FP64, .optional = true}}};
    const td_code code = read_labels(hits_path, &truth, &particles, event, error);
    td_table_release(&truth);
    td_table_release(&particles);
    return code;
}

td_code td_read_labelled_event(const char *hits_path, td_labelled_event *event, td_error *error)
{
    TD_TRY(td_read_hits(hits_path, event, error));
    const td_code code = add_truth(hits_path, event, error);
    if (code != TD_OK)
        td_labelled_event_free(event);
    return code;
}

td_code td_read_any_truth(const char *hits_path, td_labelled_event *event, td_error *error)
{
    char path[PATH_MAX];
    const bool is_whole =
        exists_beside(hits_path, path_beside_space_points(hits_path, "hits", path) ? "hits" : "truth");
    event->has_partial_truth = !is_whole && exists_beside(hits_path, "labels");
    return is_whole || event->has_partial_truth ? add_truth(hits_path, event, error) : TD_OK;
}
