#include "client/trackctl/found.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/cli.h"
#include "client/trackctl/results.h"
#include "client/trackctl/track_columns.h"
#include "common/array.h"
#include "src/events/ids.h"

enum { DETECTOR = 512, BEAM_SPOT };

static const struct argp_option truth_table[] = {
    {"detector", DETECTOR, "DETECTOR", 0,
     "a detector file or installed name, which gives the beam spot, and says what layers are pixels for "
     "seeds (default: volumes 7 to 9, or every layer if the event has none of those)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0,
     "position of the beam spot, in mm (default: the detector's, or 0,0,0)"},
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
        option_floats(state, "--beam-spot", text, options->beam_spot, TD_COUNT(options->beam_spot));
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
    memcpy(event->beam_spot,
           options->detector && !options->has_beam_spot ? options->detector->beam_spot : options->beam_spot,
           sizeof event->beam_spot);
    return TD_OK;
}

/* The columns that name hits come first. */
static const int hits_in_line[] = {
    [SEED_RESULT] = 3, [EDGE_RESULT] = 2, [TRACK_RESULT] = 1, [VERTEX_RESULT] = 0, [CLUSTER_RESULT] = 0};
enum { TRACK_ID = 1, PARAMETERS, VARIANCES = PARAMETERS + TD_PARAMETERS };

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
        columns[PARAMETERS + i] = (td_column){parameter_names[i], TD_FP32, .optional = true};
        columns[VARIANCES + i] = (td_column){variance_names[i], TD_FP32, .optional = true};
    }
    while (columns[result->event_column].name)
        result->event_column++;
    columns[result->event_column] = (td_column){EVENT_COLUMN, TD_NO_TYPE, .optional = true};
    return td_table_read(path, &result->table, error);
}

td_code result_check_labels(const result_file *result, int event_count, td_error *error)
{
    return event_count > 1 && result->table.rows > 0 && !result->table.columns[result->event_column].data
               ? td_fail(error, TD_INVALID_ARGUMENT,
                         "%s has no column '" EVENT_COLUMN "' to tell %d events apart", result->path,
                         event_count)
               : TD_OK;
}

/* Returns whether any line has the label, even one that holds only other outputs. */
static bool select_lines(result_file *result, const char *label)
{
    const uint64_t *labels = result->table.columns[result->event_column].data;
    const uint64_t wanted = td_table_hash(event_cell(label).text);
    bool found = false;
    for (int32_t line = 0; line < result->table.rows; line++) {
        const bool matches = !labels || labels[line] == wanted;
        found |= matches;
        if (matches && result->table.lines[line] > 0)
            result->lines[result->count++] = line;
    }
    return found;
}

/* The selected lines' values in `width` columns of 64 bits, and an index of them. The caller frees both. */
static td_code index_columns(const result_file *result, int first, int width, uint64_t **values,
                             td_id_index *index, td_error *error)
{
    *values = td_new_array(width * result->count, sizeof **values);
    if (!*values)
        return td_fail_memory(error);
    for (int64_t i = 0; i < width * result->count; i++)
        (*values)[i] =
            ((const uint64_t *)result->table.columns[first + i % width].data)[result->lines[i / width]];
    return td_id_index_build(*values, width * result->count, index, error);
}

static td_code find_hits(result_file *result, const char *hits_path, const td_labelled_event *event,
                         td_error *error)
{
    const int width = hits_in_line[result->kind];
    uint64_t *ids = NULL;
    td_id_index mentions = {0}, known = {0};
    td_code code = index_columns(result, 0, width, &ids, &mentions, error);
    if (code == TD_OK)
        code = td_id_index_build(event->hit_id, event->hits.count, &known, error);
    int64_t strangers = 0;
    for (int64_t i = 0; code == TD_OK && i < width * result->count; i++) {
        const int32_t row = td_id_index_find(&known, ids[i]);
        result->hits[i] = row >= 0 ? row : -1 - td_id_index_find(&mentions, ids[i]);
        strangers += row < 0;
    }
    if (strangers > 0 && result->kind == EDGE_RESULT)
        code = td_fail(error, TD_INVALID_ARGUMENT, "%" PRId64 " hit ids in %s are not in %s", strangers,
                       result->path, hits_path);
    else if (strangers > 0)
        fprintf(stderr, "trackctl: warning: %" PRId64 " hit ids in %s are not in %s; they count as noise\n",
                strangers, escaped(result->path).text, escaped(hits_path).text);
    free(ids);
    free(mentions.slots);
    free(known.slots);
    return code;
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
    TD_TRY(take_fits(result, PARAMETERS, first_lines, &tracks->params, error));
    return take_fits(result, VARIANCES, first_lines, &tracks->errors, error);
}

static td_code find_tracks(result_file *result, td_error *error)
{
    uint64_t *ids = NULL;
    td_id_index index = {0};
    int32_t *room = td_new_array(2 * result->count, sizeof *room);
    td_code code = room ? index_columns(result, TRACK_ID, 1, &ids, &index, error) : td_fail_memory(error);
    if (code == TD_OK)
        code = group_tracks(result, &index, room, room + result->count, error);
    free(room);
    free(ids);
    free(index.slots);
    return code;
}

static void deselect(result_file *result)
{
    free(result->lines);
    free(result->hits);
    free((void *)result->tracks.offsets);
    free((void *)result->tracks.rows);
    free((void *)result->tracks.params);
    free((void *)result->tracks.errors);
    *result = (result_file){result->path, result->kind, result->table, result->event_column};
}

td_code result_select(result_file *result, const char *hits_path, const td_labelled_event *event,
                      td_error *error)
{
    deselect(result);
    result->lines = td_new_array(result->table.rows, sizeof *result->lines);
    result->hits = td_new_array(hits_in_line[result->kind] * result->table.rows, sizeof *result->hits);
    if (!result->lines || !result->hits)
        return td_fail_memory(error);
    if (!select_lines(result, hits_path) && !select_lines(result, event_name(hits_path).text) &&
        result->table.rows > 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s: no row has '%s' or '%s' in its column '" EVENT_COLUMN "'", result->path,
                       event_name(hits_path).text, hits_path);
    if (hits_in_line[result->kind] > 0)
        TD_TRY(find_hits(result, hits_path, event, error));
    return result->kind == TRACK_RESULT ? find_tracks(result, error) : TD_OK;
}

void result_release(result_file *result)
{
    deselect(result);
    td_table_release(&result->table);
}
