#include "client/trackctl/track_file.h"

#include <stdio.h>

#include "client/trackctl/results.h"
#include "client/trackctl/track_columns.h"
#include "common/array.h"
#include "src/events/ids.h"

/* The parameters and covariances come twice: with q/p in 1/GeV, and as in ACTS's vertexing files, in 1/MeV.
 */
enum { FIELDS = TD_PARAMETERS + TD_COVARIANCES, TRACK_ID = 2 * FIELDS - TD_Q_OVER_P, HIT_ID, EVENT };

static int column_in_mev(int field)
{
    return field < TD_Q_OVER_P ? field : FIELDS + field - TD_Q_OVER_P;
}

bool takes_tracks(const tensor_list *inputs)
{
    return td_tensor_find(inputs->items, inputs->count, td_track_outputs[TD_TRACK_PARAMS].name);
}

static void name_columns(track_file *file)
{
    static const char *const acts[] = {"d0", "z0", "phi", "theta", "qop"};
    static const char *const in_mev[] = {"D0", "Z0", "Phi", "Theta", "QovP"};
    const size_t room = sizeof file->names[0][0];
    td_column *columns = file->table.columns;
    for (int i = 0, field = TD_PARAMETERS; i < TD_PARAMETERS; i++) {
        columns[i] = (td_column){parameter_names[i], TD_FP32, .optional = i == TD_Q_OVER_P, acts[i]};
        for (int j = i; j < TD_PARAMETERS; j++, field++) {
            char *own = file->names[field][0], *other = file->names[field][1];
            char *old = file->names[column_in_mev(field)][0];
            snprintf(own, room, "cov_%s_%s", parameter_names[i], parameter_names[j]);
            snprintf(other, room, "%s_%s%s", i == j ? "var" : "cov", acts[i], i == j ? "" : acts[j]);
            snprintf(old, room, "cov%s%s", in_mev[i], in_mev[j]);
            columns[field] = (td_column){own, TD_FP32, .optional = true, other};
            columns[column_in_mev(field)] = (td_column){old, TD_FP32, .optional = true};
        }
    }
    columns[column_in_mev(TD_Q_OVER_P)] = (td_column){"q/p", TD_FP32, .optional = true};
    columns[TRACK_ID] = (td_column){"track_id", TD_NO_TYPE, .optional = true};
    columns[HIT_ID] = (td_column){"hit_id", TD_NO_TYPE, .optional = true};
    columns[EVENT] = (td_column){EVENT_COLUMN, TD_NO_TYPE, .optional = true, .texts = file->labels};
}

static bool is_in_mev(const track_file *file)
{
    return file->table.columns[column_in_mev(TD_Q_OVER_P)].data;
}

static const td_column *column_of(const track_file *file, int field)
{
    return &file->table.columns[is_in_mev(file) ? column_in_mev(field) : field];
}

td_code track_file_read(track_file *file, const char *path, td_error *error)
{
    *file = (track_file){.labels = json_object()};
    if (!file->labels)
        return td_fail_memory(error);
    name_columns(file);
    if (td_table_read(path, &file->table, error) != TD_OK)
        return td_error_context(error, "the model takes fitted tracks");
    static const int needed[] = {TD_Q_OVER_P, TD_PARAMETERS + TD_VARIANCE_AT(TD_Z0)};
    for (size_t i = 0; i < TD_COUNT(needed); i++)
        if (!column_of(file, needed[i])->data)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s: the header has no column '%s'", path,
                           column_of(file, needed[i])->name);
    return TD_OK;
}

/* A covariance that the file lacks is zero. */
static float field_at(const track_file *file, int field, int64_t row, double unit)
{
    const float *values = column_of(file, field)->data;
    return values ? (float)(values[row] * unit) : 0;
}

static void add_track(track_file *file, int64_t row)
{
    const double units[TD_PARAMETERS] = {1, 1, 1, 1, is_in_mev(file) ? 1000 : 1};
    float *params = file->params + file->count * TD_PARAMETERS,
          *cov = file->cov + file->count * TD_COVARIANCES;
    for (int i = 0, at = 0; i < TD_PARAMETERS; i++) {
        params[i] = field_at(file, i, row, units[i]);
        for (int j = i; j < TD_PARAMETERS; j++, at++)
            cov[at] = field_at(file, TD_PARAMETERS + at, row, units[i] * units[j]);
    }
    file->lines[file->count++] = file->table.lines[row];
}

/* Takes each track from the first of its `rows`, and counts them. `ids` is by entry of `rows`. */
static td_code gather_tracks(track_file *file, int32_t *rows, const uint64_t *ids, int64_t count,
                             td_error *error)
{
    td_id_index index;
    TD_TRY(td_id_index_build(ids, count, &index, error));
    for (int64_t i = 0; i < count; i++) {
        const int32_t first = td_id_index_find(&index, ids[i]);
        if (first == i) {
            add_track(file, rows[i]);
            rows[i] = (int32_t)file->count - 1; /* from here on, its track */
        }
        file->offsets[rows[first] + 1]++;
    }
    for (int64_t track = 0; track < file->count; track++)
        file->offsets[track + 1] += file->offsets[track];
    free(index.slots);
    return TD_OK;
}

static void deselect(track_file *file)
{
    free(file->params);
    free(file->cov);
    free(file->offsets);
    free(file->lines);
    file->count = 0;
}

td_code track_file_select(track_file *file, const char *label, tensor_list *tensors, td_error *error)
{
    const td_table *table = &file->table;
    const uint64_t *events = table->columns[EVENT].data, wanted = label ? td_table_hash(label) : 0;
    const uint64_t *track_ids = table->columns[HIT_ID].data ? table->columns[TRACK_ID].data : NULL;
    int32_t *rows = td_new_array(table->rows, sizeof *rows);
    uint64_t *ids = td_new_array(table->rows, sizeof *ids);
    int64_t count = 0;
    for (int32_t row = 0; rows && ids && row < table->rows; row++) {
        rows[count] = row;
        ids[count] = track_ids ? track_ids[row] : (uint64_t)row;
        count += !label || events[row] == wanted;
    }
    deselect(file);
    file->params = td_new_array(count * TD_PARAMETERS, sizeof *file->params);
    file->cov = td_new_array(count * TD_COVARIANCES, sizeof *file->cov);
    file->offsets = td_new_array(count + 1, sizeof *file->offsets);
    file->lines = td_new_array(count, sizeof *file->lines);
    const td_code code = rows && ids && file->params && file->cov && file->offsets && file->lines
                             ? gather_tracks(file, rows, ids, count, error)
                             : td_fail_memory(error);
    free(rows);
    free(ids);
    const td_tensor_spec *specs = td_track_outputs;
    *tensors =
        (tensor_list){{{specs[TD_TRACK_PARAMS].name, TD_FP32, 2, {file->count, TD_PARAMETERS}, file->params},
                       {specs[TD_TRACK_COV].name, TD_FP32, 2, {file->count, TD_COVARIANCES}, file->cov},
                       {specs[TD_TRACK_OFFSETS].name, TD_INT32, 1, {file->count + 1}, file->offsets}},
                      track_ids ? 3 : 2};
    return code;
}

void track_file_release(track_file *file)
{
    deselect(file);
    td_table_release(&file->table);
    json_decref(file->labels);
}
