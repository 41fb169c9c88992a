#include "client/trackctl/files/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <xxhash.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/files/suffixes.h"

typedef struct {
    const char *path;
    int descriptor;
    const file_series *series;
    char attribute[64];
    bool is_marked, can_be_marked;
    series_origin marked;
} claim;

td_code make_folder(const char *path, td_error *error)
{
    TD_TRY(check_suffix(path, NULL, error));
    char part[PATH_MAX];
    for (size_t length = 0; path[length];) {
        length += 1 + strcspn(path + length + 1, "/");
        snprintf(part, sizeof part, "%.*s", (int)length, path);
        if (mkdir(part, ACCESSPERMS) != 0 && errno != EEXIST)
            return fail_to_write(part, error);
    }
    return TD_OK;
}

uint64_t hash_more(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

static void read_mark(claim *self)
{
    const char *name = self->series->name;
    snprintf(self->attribute, sizeof self->attribute, "user.trackd.%016" PRIx64,
             hash_more(0, name, strlen(name)));
    const ssize_t size = fgetxattr(self->descriptor, self->attribute, &self->marked, sizeof self->marked);
    self->is_marked = size == sizeof self->marked;
    self->can_be_marked = self->is_marked || errno == ENODATA;
}

static bool has_own_origin(const claim *self)
{
    return self->is_marked && memcmp(&self->marked, &self->series->origin, sizeof self->marked) == 0;
}

/* Sharing is safe between runs of one origin, which write the same bytes under any one name, and with runs of
 * other series, which write other names. */
static bool can_share(const claim *self)
{
    return self->series && self->series->may_share &&
           (has_own_origin(self) || (self->can_be_marked && !self->is_marked));
}

static td_code check_files(const claim *self, td_error *error)
{
    const file_series *series = self->series;
    char examples[IN_THE_WAY + 1][NAME_MAX + 1] = {""};
    DIR *folder = opendir(self->path);
    if (!folder)
        return fail_to_write(self->path, error);
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) {
        char *example = examples[series->fate(series->context, entry->d_name)];
        if (entry->d_type != DT_DIR && (!example[0] || strcmp(entry->d_name, example) < 0))
            snprintf(example, sizeof examples[0], "%s", entry->d_name);
    }
    closedir(folder);
    const bool adds = self->marked.settings == series->origin.settings && !examples[WRITTEN_AGAIN][0];
    const bool may_leave = self->is_marked ? adds || has_own_origin(self) : series->trusts_unmarked;
    const char *stranger = examples[may_leave || examples[IN_THE_WAY][0] ? IN_THE_WAY : LEFT_AS_IT_IS];
    if (!stranger[0])
        return TD_OK;
    return td_fail(
        error, TD_FAILED_PRECONDITION,
        "%s holds %s, of another run, with which this one's files would be mixed; remove that run's "
        "files, or name another folder",
        self->path, stranger);
}

/* A run holds the folder's lock shared while it works, and exclusively only while it inspects the folder. So
 * getting the exclusive lock proves that no other run is at work. Where the file system has no locks, every
 * run goes ahead. */
static td_code take_folder(claim *self, td_error *error)
{
    const bool is_busy = flock(self->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (is_busy && self->series && self->series->may_share)
        flock(self->descriptor, LOCK_SH);
    if (self->series)
        read_mark(self);
    if (is_busy && !can_share(self))
        return td_fail(error, TD_FAILED_PRECONDITION, "another run is writing in %s", self->path);
    if (self->series) {
        TD_TRY(check_files(self, error));
        const series_origin *origin = &self->series->origin;
        if (!has_own_origin(self)) /* a failure only makes the next run treat the folder as unmarked */
            fsetxattr(self->descriptor, self->attribute, origin, sizeof *origin, 0);
    }
    flock(self->descriptor, LOCK_SH);
    return TD_OK;
}

td_code claim_folder(const char *path, const file_series *series, td_error *error)
{
    TD_TRY(make_folder(path, error));
    claim self = {path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), series};
    if (self.descriptor < 0)
        return fail_to_write(path, error);
    const td_code code = take_folder(&self, error);
    if (code != TD_OK)
        close(self.descriptor);
    return code;
}

typedef struct {
    const char *ending;
    json_t *events; /* their names, as keys */
} result_series;

static file_fate fate_of_result(const void *context, const char *file_name)
{
    const result_series *results = context;
    if (!has_suffix(file_name, results->ending))
        return NOT_OF_SERIES;
    char event[NAME_MAX + 1];
    snprintf(event, sizeof event, "%.*s", (int)(strlen(file_name) - strlen(results->ending)), file_name);
    return json_object_get(results->events, event) ? WRITTEN_AGAIN : LEFT_AS_IT_IS;
}

static uint64_t hash_of_folder(const char *file)
{
    char copy[PATH_MAX], folder[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", file);
    return realpath(dirname(copy), folder) ? hash_more(0, folder, strlen(folder)) : 0;
}

td_code claim_result_folder(const char *path, const char *ending, uint64_t settings, char *const *files,
                            int file_count, td_error *error)
{
    const result_series results = {ending, json_object()};
    bool is_listed = true;
    for (int i = 0; is_listed && i < file_count; i++)
        is_listed = json_object_set_new_nocheck(results.events, event_name(files[i]).text, json_null()) == 0;
    const file_series series = {ending,
                                {settings, hash_of_folder(files[0])},
                                &results,
                                fate_of_result,
                                .may_share = true,
                                .trusts_unmarked = true};
    const td_code code = is_listed ? claim_folder(path, &series, error) : td_fail_memory(error);
    json_decref(results.events);
    return code;
}
