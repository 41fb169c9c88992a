#include "client/trackctl/formats/event_files.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "client/trackctl/formats/made_hits.h"
#include "client/trackctl/output.h"
#include "src/io/table.h"

enum { HEAD_BYTES = 1 << 14, HEADER_LINES = 30 };

/* As TrackML, ACTS and `simulate` name them. */
static const char *const parts[] = {"hits",
                                    "simhits",
                                    "truth",
                                    "labels",
                                    "particles",
                                    "particles_initial",
                                    "particles_final",
                                    "particles_simulated",
                                    "cells",
                                    "energies",
                                    "spacepoint",
                                    "spacepoints",
                                    "measurements",
                                    "measurement-simhit-map"};

typedef struct {
    const char *holds; /* NULL for a result */
    const char *columns[3];
} file_sort;

/* The first that a header fits decides. */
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
    {"ACTS's tracks", {"qop"}}, /* our own have another name for q/p */
    {"ACTS's tracks", {"q/p"}},
    {NULL, {"track_id", "hit_id"}},
    {NULL, {"inner", "middle", "outer"}},
};

static size_t length_without_gz(const char *path)
{
    return strlen(path) - (has_suffix(path, ".gz") ? strlen(".gz") : 0);
}

size_t event_prefix_length(const char *name)
{
    const size_t length = length_without_gz(name);
    for (size_t i = 0; i < TD_COUNT(parts); i++) {
        char ending[64];
        const size_t size = (size_t)snprintf(ending, sizeof ending, "-%s.csv", parts[i]);
        if (length > size && strncasecmp(name + length - size, ending, size) == 0)
            return length - size;
    }
    return 0;
}

/* The start of a file, less its NULs, so that UTF-16 reads as text. False if it is no regular file. */
static bool read_head(const char *path, char head[HEAD_BYTES])
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    gzFile file = gzopen(path, "re");
    size_t size = 0;
    for (int count = 0, byte = 0; file && count < HEAD_BYTES - 2 && (byte = gzgetc(file)) >= 0; count++)
        if (byte > 0 && byte < 0x80) /* nor a byte-order mark */
            head[size++] = (char)byte;
    head[size] = '\0';
    gzclose(file);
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

/* Only the header is read, so that a damaged file is known too. */
static const file_sort *find_sort(const char *head)
{
    for (int number = 0; number < HEADER_LINES && *head; number++) {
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

/* What of an event an existing file holds, or NULL. */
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
    for (size_t i = 0; prefix > 0 && i < 2 * TD_COUNT(parts); i++) {
        char other[PATH_MAX];
        snprintf(other, sizeof other, "%.*s-%s.csv%s", prefix, path, parts[i / 2], i % 2 ? ".gz" : "");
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
