#include "client/trackctl/run/destination.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/terminal.h"
#include "client/trackctl/files/folder.h"
#include "client/trackctl/files/overwrite.h"
#include "client/trackctl/files/suffixes.h"
#include "common/array.h"
#include "common/ids.h"
#include "src/io/table.h"

static td_code find_shared_names(destination *out, td_error *error)
{
    uint64_t *hashes = td_new_array(out->file_count, sizeof *hashes);
    out->shares_name = td_new_array(out->file_count, sizeof *out->shares_name);
    for (int i = 0; hashes && i < out->file_count; i++)
        hashes[i] = td_table_hash(event_name(out->files[i]).text);
    td_id_index index = {0};
    td_code code = hashes && out->shares_name ? td_id_index_build(hashes, out->file_count, &index, error)
                                              : td_fail_memory(error);
    for (int i = 0; code == TD_OK && i < out->file_count; i++) {
        const int first = td_id_index_find(&index, hashes[i]);
        out->shares_name[first] = out->shares_name[i] = first != i;
        if (first != i && out->is_folder)
            code = td_fail(error, TD_INVALID_ARGUMENT,
                           "%s and %s would have one result file; run them into separate folders",
                           out->files[first], out->files[i]);
    }
    free(index.slots);
    free(hashes);
    return code;
}

static td_code open_result(const destination *out, output_file *file, const char *path, td_error *error)
{
    TD_TRY(refuse_to_replace_input(path, out->files, out->file_count, error));
    return output_open(file, path, error);
}

td_code destination_open(destination *out, td_error *error)
{
    struct stat old;
    out->is_folder =
        out->path && (has_suffix(out->path, "/") || (stat(out->path, &old) == 0 && S_ISDIR(old.st_mode)));
    TD_TRY(find_shared_names(out, error));
    if (out->is_folder)
        return TD_OK;
    TD_TRY(open_result(out, &out->shared, out->path, error));
    return check_suffix(out->path, ".csv", error);
}

td_code destination_claim(const destination *out, const tensor_list *given, td_error *error)
{
    uint64_t settings = 0; /* a sum, since the order of the options does not matter */
    for (size_t i = 0; i < given->count; i++)
        settings += hash_more(0, given->items[i].data, td_tensor_bytes(&given->items[i]));
    char ending[PATH_MAX];
    snprintf(ending, sizeof ending, "-%s.csv", basename(out->model));
    return claim_result_folder(out->path, ending, settings, out->files, out->file_count, error);
}

answer_form destination_form(const destination *out, int file)
{
    const char *path = out->files[file];
    return (answer_form){.names_file = out->file_count > 1 && !out->is_folder,
                         .file_label = label_of(out->shares_name[file] ? path : event_name(path).text),
                         .keeps_hits = out->is_folder};
}

static void write_table(output_file *file, const result_table *table, bool with_header)
{
    if (with_header)
        output_write(file, &table->header);
    output_write(file, &table->rows);
}

static td_code write_own_file(const destination *out, int file, const char *ending, const result_table *table,
                              td_error *error)
{
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%s%s.csv", out->path, event_name(out->files[file]).text,
             basename(out->model), ending);
    output_file result;
    TD_TRY(open_result(out, &result, path, error));
    write_table(&result, table, true);
    return output_commit(&result, error);
}

static td_code write_answer(destination *out, int file, const file_answer *answer, td_error *error)
{
    if (!out->is_folder) {
        write_table(&out->shared, &answer->result, !out->has_header);
        out->has_header = true;
        return TD_OK;
    }
    if (answer->hits.header.size > 0)
        TD_TRY(write_own_file(out, file, "-hits", &answer->hits, error));
    return write_own_file(out, file, "", &answer->result, error);
}

void destination_add(destination *out, int file, const file_answer *answer)
{
    const td_error *failures = (const td_error *)answer->event_failures.bytes;
    for (size_t i = 0; i < answer->event_failures.size / sizeof *failures; i++)
        report(failures[i].code, &failures[i]);
    out->events += answer->events;
    if (report(answer->failure.code, &answer->failure) != EXIT_SUCCESS || answer->answered == 0)
        return;
    if (answer->notices > 0)
        fprintf(stderr, "trackctl: %s: %s%s\n", escaped(out->files[file]).text,
                escaped(answer->notice.text).text,
                answer->notices > 1 ? " (and later events have notices too)" : "");
    td_error error;
    if (report(write_answer(out, file, answer, &error), &error) != EXIT_SUCCESS)
        return;
    out->answered += answer->answered;
    out->rows += answer->rows;
}

td_code destination_commit(destination *out, td_error *error)
{
    if (out->answered == 0)
        return TD_OK;
    if (!out->is_folder)
        TD_TRY(output_commit(&out->shared, error));
    if (out->path || out->answered < out->events)
        fprintf(stderr, "%" PRId64 " of %" PRId64 " events answered: %" PRId64 " rows in %s\n", out->answered,
                out->events, out->rows, escaped(out->is_folder ? out->path : out->shared.name).text);
    return TD_OK;
}

void destination_close(destination *out)
{
    output_discard(&out->shared);
    free(out->shares_name);
}
