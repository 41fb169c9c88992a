#include "src/datasets/track_file.h"

#include <stdio.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/fit/fitter.h"

const char *const td_parameter_names[TD_PARAMETERS] = {"d0", "z0", "phi", "theta", "q_over_p"};

/* The parameters and covariances come twice: with q/p in 1/GeV, and as in ACTS's vertexing files, in 1/MeV.
 */
enum { FIELDS = TD_PARAMETERS + TD_COVARIANCES, TRACK_ID = 2 * FIELDS - TD_Q_OVER_P };

typedef struct {
    td_table table;
    char names[TD_MAX_COLUMNS][2][sizeof "cov_q_over_p_q_over_p"];
} track_table;

static int column_in_mev(int field)
{
    return field < TD_Q_OVER_P ? field : FIELDS + field - TD_Q_OVER_P;
}

static void name_columns(track_table *file)
{
    static const char *const acts[] = {"d0", "z0", "phi", "theta", "qop"};
    static const char *const in_mev[] = {"D0", "Z0", "Phi", "Theta", "QovP"};
    const size_t room = sizeof file->names[0][0];
    td_column *columns = file->table.columns;
    for (int i = 0, field = TD_PARAMETERS; i < TD_PARAMETERS; i++) {
        columns[i] = (td_column){td_parameter_names[i], TD_FP32, .optional = i == TD_Q_OVER_P, acts[i]};
        for (int j = i; j < TD_PARAMETERS; j++, field++) {
            char *own = file->names[field][0], *other = file->names[field][1];
            char *old = file->names[column_in_mev(field)][0];
            snprintf(own, room, "cov_%s_%s", td_parameter_names[i], td_parameter_names[j]);
            snprintf(other, room, "%s_%s%s", i == j ? "var" : "cov", acts[i], i == j ? "" : acts[j]);
            snprintf(old, room, "cov%s%s", in_mev[i], in_mev[j]);
            columns[field] = (td_column){own, TD_FP32, .optional = true, other};
            columns[column_in_mev(field)] = (td_column){old, TD_FP32, .optional = true};
        }
    }
    columns[column_in_mev(TD_Q_OVER_P)] = (td_column){"q/p", TD_FP32, .optional = true};
    columns[TRACK_ID] = (td_column){"track_id", TD_NO_TYPE, .optional = true};
    file->table.has_blank_rows = true; /* which hold only a model's other outputs */
}

static bool is_in_mev(const track_table *file)
{
    return file->table.columns[column_in_mev(TD_Q_OVER_P)].data;
}

static const td_column *column_of(const track_table *file, int field)
{
    return &file->table.columns[is_in_mev(file) ? column_in_mev(field) : field];
}

/* A covariance that the file lacks is zero. */
static float field_at(const track_table *file, int field, int64_t row, double unit)
{
    const float *values = column_of(file, field)->data;
    return values ? (float)(values[row] * unit) : 0;
}

static void add_track(td_track_file *tracks, const track_table *file, int64_t row)
{
    const double units[TD_PARAMETERS] = {1, 1, 1, 1, is_in_mev(file) ? 1000 : 1};
    float *params = tracks->params + tracks->count * TD_PARAMETERS,
          *cov = tracks->cov + tracks->count * TD_COVARIANCES;
    for (int i = 0, at = 0; i < TD_PARAMETERS; i++) {
        params[i] = field_at(file, i, row, units[i]);
        for (int j = i; j < TD_PARAMETERS; j++, at++)
            cov[at] = field_at(file, TD_PARAMETERS + at, row, units[i] * units[j]);
    }
    tracks->lines[tracks->count++] = file->table.lines[row];
}

/* Takes each track from the first of its rows, and counts them. With no `groups`, each row is a track. */
static td_code gather_tracks(td_track_file *tracks, const track_table *file, const td_id_groups *groups,
                             td_error *error)
{
    const int32_t *lines = file->table.lines;
    const float *z0 = column_of(file, TD_Z0)->data;
    for (int32_t first = 0; first < file->table.rows; first++) {
        if (lines[first] == 0 ||
            (groups && td_id_index_find(&groups->index, groups->index.ids[first]) != first))
            continue;
        add_track(tracks, file, first);
        tracks->offsets[tracks->count] = tracks->offsets[tracks->count - 1] + 1;
        for (int32_t row = first; groups && (row = groups->next[row]) >= 0; tracks->offsets[tracks->count]++)
            if (z0[row] != z0[first])
                return td_fail(
                    error, TD_INVALID_ARGUMENT,
                    "line %d: this track_id has another z0 on line %d; several events need a column "
                    "'event_id'",
                    lines[row], lines[first]);
    }
    return TD_OK;
}

static td_code take_tracks(td_track_file *tracks, const track_table *file, td_error *error)
{
    static const int needed[] = {TD_Q_OVER_P, TD_PARAMETERS + TD_VARIANCE_AT(TD_Z0)};
    const int64_t rows = file->table.rows;
    for (size_t i = 0; i < TD_COUNT(needed); i++)
        if (!column_of(file, needed[i])->data)
            return td_fail(error, TD_INVALID_ARGUMENT, "the header has no column '%s'",
                           column_of(file, needed[i])->name);
    tracks->params = td_new_array(rows * TD_PARAMETERS, sizeof *tracks->params);
    tracks->cov = td_new_array(rows * TD_COVARIANCES, sizeof *tracks->cov);
    tracks->offsets = td_new_array(rows + 1, sizeof *tracks->offsets);
    tracks->lines = td_new_array(rows, sizeof *tracks->lines);
    if (!tracks->params || !tracks->cov || !tracks->offsets || !tracks->lines)
        return td_fail_memory(error);
    const uint64_t *ids = file->table.columns[TRACK_ID].data;
    td_id_groups groups = {0};
    td_code code = ids ? td_id_groups_build(ids, rows, &groups, error) : TD_OK;
    if (code == TD_OK)
        code = gather_tracks(tracks, file, ids ? &groups : NULL, error);
    td_id_groups_free(&groups);
    return code;
}

td_code td_read_current_tracks(td_track_file *tracks, td_event_file *file, td_error *error)
{
    *tracks = (td_track_file){0};
    track_table columns = {0};
    name_columns(&columns);
    td_code code = td_event_file_read(file, file->path, &columns.table, error);
    if (code != TD_OK)
        td_error_context(error, "the model takes fitted tracks");
    else if (take_tracks(tracks, &columns, error) != TD_OK)
        code = td_error_context(error, "%s", file->path);
    td_table_release(&columns.table);
    return code;
}

size_t td_track_file_tensors(const td_track_file *tracks, td_tensor tensors[TD_TRACK_FILE_TENSORS])
{
    const td_tensor_spec *specs = td_track_outputs;
    const int64_t count = tracks->count;
    tensors[0] = (td_tensor){specs[TD_TRACK_PARAMS].name, TD_FP32, 2, {count, TD_PARAMETERS}, tracks->params};
    tensors[1] = (td_tensor){specs[TD_TRACK_COV].name, TD_FP32, 2, {count, TD_COVARIANCES}, tracks->cov};
    tensors[2] = (td_tensor){specs[TD_TRACK_OFFSETS].name, TD_INT32, 1, {count + 1}, tracks->offsets};
    const bool has_row_for_each_hit = tracks->offsets[count] > count;
    return has_row_for_each_hit ? TD_TRACK_FILE_TENSORS : 2;
}

void td_track_file_release(td_track_file *tracks)
{
    free(tracks->params);
    free(tracks->cov);
    free(tracks->offsets);
    free(tracks->lines);
}
