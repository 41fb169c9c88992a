#include "client/trackctl/request.h"

#include <stdlib.h>
#include <string.h>

#include "client/trackctl/calorimeter_files.h"
#include "client/trackctl/output.h"
#include "src/files.h"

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

static td_code read_csv(request *file, const char *path, const tensor_list *wanted, td_error *error)
{
    td_tensor hits[TD_HIT_TENSORS];
    td_hit_tensors(&file->event.hits, hits);
    size_t hit_count = TD_HIT_TENSORS, column_count = 0;
    for (size_t i = 0; i < TD_HIT_TENSORS; i++)
        if (!td_tensor_find(wanted->items, wanted->count, hits[i].name))
            hit_count = 0;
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

    TD_TRY(hit_count ? td_read_hits_and_columns(path, &file->event, &file->table, error)
                     : td_table_read(path, &file->table, error));
    td_hit_tensors(&file->event.hits, hits);
    TD_TRY(add_tensors(file, hits, hit_count, error));
    for (const td_column *column = file->table.columns; column->name; column++)
        if (column->data)
            TD_TRY(add_tensors(file,
                               &(td_tensor){column->name, column->dtype, 1, {file->table.rows}, column->data},
                               1, error));
    return TD_OK;
}

bool takes_cells(const tensor_list *inputs)
{
    return td_tensor_find(inputs->items, inputs->count, "module_id") &&
           td_tensor_find(inputs->items, inputs->count, "column");
}

static td_code read_cells(request *file, const char *path, td_error *error)
{
    td_tensor columns[TD_CELL_TENSORS];
    TD_TRY(td_read_cells(path, &file->cells, error));
    return add_tensors(file, columns, td_cell_tensors(&file->cells, columns), error);
}

bool takes_energies(const tensor_list *inputs)
{
    return inputs->count == 1 && strcmp(inputs->items[0].name, "energy") == 0;
}

static td_code read_energy_file(request *file, const char *path, td_error *error)
{
    TD_TRY(read_energies(path, &file->table, error));
    const td_column *energy = &file->table.columns[0];
    return add_tensors(file, &(td_tensor){energy->name, TD_FP32, 1, {file->table.rows}, energy->data}, 1,
                       error);
}

size_t request_labelled_events(const request *file)
{
    return json_object_size(file->tracks.labels);
}

static td_code read_tracks(request *file, const char *path, td_error *error)
{
    TD_TRY(track_file_read(&file->tracks, path, error));
    return request_labelled_events(file) > 1 ? TD_OK
                                             : track_file_select(&file->tracks, NULL, &file->tensors, error);
}

td_code request_read(request *file, const char *path, const tensor_list *wanted, const tensor_list *given,
                     td_error *error)
{
    *file = (request){.tensors = *given};
    if (has_suffix(path, ".safetensors"))
        return read_safetensors(file, path, error);
    if (takes_energies(wanted))
        return read_energy_file(file, path, error);
    if (takes_tracks(wanted))
        return read_tracks(file, path, error);
    return takes_cells(wanted) ? read_cells(file, path, error) : read_csv(file, path, wanted, error);
}

void request_release(request *file)
{
    td_labelled_event_free(&file->event);
    td_cells_free(&file->cells);
    track_file_release(&file->tracks);
    td_table_release(&file->table);
    td_safetensors_release(&file->named);
}

td_code request_explain(const request *file, const char *path, td_error *error)
{
    static const char marker[] = " in row ";
    const char *mention = strstr(error->message, marker);
    const long long row = mention ? strtoll(mention + strlen(marker), NULL, 10) : -1;
    if (row >= 0 && row < file->table.rows)
        td_error_context(error, "line %d", file->table.lines[row]);
    else if (row >= 0 && row < file->tracks.count)
        td_error_context(error, "line %d", file->tracks.lines[row]);
    else if (row >= 0 && row < file->cells.count && !strstr(error->message, "the hit in row"))
        td_error_context(error, "line %d", file->cells.lines[row]);
    return td_error_context(error, "%s", path);
}
