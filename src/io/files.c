#include "src/io/files.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_GROWTH = 1 << 16, MAX_FILE_BYTES = 1 << 30, GZIP_TRAILER_BYTES = 8, HIGH_GZIP_RATIO = 64 };

typedef struct {
    char *bytes; /* with room for a NUL beyond `capacity` */
    size_t size, capacity;
} buffer;

/* To `wanted` bytes or twice the capacity, whichever is more. */
static td_code grow(buffer *content, size_t wanted, td_error *error)
{
    if (content->capacity == MAX_FILE_BYTES - 1)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "the file holds %d MiB or more", MAX_FILE_BYTES >> 20);
    const size_t capacity = TD_MIN(TD_MAX(wanted, 2 * content->capacity), MAX_FILE_BYTES - 1);
    char *grown = realloc(content->bytes, capacity + 1);
    if (!grown)
        return td_fail_memory(error);
    content->bytes = grown;
    content->capacity = capacity;
    return TD_OK;
}

static td_code read_all(int descriptor, buffer *content, td_error *error)
{
    struct stat status;
    const size_t expected = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    for (;;) {
        if (!content->bytes || content->size > content->capacity)
            TD_TRY(grow(content, TD_MAX(expected, LEAST_GROWTH), error));
        /* Only a file that is too long for the buffer takes the place of the NUL. */
        const ssize_t count =
            read(descriptor, content->bytes + content->size, content->capacity + 1 - content->size);
        if (count == 0)
            return TD_OK;
        if (count < 0)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s", strerror(errno));
        content->size += (size_t)count;
    }
}

static bool starts_gzip_member(const buffer *packed, size_t at)
{
    return packed->size - at >= 2 && memcmp(packed->bytes + at, "\x1F\x8B", 2) == 0;
}

/* The last member ends with its size, which is the whole size for most files. */
static size_t likely_unpacked_size(const buffer *packed)
{
    uint32_t size = 0;
    if (packed->size >= GZIP_TRAILER_BYTES)
        memcpy(&size, packed->bytes + packed->size - sizeof size, sizeof size);
    return TD_MAX(TD_MIN(le32toh(size), HIGH_GZIP_RATIO * packed->size), packed->size);
}

/* As in gzip itself, members follow one another, and padding after the last is passed over. */
static td_code unpack_members(struct libdeflate_decompressor *inflater, const buffer *packed, buffer *content,
                              td_error *error)
{
    TD_TRY(grow(content, likely_unpacked_size(packed), error));
    for (size_t at = 0; starts_gzip_member(packed, at);) {
        size_t taken = 0, given = 0;
        const enum libdeflate_result result = libdeflate_gzip_decompress_ex(
            inflater, packed->bytes + at, packed->size - at, content->bytes + content->size,
            content->capacity - content->size, &taken, &given);
        if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
            TD_TRY(grow(content, 0, error));
        } else if (result == LIBDEFLATE_SUCCESS) {
            at += taken;
            content->size += given;
        } else {
            return td_fail(error, TD_INVALID_ARGUMENT, "the gzip data is damaged or cut short");
        }
    }
    return TD_OK;
}

static td_code gunzip(buffer *content, td_error *error)
{
    const buffer packed = *content;
    *content = (buffer){0};
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    const td_code code = inflater ? unpack_members(inflater, &packed, content, error) : td_fail_memory(error);
    libdeflate_free_decompressor(inflater);
    free(packed.bytes);
    return code;
}

td_code td_file_read(const char *path, char **bytes, size_t *size, td_error *error)
{
    *bytes = NULL;
    *size = 0;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return td_fail(error, TD_NOT_FOUND, "%s: %s", path, strerror(errno));
    buffer content = {0};
    td_code code = read_all(descriptor, &content, error);
    close(descriptor);
    if (code == TD_OK && starts_gzip_member(&content, 0))
        code = gunzip(&content, error);
    if (code != TD_OK) {
        free(content.bytes);
        td_error_context(error, "%s", path);
        return code;
    }
    content.bytes[content.size] = '\0';
    *bytes = content.bytes;
    *size = content.size;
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
