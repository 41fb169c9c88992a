#include "client/trackctl/formats/found.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/cli.h"
#include "client/trackctl/formats/results.h"
#include "client/trackctl/formats/track_columns.h"
#include "common/array.h"
#include "src/analysis/scoring/true_beam.h"
#include "src/detector/file.h"

enum { DETECTOR = 512, BEAM_SPOT };

static const struct argp_option truth_table[] = {
    {"detector", DETECTOR, "DETECTOR", 0,
     "a detector file or installed name, which gives the beam spot, and says what layers are pixels for "
     "seeds (default: volumes 7 to 9, or else those within 350 mm of the axis)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0,
     "position of the beam spot, in mm (default: the detector's, or 0,0,0; unless the truth shows another)"},
    {0},
};

static error_t parse_truth_option(int key, char *text, struct argp_state *state)
{
    truth_options *options = state->input;
    switch (key) {
    case DETECTOR:
        options->detector_path = text;
        return 0;
    case BEAM_SPOT:
        td_option_floats(state, "--beam-spot", text, options->beam_spot, TD_COUNT(options->beam_spot));
        options->has_beam_spot = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp truth_parser = {truth_table, parse_truth_option};

td_code truth_apply(truth_options *options, const char *hits_path, td_labelled_event *event, td_error *error)
{
    if (options->detector_path && !options->detector)
        TD_TRY(td_detector_load(options->detector_path, &options->detector, error));
    if (options->detector && td_detector_check_hits(options->detector, &event->hits, error) != TD_OK)
        return td_error_context(error, "%s", hits_path);
    return td_settle_true_beam(options->detector, options->has_beam_spot ? options->beam_spot : NULL, event,
                               error);
}

/* The columns that name hits come first. */
static const int hits_in_line[] = {
    [SEED_RESULT] = 3, [EDGE_RESULT] = 2, [TRACK_RESULT] = 1, [VERTEX_RESULT] = 0, [CLUSTER_RESULT] = 0};
enum { TRACK_ID = 1, PARAMETERS, VARIANCES = PARAMETERS + TD_PARAMETERS, BEAM = VARIANCES + TD_PARAMETERS };

td_code result_read(result_file *result, const char *path, result_kind kind, td_error *error)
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
    };
    *result = (result_file){path, kind, tables[kind]};
    td_column *columns = result->table.columns;
    for (int i = 0; kind == TRACK_RESULT && i < TD_PARAMETERS; i++) {
        columns[PARAMETERS + i] = (td_column){td_parameter_names[i], TD_FP32, .optional = true};
        columns[VARIANCES + i] = (td_column){variance_names[i], TD_FP32, .optional = true};
    }
    for (int axis = 0; kind == TRACK_RESULT && axis < 2; axis++)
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
    event_label cell = event_cell(file_name ? file_name : label);
    const size_t length = strlen(cell.text);
    if (file_name && label)
        snprintf(cell.text + length, sizeof cell.text - length, "/%s", label);
    return td_id_index_find(&result->events.index, td_table_hash(cell.text));
}

/* The first line of an event, even one that holds only other outputs; or -1. `label` is its event_id. */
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

static td_code select_lines(result_file *result, const td_event_file *source, int file_count, td_error *error)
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
            result->lines[result->count++] = line;
    return TD_OK;
}

static uint64_t id_at(const result_file *result, int column, int64_t selected)
{
    return ((const uint64_t *)result->table.columns[column].data)[result->lines[selected]];
}

static td_code find_hits(result_file *result, const char *hits_path, const td_labelled_event *event,
                         td_error *error)
{
    const int width = hits_in_line[result->kind];
    result->hits = td_new_array(width * result->count, sizeof *result->hits);
    if (!result->hits)
        return td_fail_memory(error);
    td_id_index known;
    TD_TRY(td_id_index_build(event->hit_id, event->hits.count, &known, error));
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
                         strangers, result->path, hits_path, result->table.lines[result->lines[first]]);
}

/* Five columns from each track's first line, if the file has them all. */
static td_code take_fits(const result_file *result, int first_column, const int32_t *first_lines,
                         const float **taken, td_error *error)
{
    const td_column *columns = result->table.columns + first_column;
    for (int i = 0; i < TD_PARAMETERS; i++)
        if (!columns[i].data)
            return TD_OK;
    float *values = td_new_array(result->tracks.count * TD_PARAMETERS, sizeof *values);
    for (int64_t i = 0; values && i < result->tracks.count * TD_PARAMETERS; i++) {
        const float value = ((const float *)columns[i % TD_PARAMETERS].data)[first_lines[i / TD_PARAMETERS]];
        values[i] = first_column == VARIANCES ? sqrtf(value) : value;
    }
    *taken = values;
    return values ? TD_OK : td_fail_memory(error);
}

/* A track's lines need not be together. `track_of` and `first_lines` have room for every line. */
static td_code group_tracks(result_file *result, const td_id_index *index, int32_t *track_of,
                            int32_t *first_lines, td_error *error)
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
            first_lines[tracks->count] = result->lines[i];
        track_of[i] = first == i ? (int32_t)tracks->count++ : track_of[first];
        offsets[track_of[i] + 2]++;
    }
    for (int64_t track = 0; track < tracks->count; track++)
        offsets[track + 2] += offsets[track + 1];
    for (int64_t i = 0; i < result->count; i++)
        rows[offsets[track_of[i] + 1]++] = result->hits[i];
    for (int axis = 0; tracks->count > 0 && axis < 2; axis++) {
        const float *beam = result->table.columns[BEAM + axis].data;
        tracks->beam[axis] = beam ? &beam[first_lines[0]] : NULL;
    }
    TD_TRY(take_fits(result, PARAMETERS, first_lines, &tracks->params, error));
    return take_fits(result, VARIANCES, first_lines, &tracks->errors, error);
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
    if (!result->lines && !(result->lines = td_new_array(result->table.rows, sizeof *result->lines)))
        return td_fail_memory(error);
    TD_TRY(select_lines(result, source, file_count, error));
    if (hits_in_line[result->kind] == 0)
        return TD_OK;
    TD_TRY(find_hits(result, source->path, event, error));
    if (result->kind == TRACK_RESULT)
        TD_TRY(find_tracks(result, error));
    return td_check_found(
        &(td_found){(td_found_sort)result->kind, result->count, result->hits, .tracks = result->tracks},
        result->path, event, source->path, error);
}

void result_release(result_file *result)
{
    deselect(result);
    free(result->lines);
    td_id_groups_free(&result->events);
    td_event_columns_release(&result->table, result->event_columns);
    td_table_release(&result->table);
}
