#include "src/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { FIRST_CAPACITY = 1 << 20, MAX_FILE_BYTES = 1 << 30 };

static td_code read_stream(gzFile file, char **bytes, size_t *size, td_error *error)
{
    for (size_t capacity = FIRST_CAPACITY; capacity <= MAX_FILE_BYTES; capacity *= 2) {
        char *grown = realloc(*bytes, capacity + 1);
        if (!grown)
            return td_fail_memory(error);
        *bytes = grown;
        *size += gzfread(grown + *size, 1, capacity - *size, file);
        grown[*size] = '\0';
        int status = Z_OK;
        gzerror(file, &status);
        if (status != Z_OK)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s",
                           status == Z_ERRNO ? strerror(errno) : "the gzip data is damaged or cut short");
        if (*size < capacity)
            return TD_OK;
    }
    return td_fail(error, TD_RESOURCE_EXHAUSTED, "the file holds %d MiB or more", MAX_FILE_BYTES >> 20);
}

td_code td_file_read(const char *path, char **bytes, size_t *size, td_error *error)
{
    *bytes = NULL;
    *size = 0;
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return td_fail(error, TD_NOT_FOUND, "%s: %s", path, strerror(errno));
    const td_code code = read_stream(file, bytes, size, error);
    gzclose(file);
    if (code != TD_OK) {
        free(*bytes);
        *bytes = NULL;
        td_error_context(error, "%s", path);
    }
    return code;
}

td_code td_file_read_json(const char *path, json_t **object, td_error *error)
{
    char *text = NULL;
    size_t size = 0;
    TD_TRY(td_file_read(path, &text, &size, error));
    const size_t byte_order_mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t fault;
    *object = json_loadb(text + byte_order_mark, size - byte_order_mark, JSON_REJECT_DUPLICATES, &fault);
    free(text);
    if (!*object)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: line %d: %s", path, fault.line, fault.text);
    if (!json_is_object(*object)) {
        json_decref(*object);
        *object = NULL;
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: must hold a JSON object", path);
    }
    return TD_OK;
}
