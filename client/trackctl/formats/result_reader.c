#include "client/trackctl/formats/result_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/base/names.h"
#include "common/array.h"
#include "src/datasets/track_file.h"

/* How many hit ids a row of each type of result has. They are the first columns of its table. */
static const int hits_in_row[] = {[SEED_RESULT] = 3,   [EDGE_RESULT] = 2,    [TRACK_RESULT] = 1,
                                  [VERTEX_RESULT] = 0, [CLUSTER_RESULT] = 0, [POINT_RESULT] = 0};
enum { TRACK_ID = 1, PARAMETERS, VARIANCES = PARAMETERS + TD_PARAMETERS, BEAM = VARIANCES + TD_PARAMETERS };

td_code result_read(result_file *result, const char *path, result_type type, td_error *error)
{
    static const char *const variance_names[] = {"cov_d0_d0", "cov_z0_z0", "cov_phi_phi", "cov_theta_theta",
                                                 "cov_q_over_p_q_over_p"};
    static const td_table tables[] = {
        [SEED_RESULT] = {{{"inner", TD_INT64}, {"middle", TD_INT64}, {"outer", TD_INT64}}},
        [EDGE_RESULT] = {{{"source", TD_INT64}, {"target", TD_INT64}, {"score", TD_FP32, .optional = true}}},
        [TRACK_RESULT] = {{{"hit_id", TD_INT64}, {"track_id", TD_NO_TYPE}}, .has_blank_rows = true},
        [VERTEX_RESULT] = {{{"vertex_z", TD_FP32, .has_gaps = true}}},
        [CLUSTER_RESULT] = {{{"cluster_et", TD_FP32, .has_gaps = true},
                             {"cluster_eta", TD_FP32, .has_gaps = true},
                             {"cluster_phi", TD_FP32, .has_gaps = true}}},
        [POINT_RESULT] = {{{"point_cluster", TD_INT32}}},
    };
    *result = (result_file){path, type, tables[type]};
    td_column *columns = result->table.columns;
    for (int i = 0; type == TRACK_RESULT && i < TD_PARAMETERS; i++) {
        columns[PARAMETERS + i] = (td_column){td_parameter_names[i], TD_FP32, .optional = true};
        columns[VARIANCES + i] = (td_column){variance_names[i], TD_FP32, .optional = true};
    }
    for (int axis = 0; type == TRACK_RESULT && axis < 2; axis++)
        columns[BEAM + axis] = (td_column){axis ? "beam_y" : "beam_x", TD_FP32, .optional = true};
    TD_TRY(td_event_columns_add(&result->table, &result->event_columns, error));
    TD_TRY(td_table_read(path, &result->table, error));
    result->labels = td_event_column(&result->table, result->event_columns);
    return result->labels
               ? td_id_groups_build(result->labels->data, result->table.rows, &result->events, error)
               : TD_OK;
}

static int32_t find_label(const result_file *result, const char *file_name, const char *label)
{
    event_label wanted = label_of(file_name ? file_name : label);
    const size_t length = strlen(wanted.text);
    if (file_name && label)
        snprintf(wanted.text + length, sizeof wanted.text - length, "/%s", label);
    return td_id_index_find(&result->events.index, td_table_hash(wanted.text));
}

/* Returns the first row of an event, even one that holds only other outputs; or -1. `label` is the event's
 * event_id, or NULL. */
static int32_t find_event(const result_file *result, const td_event_file *source, const char *label)
{
    const event_label name = event_name(source->path);
    const char *number = name.text + strlen(name.text); /* the 12 of event000000012 */
    while (number > name.text && isdigit((unsigned char)number[-1]))
        number--;
    while (number[0] == '0' && number[1])
        number++;
    const char *own = source->count > 1 ? label : NULL, *alone = label ? label : number;
    int32_t first = find_label(result, source->path, own);
    if (first < 0)
        first = find_label(result, name.text, own);
    return first < 0 && *alone ? find_label(result, NULL, alone) : first;
}

/* An event in which nothing was found has no lines, so one of a file's events is enough. */
static bool has_any_event(const result_file *result, const td_event_file *source)
{
    const char *label = NULL;
    const json_t *unused = NULL;
    json_object_foreach (source->labels, label, unused)
        if (find_event(result, source, label) >= 0)
            return true;
    return false;
}

static td_code select_rows(result_file *result, const td_event_file *source, int file_count, td_error *error)
{
    const td_column *labels = result->labels;
    const int64_t rows = result->table.rows, events = TD_MAX(file_count, source->count);
    /* Another program's event_id need not be anything that the hits file shows. */
    const bool takes_all =
        !labels || (events == 1 && !source->label && json_object_size(labels->texts) == 1 &&
                    strcmp(labels->name, EVENT_COLUMN) != 0);
    if (takes_all && events > 1 && rows > 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s has no column '" EVENT_COLUMN "' to tell %" PRId64 " events apart", result->path,
                       events);
    int32_t line = takes_all ? 0 : find_event(result, source, source->label);
    if (line < 0 && !has_any_event(result, source))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: no row has '%s' or '%s' in its column '%s'",
                       result->path, source->count > 1 ? source->label : event_name(source->path).text,
                       source->path, labels->name);
    for (; line >= 0 && line < rows; line = takes_all ? line + 1 : result->events.next[line])
        if (result->table.lines[line] > 0)
            result->selected[result->count++] = line;
    return TD_OK;
}

static uint64_t id_at(const result_file *result, int column, int64_t selected)
{
    return ((const uint64_t *)result->table.columns[column].data)[result->selected[selected]];
}

static void keep_known_hits(result_file *result, const td_id_index *known)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < result->count; i++)
        if (td_id_index_find(known, id_at(result, 0, i)) >= 0)
            result->selected[kept++] = result->selected[i];
    result->count = kept;
}

static td_code find_hits(result_file *result, const char *hits_path, const td_labelled_event *event,
                         td_error *error)
{
    const int width = hits_in_row[result->type];
    result->hits = td_new_array(width * result->count, sizeof *result->hits);
    if (!result->hits)
        return td_fail_memory(error);
    td_id_index known;
    TD_TRY(td_id_index_build(event->hit_id, event->hits.count, &known, error));
    if (result->skips_unknown_hits)
        keep_known_hits(result, &known);
    int64_t strangers = 0, first = 0;
    for (int64_t i = 0; i < width * result->count; i++) {
        result->hits[i] = td_id_index_find(&known, id_at(result, (int)(i % width), i / width));
        if (result->hits[i] < 0 && strangers++ == 0)
            first = i / width;
    }
    free(known.slots);
    return strangers == 0
               ? TD_OK
               : td_fail(error, TD_INVALID_ARGUMENT,
                         "%" PRId64 " hit ids in %s are not in %s, the first on line %d; the result is of "
                         "another event, or the hits are cut short",
                         strangers, result->path, hits_path, result->table.lines[result->selected[first]]);
}

/* Copies the five parameters, or the roots of their variances, from each track's first row. It leaves
 * `*taken` as it is unless the file has all five columns. */
static td_code take_fits(const result_file *result, int first_column, const int32_t *first_rows,
                         const float **taken, td_error *error)
{
    const td_column *columns = result->table.columns + first_column;
    for (int i = 0; i < TD_PARAMETERS; i++)
        if (!columns[i].data)
            return TD_OK;
    float *values = td_new_array(result->tracks.count * TD_PARAMETERS, sizeof *values);
    for (int64_t i = 0; values && i < result->tracks.count * TD_PARAMETERS; i++) {
        const float value = ((const float *)columns[i % TD_PARAMETERS].data)[first_rows[i / TD_PARAMETERS]];
        values[i] = first_column == VARIANCES ? sqrtf(value) : value;
    }
    *taken = values;
    return values ? TD_OK : td_fail_memory(error);
}

/* A track's lines need not be together. `track_of` and `first_rows` have room for every line. */
static td_code group_tracks(result_file *result, const td_id_index *index, int32_t *track_of,
                            int32_t *first_rows, td_error *error)
{
    td_track_list *tracks = &result->tracks;
    int32_t *offsets = td_new_array(result->count + 2, sizeof *offsets);
    int32_t *rows = td_new_array(result->count, sizeof *rows);
    *tracks = (td_track_list){0, offsets, rows};
    if (!offsets || !rows)
        return td_fail_memory(error);
    for (int64_t i = 0; i < result->count; i++) {
        const int32_t first = td_id_index_find(index, index->ids[i]);
        if (first == i)
            first_rows[tracks->count] = result->selected[i];
        track_of[i] = first == i ? (int32_t)tracks->count++ : track_of[first];
        offsets[track_of[i] + 2]++;
    }
    for (int64_t track = 0; track < tracks->count; track++)
        offsets[track + 2] += offsets[track + 1];
    for (int64_t i = 0; i < result->count; i++)
        rows[offsets[track_of[i] + 1]++] = result->hits[i];
    for (int axis = 0; tracks->count > 0 && axis < 2; axis++) {
        const float *beam = result->table.columns[BEAM + axis].data;
        tracks->beam[axis] = beam ? &beam[first_rows[0]] : NULL;
    }
    TD_TRY(take_fits(result, PARAMETERS, first_rows, &tracks->params, error));
    return take_fits(result, VARIANCES, first_rows, &tracks->errors, error);
}

static td_code find_tracks(result_file *result, td_error *error)
{
    uint64_t *ids = td_new_array(result->count, sizeof *ids);
    for (int64_t i = 0; ids && i < result->count; i++)
        ids[i] = id_at(result, TRACK_ID, i);
    td_id_index index = {0};
    int32_t *room = td_new_array(2 * result->count, sizeof *room);
    td_code code = ids && room ? td_id_index_build(ids, result->count, &index, error) : td_fail_memory(error);
    if (code == TD_OK)
        code = group_tracks(result, &index, room, room + result->count, error);
    free(room);
    free(ids);
    free(index.slots);
    return code;
}

static void deselect(result_file *result)
{
    free(result->hits);
    free((void *)result->tracks.offsets);
    free((void *)result->tracks.rows);
    free((void *)result->tracks.params);
    free((void *)result->tracks.errors);
    result->count = 0;
    result->hits = NULL;
    result->tracks = (td_track_list){0};
}

td_code result_select(result_file *result, const td_event_file *source, int file_count,
                      const td_labelled_event *event, td_error *error)
{
    deselect(result);
    if (!result->selected && !(result->selected = td_new_array(result->table.rows, sizeof *result->selected)))
        return td_fail_memory(error);
    TD_TRY(select_rows(result, source, file_count, error));
    if (hits_in_row[result->type] == 0)
        return TD_OK;
    TD_TRY(find_hits(result, source->path, event, error));
    if (result->type == TRACK_RESULT)
        TD_TRY(find_tracks(result, error));
    return td_check_found(
        &(td_found){(td_found_sort)result->type, result->count, result->hits, .tracks = result->tracks},
        result->path, event, source->path, error);
}

void result_release_selection(result_file *result)
{
    deselect(result);
    free(result->selected);
}

void result_release(result_file *result)
{
    result_release_selection(result);
    td_id_groups_free(&result->events);
    td_event_columns_release(&result->table, result->event_columns);
    td_table_release(&result->table);
}
