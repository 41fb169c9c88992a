#include "client/trackctl/files/overwrite.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/trackctl/base/names.h"
#include "src/io/gzip.h"
#include "src/io/table.h"

enum {
    HEAD_BYTES = 1 << 14,   /* of a file's text, in which its header is sought */
    SAMPLE_BYTES = 1 << 17, /* hold that much text and one more gzip block, which may be stored whole */
};

typedef struct {
    const char *holds; /* which part of an event; NULL for a result, which may be replaced */
    const char *columns[3];
} file_sort;

/* A file is of the first sort whose columns are all in its header. */
static const file_sort sorts[] = {
    {NULL, {SOURCE_ID_COLUMN, "hit_id"}}, /* hits that a model made */
    {"hits", {"x", "y", "z"}},
    {"particles", {"vx", "vy", "vz"}},
    {"truth", {"particle_id"}},
    {"truth", {"particle_id_pv"}},
    {"truth", {"tx", "ty", "tz"}},
    {"truth", {"measurement_id", "hit_id"}},
    {"truth", {"posX", "posY", "posZ"}},
    {"cells", {"ch0", "ch1"}},
    {"cells", {"channel0", "channel1"}},
    {"cells", {"row", "column"}},
    {"measurements", {"local0", "local1"}},
    {"modules", {"cx", "cy", "cz"}},
    {"energies", {"energy"}},
    {"points", {"x", "y", "layer"}},
    {"ACTS's tracks", {"qop"}}, /* trackctl's results call it q_over_p */
    {"ACTS's tracks", {"q/p"}},
    {NULL, {"track_id", "hit_id"}},
    {NULL, {"inner", "middle", "outer"}},
};

/* Reads the start of a file's text, gzipped or not. NULs and bytes outside ASCII are left out, so that UTF-16
 * and byte-order marks do not hide a header. Returns false if the path is no regular file. */
static bool read_head(const char *path, char head[HEAD_BYTES])
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    uint8_t sample[SAMPLE_BYTES] = {0}, inflated[SAMPLE_BYTES] = {0};
    FILE *file = fopen(path, "re");
    const bool is_gzip = file && td_is_gzip(sample, fread(sample, 1, sizeof sample, file));
    if (file)
        fclose(file);
    if (is_gzip)
        td_gunzip_start(sample, sizeof sample, inflated, sizeof inflated);
    const uint8_t *text = is_gzip ? inflated : sample;
    size_t size = 0;
    for (size_t i = 0; i < HEAD_BYTES - 2; i++) /* find_sort adds a line end and a NUL */
        if (text[i] > 0 && text[i] < 0x80)
            head[size++] = (char)text[i];
    head[size] = '\0';
    return true;
}

static bool is_header_of(const file_sort *sort, const char *line)
{
    td_table table = {0};
    for (size_t i = 0; i < TD_COUNT(sort->columns); i++)
        table.columns[i].name = sort->columns[i];
    const bool fits = td_table_parse(line, strlen(line), &table, &(td_error){0}) == TD_OK;
    td_table_release(&table);
    return fits;
}

/* Only the header is parsed, so a file with damaged rows is recognised too. */
static const file_sort *find_sort(const char *head)
{
    for (int number = 0; number < TD_HEADER_SEARCH_LINES && *head; number++) {
        char line[HEAD_BYTES];
        const int length = (int)strcspn(head, "\r\n");
        snprintf(line, sizeof line, "%.*s\n", length, head);
        for (size_t i = 0; i < TD_COUNT(sorts); i++)
            if (is_header_of(&sorts[i], line))
                return &sorts[i];
        head += length + strspn(head + length, "\r\n");
    }
    return NULL;
}

/* Returns the part of an event that a file holds, such as "hits"; or NULL if it holds none or is absent. */
static const char *find_event_in(const char *path)
{
    char head[HEAD_BYTES];
    if (!read_head(path, head))
        return NULL;
    if (has_suffix(path, ".safetensors"))
        return strstr(head, "\"hit_features\"") ? NULL : "tensors"; /* a graph file is a result */
    const file_sort *sort = find_sort(head);
    return sort                                  ? sort->holds
           : event_prefix_length(basename(path)) ? "a part of an event, by its name"
                                                 : NULL;
}

static td_code refuse_to_join_event(const char *path, td_error *error)
{
    const int prefix = event_prefix_length(basename(path)) ? (int)event_prefix_length(path) : 0;
    for (size_t i = 0; prefix > 0 && event_part_names[i / 2]; i++) {
        char other[PATH_MAX];
        snprintf(other, sizeof other, "%.*s-%s.csv%s", prefix, path, event_part_names[i / 2],
                 i % 2 ? ".gz" : "");
        if (find_event_in(other))
            return td_fail(error, TD_INVALID_ARGUMENT, "%s would be taken for a part of the event in %s",
                           path, other);
    }
    return TD_OK;
}

td_code refuse_to_replace_event(const char *path, td_error *error)
{
    char target[PATH_MAX], twin[PATH_MAX];
    const bool exists = realpath(path, target);
    const char *held = find_event_in(path);
    if (held || (exists && strcmp(basename(target), basename(path)) != 0 && (held = find_event_in(target))))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s holds %s, and will not be overwritten", path, held);
    if (exists)
        return TD_OK;
    snprintf(twin, sizeof twin, "%.*s%s", (int)length_without_gz(path), path,
             has_suffix(path, ".gz") ? "" : ".gz");
    if ((held = find_event_in(twin)))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s would be taken for %s, which holds %s", path, twin,
                       held);
    return refuse_to_join_event(path, error);
}

td_code refuse_to_replace_input(const char *path, char *const *inputs, int input_count, td_error *error)
{
    struct stat old, input;
    if (!path || stat(path, &old) != 0 || !S_ISREG(old.st_mode))
        return TD_OK;
    for (int i = 0; i < input_count; i++)
        if (stat(inputs[i], &input) == 0 && input.st_dev == old.st_dev && input.st_ino == old.st_ino)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s is an input, and will not be overwritten", path);
    return TD_OK;
}
