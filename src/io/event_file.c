#include "src/io/event_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "common/array.h"
#include "common/ids.h"

struct td_split_table {
    uint64_t key; /* of the path, and the columns that were asked for */
    td_table all;
    int width; /* those columns; the event columns follow */
    td_id_groups events;
    td_split_table *next;
};

td_code td_event_columns_add(td_table *table, int *first, td_error *error)
{
    static const char *const names[TD_EVENT_COLUMNS][2] = {
        {"event_id", "eventid"}, {"event", "evt"}, {"event_nr", "event_number"}};
    *first = 0;
    while (*first < TD_MAX_COLUMNS - TD_EVENT_COLUMNS && table->columns[*first].name)
        ++*first;
    bool has_memory = true;
    for (int i = 0; i < TD_EVENT_COLUMNS; i++) {
        td_column *column = &table->columns[*first + i];
        *column = (td_column){names[i][0], TD_NO_TYPE, true, names[i][1], .texts = json_object()};
        has_memory &= column->texts != NULL;
    }
    return has_memory ? TD_OK : td_fail_memory(error);
}

const td_column *td_event_column(const td_table *table, int first)
{
    const td_column *chosen = &table->columns[first];
    for (const td_column *other = chosen + 1; other < &table->columns[first + TD_EVENT_COLUMNS]; other++)
        if (json_object_size(other->texts) > json_object_size(chosen->texts))
            chosen = other;
    return json_object_size(chosen->texts) > 0 ? chosen : NULL;
}

void td_event_columns_release(td_table *table, int first)
{
    for (int i = first; i < first + TD_EVENT_COLUMNS; i++)
        json_decref(table->columns[i].texts);
}

static uint64_t key_of(const char *path, const td_table *table)
{
    uint64_t key = td_table_hash(path);
    for (const td_column *column = table->columns; column < table->columns + TD_MAX_COLUMNS && column->name;
         column++)
        key = XXH3_64bits_withSeed(column->name, strlen(column->name), key + column->dtype);
    return key;
}

static void drop_newest(td_event_file *file)
{
    td_split_table *split = file->kept;
    file->kept = split->next;
    td_event_columns_release(&split->all, split->width);
    td_table_release(&split->all);
    td_id_groups_free(&split->events);
    free(split);
}

static bool shares_a_key(json_t *object, const json_t *other)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (json_object_get(other, json_object_iter_key(at)))
            return true;
    return false;
}

static td_code parse(td_event_file *file, const char *path, td_split_table *split, td_error *error)
{
    TD_TRY(td_event_columns_add(&split->all, &split->width, error));
    TD_TRY(td_table_read(path, &split->all, error));
    const td_column *column = td_event_column(&split->all, split->width);
    const int64_t count = column ? (int64_t)json_object_size(column->texts) : 1;
    if (file->count == 0) {
        file->count = count;
        file->labels = column ? json_incref(column->texts) : NULL;
        file->label = json_object_iter_key(json_object_iter(file->labels));
    }
    if (!column && file->count > 1 && split->all.rows > 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s has no column 'event_id' to tell %" PRId64 " events apart", path, file->count);
    if (count > 1 && !file->label)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s holds %" PRId64 " events, and %s has no column 'event_id' to say which it is",
                       path, count, file->path);
    if (column && file->label && !shares_a_key(file->labels, column->texts))
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s is of another event than %s: its first event_id is '%s', not '%s'", path,
                       file->path, json_object_iter_key(json_object_iter(column->texts)), file->label);
    return column && TD_MAX(count, file->count) > 1
               ? td_id_groups_build(column->data, split->all.rows, &split->events, error)
               : TD_OK;
}

static void *copy_rows(const void *values, size_t size, const td_id_groups *events, int32_t first,
                       int64_t count)
{
    char *copy = td_new_array(count, size), *at = copy;
    for (int32_t row = first; copy && row >= 0; row = events->next[row], at += size)
        memcpy(at, (const char *)values + (size_t)row * size, size);
    return copy;
}

static td_code copy_event(const td_split_table *split, const char *label, td_table *table, td_error *error)
{
    const td_id_groups *events = &split->events;
    const int32_t first = td_id_index_find(&events->index, td_table_hash(label));
    for (int32_t row = first; row >= 0; row = events->next[row])
        table->rows++;
    table->header_line = split->all.header_line;
    table->lines = copy_rows(split->all.lines, sizeof *table->lines, events, first, table->rows);
    bool has_memory = table->lines != NULL;
    for (int i = 0; i < split->width; i++) {
        const td_column *column = &split->all.columns[i];
        if (!column->data)
            continue;
        table->columns[i].data =
            copy_rows(column->data, td_column_value_size(column), events, first, table->rows);
        has_memory &= table->columns[i].data != NULL;
    }
    return has_memory ? TD_OK : td_fail_memory(error);
}

td_code td_event_file_read(td_event_file *file, const char *path, td_table *table, td_error *error)
{
    const uint64_t key = key_of(path, table);
    for (const td_split_table *split = file->kept; split; split = split->next)
        if (split->key == key)
            return copy_event(split, file->label, table, error);
    td_split_table *split = malloc(sizeof *split);
    if (!split)
        return td_fail_memory(error);
    *split = (td_split_table){key, *table, .next = file->kept};
    file->kept = split;
    const td_code code = parse(file, path, split, error);
    if (code == TD_OK && split->events.next)
        return copy_event(split, file->label, table, error);
    td_table_move(&split->all, 0, split->width, table);
    drop_newest(file);
    return code;
}

bool td_event_file_next(td_event_file *file)
{
    void *next =
        file->label ? json_object_iter_next(file->labels, json_object_key_to_iter(file->label)) : NULL;
    if (next)
        file->label = json_object_iter_key(next);
    return next != NULL;
}

td_code td_event_file_explain(const td_event_file *file, td_code code, td_error *error)
{
    return code != TD_OK && file->count > 1 ? td_error_context(error, "event %s", file->label) : code;
}

void td_event_file_close(td_event_file *file)
{
    while (file->kept)
        drop_newest(file);
    json_decref(file->labels);
    *file = (td_event_file){file->path};
}

td_code td_event_file_close_single(td_event_file *file, td_code code, td_error *error)
{
    if (file->count > 1)
        code = td_fail(error, TD_INVALID_ARGUMENT, "%s holds %" PRId64 " events, where one is wanted",
                       file->path, file->count);
    td_event_file_close(file);
    return code;
}

td_code td_visit_events(const char *path, td_event_visitor *visit, void *context, td_error *error)
{
    td_event_file file = {path};
    td_code code = TD_OK;
    do
        code = td_event_file_explain(&file, visit(context, &file, error), error);
    while (code == TD_OK && td_event_file_next(&file));
    td_event_file_close(&file);
    return code;
}
