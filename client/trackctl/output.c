#include "client/trackctl/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/trackctl/formats/event_files.h"

enum { BUFFER_BYTES = 1 << 17 };

static char draft[PATH_MAX + 16]; /* global, so that a signal can remove it */

bool has_suffix(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

td_code fail_to_write(const char *path, td_error *error)
{
    return td_fail(error, TD_FAILED_PRECONDITION, "cannot write %s: %s", path, strerror(errno));
}

static void remove_draft(void)
{
    if (draft[0])
        unlink(draft);
    draft[0] = '\0';
}

static void on_signal(int number)
{
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

/* `old` describes the file to be replaced, if there is one. */
static int open_draft(output_file *file, const struct stat *old)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < TD_COUNT(signals); i++)
        if (signal(signals[i], on_signal) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    if (!old)
        snprintf(file->target, sizeof file->target, "%s", file->name);
    else if (!realpath(file->name, file->target) || access(file->target, W_OK) != 0)
        return -1;
    snprintf(draft, sizeof draft, "%s.part-XXXXXX", file->target);
    const int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0) {
        draft[0] = '\0';
        return -1;
    }
    const mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, old ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask);
    return descriptor;
}

static td_code open_stream(output_file *file, const char *path, bool compresses, td_error *error)
{
    *file = (output_file){.name = path ? path : "standard output"};
    struct stat old;
    int descriptor = -1;
    if (!path || strcmp(path, "/dev/stdout") == 0) /* which may be a file that is being appended to */
        descriptor = dup(STDOUT_FILENO);
    else if (stat(path, &old) != 0)
        descriptor = errno == ENOENT ? open_draft(file, NULL) : -1;
    else
        descriptor = S_ISREG(old.st_mode) ? open_draft(file, &old) : open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to_write(file->name, error);
    file->stream = gzdopen(descriptor, compresses ? "w1" : "wT");
    if (!file->stream) {
        close(descriptor);
        remove_draft();
        return td_fail_memory(error);
    }
    gzbuffer(file->stream, BUFFER_BYTES);
    return TD_OK;
}

td_code output_open(output_file *file, const char *path, td_error *error)
{
    if (path && strcmp(path, "/dev/stdout") != 0)
        TD_TRY(refuse_to_replace_event(path, error));
    return open_stream(file, path, path && has_suffix(path, ".gz"), error);
}

void output_write(output_file *file, const text_buffer *text)
{
    gzfwrite(text->bytes, 1, text->size, file->stream);
}

td_code output_commit(output_file *file, td_error *error)
{
    int status = Z_OK;
    gzerror(file->stream, &status); /* gzclose does not report an earlier failure */
    const bool closed = gzclose(file->stream) == Z_OK;
    file->stream = NULL;
    if (!closed || status != Z_OK || (file->target[0] && rename(draft, file->target) != 0)) {
        const td_code code = fail_to_write(file->name, error);
        remove_draft();
        return code;
    }
    draft[0] = '\0';
    return TD_OK;
}

void output_discard(output_file *file)
{
    if (!file->stream)
        return;
    gzclose(file->stream);
    file->stream = NULL;
    remove_draft();
}

td_code output_save(const char *path, const text_buffer *content, td_error *error)
{
    if (content->failed)
        return td_fail_memory(error);
    output_file file;
    TD_TRY(open_stream(&file, path, false, error));
    output_write(&file, content);
    return output_commit(&file, error);
}
