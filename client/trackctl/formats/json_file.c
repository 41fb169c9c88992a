#include "client/trackctl/formats/json_file.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "client/trackctl/files/output.h"
#include "src/io/files.h"

enum { LINE_WIDTH = 120 }; /* characters */

/* A list or an object that does not fit on a line has one line for each of its parts. */
static bool print_json(FILE *stream, json_t *value, int depth) // NOLINT(misc-no-recursion): our own, shallow
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    bool ok = text;
    const bool is_object = json_is_object(value);
    const bool fits =
        text && ((depth > 0 && strlen(text) <= LINE_WIDTH) || !(is_object || json_is_array(value)));
    if (fits)
        fputs(text, stream);
    free(text);
    if (fits || !ok)
        return ok;
    fputc(is_object ? '{' : '[', stream);
    void *member = json_object_iter(value);
    for (size_t i = 0; member || i < json_array_size(value);
         i++, member = json_object_iter_next(value, member)) {
        fprintf(stream, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
        if (member) {
            json_t *key = json_string(json_object_iter_key(member));
            ok &= print_json(stream, key, depth + 1);
            fputs(": ", stream);
            json_decref(key);
        }
        ok &=
            print_json(stream, member ? json_object_iter_value(member) : json_array_get(value, i), depth + 1);
    }
    fprintf(stream, "\n%*s%c%s", 2 * depth, "", is_object ? '}' : ']', depth ? "" : "\n");
    return ok;
}

td_code write_json(const char *folder, const char *name, json_t *value, td_error *error)
{
    char path[PATH_MAX];
    output_file file = {0};
    td_code code = td_join_path(folder, name, path, error);
    if (code == TD_OK)
        code = output_open(&file, path, error);
    if (code == TD_OK)
        code =
            value && print_json(file.stream, value, 0) ? output_commit(&file, error) : td_fail_memory(error);
    output_discard(&file);
    json_decref(value);
    return code;
}
