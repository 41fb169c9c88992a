#include "src/io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/io/gzip.h"
#include "src/io/pages.h"

enum { LEAST_READ_BYTES = 1 << 16, MAX_FILE_BYTES = 1 << 30 };

static td_code fail_as_too_large(td_error *error)
{
    return td_fail(error, TD_RESOURCE_EXHAUSTED, "the file holds %d MiB or more", MAX_FILE_BYTES >> 20);
}

static td_code read_all(int descriptor, td_buffer *content, td_error *error)
{
    struct stat status;
    const size_t expected = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    if (expected >= MAX_FILE_BYTES)
        return fail_as_too_large(error);
    /* With a byte to spare, the read that finds the end of a regular file needs no more room. */
    for (size_t room = TD_MAX(expected + 1, LEAST_READ_BYTES); content->size < MAX_FILE_BYTES; room = 1) {
        if (!td_buffer_reserve(content, room))
            return td_fail_memory(error);
        if (content->size == 0)
            td_with_huge_pages(content->bytes, expected);
        const ssize_t count = read(descriptor, content->bytes + content->size,
                                   TD_MIN(content->capacity, MAX_FILE_BYTES) - content->size);
        if (count == 0)
            return TD_OK;
        if (count < 0)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s", strerror(errno));
        content->size += (size_t)count;
    }
    return fail_as_too_large(error);
}

/* Replaces gzip data by what it holds. As in gzip itself, padding after the last member is passed over. */
static td_code gunzip(td_buffer *content, td_error *error)
{
    td_buffer plain = {0};
    const td_inflate_result result =
        td_inflate(&(td_inflation){content->bytes, content->size, .limit = MAX_FILE_BYTES - 1}, &plain);
    td_buffer_free(content);
    *content = plain;
    if (result == TD_INFLATE_DAMAGED)
        return td_fail(error, TD_INVALID_ARGUMENT, "the gzip data is damaged or cut short");
    if (result == TD_INFLATE_OVER_LIMIT)
        return fail_as_too_large(error);
    return result == TD_INFLATE_NO_MEMORY ? td_fail_memory(error) : TD_OK;
}

td_code td_file_read(const char *path, char **bytes, size_t *size, td_error *error)
{
    *bytes = NULL;
    *size = 0;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return td_fail(error, TD_NOT_FOUND, "%s: %s", path, strerror(errno));
    td_buffer content = {0};
    td_code code = read_all(descriptor, &content, error);
    close(descriptor);
    if (code == TD_OK && td_is_gzip(content.bytes, content.size))
        code = gunzip(&content, error);
    if (code == TD_OK && !td_buffer_append(&content, "", 1))
        code = td_fail_memory(error);
    if (code != TD_OK) {
        td_buffer_free(&content);
        td_error_context(error, "%s", path);
        return code;
    }
    *bytes = (char *)content.bytes;
    *size = content.size - 1;
    return TD_OK;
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

td_code td_join_path(const char *folder, const char *path, char joined[PATH_MAX], td_error *error)
{
    const bool alone = !folder || path[0] == '/';
    if (snprintf(joined, PATH_MAX, "%s%s%s", alone ? "" : folder, alone ? "" : "/", path) >= PATH_MAX)
        return td_fail(error, TD_INVALID_ARGUMENT, "the path '%.100s' is too long", path);
    return TD_OK;
}

bool td_find_either_form(char path[PATH_MAX])
{
    if (access(path, F_OK) == 0)
        return true;
    char other[PATH_MAX];
    const int length = (int)strlen(path), stem = length - (int)strlen(".gz");
    const bool is_gzipped = stem > 0 && strcmp(path + stem, ".gz") == 0;
    const bool exists = snprintf(other, sizeof other, "%.*s%s", is_gzipped ? stem : length, path,
                                 is_gzipped ? "" : ".gz") < PATH_MAX &&
                        access(other, F_OK) == 0;
    if (exists)
        memcpy(path, other, strlen(other) + 1);
    return exists;
}

bool td_path_beside(const char *path, const char *from, const char *to, char beside[PATH_MAX])
{
    char marker[32];
    snprintf(marker, sizeof marker, "-%s.csv", from);
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, marker)); at++)
        last = at;
    if (!last || snprintf(beside, PATH_MAX, "%.*s-%s.csv%s", (int)(last - path), path, to,
                          last + strlen(marker)) >= PATH_MAX)
        return false;
    td_find_either_form(beside);
    return true;
}
