#include "client/trackctl/formats/event_inputs.h"

#include <stdlib.h>
#include <string.h>

#include "client/trackctl/base/names.h"
#include "src/datasets/energies.h"
#include "src/fit/fitter.h"
#include "src/io/files.h"

static td_code add_tensors(event_inputs *file, const td_tensor *tensors, size_t count, td_error *error)
{
    if (count > TD_MAX_TENSORS - file->tensors.count)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "an event has at most %d tensors", TD_MAX_TENSORS);
    for (size_t i = 0; i < count; i++)
        file->tensors.items[file->tensors.count++] = tensors[i];
    return TD_OK;
}

static td_code read_safetensors(event_inputs *file, const char *path, td_error *error)
{
    char *bytes = NULL;
    size_t size = 0;
    TD_TRY(td_file_read(path, &bytes, &size, error));
    if (td_safetensors_parse(bytes, size, &file->named, error) != TD_OK ||
        add_tensors(file, file->named.tensors, file->named.count, error) != TD_OK)
        return td_error_context(error, "%s", path);
    return TD_OK;
}

/* A model's metadata lists module_id as INT32, but every model of hits also takes it as INT64, which the
 * ITk's ids need. */
static td_dtype column_type(const td_tensor *input, bool of_hits)
{
    const bool is_module_id = of_hits && input->dtype == TD_INT32 && strcmp(input->name, "module_id") == 0;
    return is_module_id ? TD_INT64 : input->dtype;
}

static td_code read_csv(event_inputs *file, td_event_file *source, const model_needs *needs, td_error *error)
{
    const char *path = source->path;
    td_tensor hits[TD_HIT_TENSORS];
    td_hit_tensors(&file->event.hits, hits);
    const tensor_list *wanted = &needs->inputs;
    const size_t hit_count = needs->takes == TD_TAKES_HITS ? TD_HIT_TENSORS : 0;
    size_t column_count = 0;
    for (const td_tensor *input = wanted->items; input < wanted->items + wanted->count; input++) {
        if (input->rank > 1 && hit_count == 0) /* a model of hits may take a matrix, but needs none */
            return td_fail(
                error, TD_INVALID_ARGUMENT,
                "%s: the model's input '%s' is not a column, so it takes .safetensors files, not CSV", path,
                input->name);
        if (input->rank == 1 && input->shape[0] < 0 && !td_tensor_find(hits, hit_count, input->name))
            file->table.columns[column_count++] =
                (td_column){input->name, column_type(input, hit_count > 0), .optional = true};
    }
    if (hit_count + column_count == 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: the model takes no columns", path);

    TD_TRY(hit_count ? td_read_current_hits(source, &file->event, &file->table, error)
                     : td_event_file_read(source, path, &file->table, error));
    td_hit_tensors(&file->event.hits, hits);
    TD_TRY(add_tensors(file, hits, hit_count, error));
    for (const td_column *column = file->table.columns; column->name; column++)
        if (column->data)
            TD_TRY(add_tensors(file,
                               &(td_tensor){column->name, column->dtype, 1, {file->table.rows}, column->data},
                               1, error));
    return TD_OK;
}

static td_code read_cells(event_inputs *file, td_event_file *source, td_error *error)
{
    td_tensor columns[TD_CELL_TENSORS];
    TD_TRY(td_read_current_cells(source, &file->cells, error));
    return add_tensors(file, columns, td_cell_tensors(&file->cells, columns), error);
}

static td_code read_energy_file(event_inputs *file, td_event_file *source, td_error *error)
{
    TD_TRY(td_read_current_energies(source, &file->table, error));
    const td_column *energy = &file->table.columns[0];
    return add_tensors(file, &(td_tensor){energy->name, TD_FP32, 1, {file->table.rows}, energy->data}, 1,
                       error);
}

static td_code read_tracks(event_inputs *file, td_event_file *source, td_error *error)
{
    td_tensor columns[TD_TRACK_FILE_TENSORS];
    TD_TRY(td_read_current_tracks(&file->tracks, source, error));
    return add_tensors(file, columns, td_track_file_tensors(&file->tracks, columns), error);
}

td_code event_inputs_read(event_inputs *file, td_event_file *source, const model_needs *needs,
                          const tensor_list *given, td_error *error)
{
    *file = (event_inputs){*given, given->count};
    if (has_suffix(source->path, ".safetensors"))
        return read_safetensors(file, source->path, error);
    if (check_sort_is_known(needs, error) != TD_OK)
        return td_error_context(error, "%s", source->path);
    switch (needs->takes) {
    case TD_TAKES_ENERGIES:
        return read_energy_file(file, source, error);
    case TD_TAKES_TRACKS:
        return read_tracks(file, source, error);
    case TD_TAKES_CELLS:
        return read_cells(file, source, error);
    default:
        return read_csv(file, source, needs, error);
    }
}

td_code event_inputs_add_lists(event_inputs *file, const td_event_file *source, const result_file *lists,
                               int file_count, td_error *error)
{
    if (has_suffix(source->path, ".safetensors"))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s: it has no hit ids for --tracks to name; put the lists in it", source->path);
    file->lists = *lists;
    TD_TRY(result_select(&file->lists, source, file_count, &file->event, error));
    const td_track_list *tracks = &file->lists.tracks;
    const td_tensor tensors[] = {
        {td_track_outputs[TD_TRACK_OFFSETS].name, TD_INT32, 1, {tracks->count + 1}, tracks->offsets},
        {td_track_outputs[TD_TRACK_HITS].name, TD_INT32, 1, {tracks->offsets[tracks->count]}, tracks->rows}};
    return add_tensors(file, tensors, TD_COUNT(tensors), error);
}

void event_inputs_release(event_inputs *file)
{
    result_release_selection(&file->lists);
    td_labelled_event_free(&file->event);
    td_cells_free(&file->cells);
    td_track_file_release(&file->tracks);
    td_table_release(&file->table);
    td_safetensors_release(&file->named);
}

td_code event_inputs_explain(const event_inputs *file, const char *path, td_error *error)
{
    const bool is_from_file = td_tensor_find(file->tensors.items + file->given_count,
                                             file->tensors.count - file->given_count, error->tensor);
    const int64_t row = is_from_file ? error->row : TD_NO_ROW;
    if (row >= 0 && row < file->table.rows)
        td_error_context(error, "line %d", file->table.lines[row]);
    else if (row >= 0 && row < file->tracks.count)
        td_error_context(error, "line %d", file->tracks.lines[row]);
    else if (row >= 0 && row < file->cells.count)
        td_error_context(error, "line %d", file->cells.lines[row]);
    return td_error_context(error, "%s", path);
}

td_code choose_event_by(td_event_file *source, const char *id, td_event_visitor *read, void *context,
                        td_error *error)
{
    if (!id)
        return TD_OK;
    TD_TRY(read(context, source, error)); /* which finds the file's events */
    while (!source->label || strcmp(source->label, id) != 0)
        if (!td_event_file_next(source))
            return td_fail(error, TD_NOT_FOUND, "%s has no event_id %s", source->path, id);
    return TD_OK;
}

static td_code pass_over_hits(void *unused, td_event_file *source, td_error *error)
{
    (void)unused;
    td_labelled_event event = {0};
    const td_code code = td_read_current_hits(source, &event, NULL, error);
    td_labelled_event_free(&event);
    return code;
}

td_code choose_event(td_event_file *source, const char *id, td_error *error)
{
    return choose_event_by(source, id, pass_over_hits, NULL, error);
}

td_code check_event_is_chosen(const td_event_file *source, const char *id, td_error *error)
{
    return id || source->count <= 1
               ? TD_OK
               : td_fail(error, TD_INVALID_ARGUMENT, "%s holds several events; choose one, as by --event %s",
                         source->path, source->label);
}
