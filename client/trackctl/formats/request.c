#include "client/trackctl/formats/request.h"

#include <stdlib.h>
#include <string.h>

#include "client/trackctl/output.h"
#include "src/datasets/energies.h"
#include "src/io/files.h"

static td_code add_tensors(request *file, const td_tensor *tensors, size_t count, td_error *error)
{
    if (count > TD_MAX_TENSORS - file->tensors.count)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "an event has at most %d tensors", TD_MAX_TENSORS);
    for (size_t i = 0; i < count; i++)
        file->tensors.items[file->tensors.count++] = tensors[i];
    return TD_OK;
}

static td_code read_safetensors(request *file, const char *path, td_error *error)
{
    char *bytes = NULL;
    size_t size = 0;
    TD_TRY(td_file_read(path, &bytes, &size, error));
    if (td_safetensors_parse(bytes, size, &file->named, error) != TD_OK ||
        add_tensors(file, file->named.tensors, file->named.count, error) != TD_OK)
        return td_error_context(error, "%s", path);
    return TD_OK;
}

/* A model lists one type for each input, but any takes a hit's module_id as INT64, which ITk's ids need. */
static td_dtype column_type(const td_tensor *input, bool of_hits)
{
    const bool is_module_id = of_hits && input->dtype == TD_INT32 && strcmp(input->name, "module_id") == 0;
    return is_module_id ? TD_INT64 : input->dtype;
}

static td_code read_csv(request *file, td_event_file *source, const model_needs *needs, td_error *error)
{
    const char *path = source->path;
    td_tensor hits[TD_HIT_TENSORS];
    td_hit_tensors(&file->event.hits, hits);
    const tensor_list *wanted = &needs->inputs;
    const size_t hit_count = needs->takes == TD_TAKES_HITS ? TD_HIT_TENSORS : 0;
    size_t column_count = 0;
    for (const td_tensor *input = wanted->items; input < wanted->items + wanted->count; input++) {
        if (input->rank > 1)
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

static td_code read_cells(request *file, td_event_file *source, td_error *error)
{
    td_tensor columns[TD_CELL_TENSORS];
    TD_TRY(td_read_current_cells(source, &file->cells, error));
    return add_tensors(file, columns, td_cell_tensors(&file->cells, columns), error);
}

static td_code read_energy_file(request *file, td_event_file *source, td_error *error)
{
    TD_TRY(td_read_current_energies(source, &file->table, error));
    const td_column *energy = &file->table.columns[0];
    return add_tensors(file, &(td_tensor){energy->name, TD_FP32, 1, {file->table.rows}, energy->data}, 1,
                       error);
}

static td_code read_tracks(request *file, td_event_file *source, td_error *error)
{
    td_tensor columns[TD_TRACK_FILE_TENSORS];
    TD_TRY(td_read_current_tracks(&file->tracks, source, error));
    return add_tensors(file, columns, td_track_file_tensors(&file->tracks, columns), error);
}

td_code request_read(request *file, td_event_file *source, const model_needs *needs, const tensor_list *given,
                     td_error *error)
{
    *file = (request){.tensors = *given};
    if (has_suffix(source->path, ".safetensors"))
        return read_safetensors(file, source->path, error);
    switch (needs->takes) {
    case TD_TAKES_ENERGIES:
        return read_energy_file(file, source, error);
    case TD_TAKES_TRACKS:
        return read_tracks(file, source, error);
    case TD_TAKES_CELLS:
        return read_cells(file, source, error);
    case TD_EVENT_SORTS:
        return td_fail(
            error, TD_INVALID_ARGUMENT,
            "%s: the server does not say what sort of event the model takes, so only .safetensors files "
            "can be sent; is it older than this trackctl?",
            source->path);
    default:
        return read_csv(file, source, needs, error);
    }
}

void request_release(request *file)
{
    td_labelled_event_free(&file->event);
    td_cells_free(&file->cells);
    td_track_file_release(&file->tracks);
    td_table_release(&file->table);
    td_safetensors_release(&file->named);
}

td_code request_explain(const request *file, const char *path, td_error *error)
{
    const int64_t row = error->tensor[0] ? error->row : TD_NO_ROW;
    if (row >= 0 && row < file->table.rows)
        td_error_context(error, "line %d", file->table.lines[row]);
    else if (row >= 0 && row < file->tracks.count)
        td_error_context(error, "line %d", file->tracks.lines[row]);
    else if (row >= 0 && row < file->cells.count)
        td_error_context(error, "line %d", file->cells.lines[row]);
    return td_error_context(error, "%s", path);
}
