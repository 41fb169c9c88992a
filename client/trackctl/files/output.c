#include "client/trackctl/files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/files/overwrite.h"
#include "src/io/gzip.h"

/* libdeflate compresses whole buffers, so a gzipped file is written as members of about this much text. */
enum { GZIP_MEMBER_BYTES = 16 << 20 };

/* The temporary name of the file that is being written. It is global so that a signal handler can remove
 * it. */
static char draft[PATH_MAX + 16];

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

static void write_all(output_file *file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size && !file->failure;) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(write(file->descriptor, (const char *)bytes + done, size - done));
        if (count < 0)
            file->failure = errno;
        else
            done += (size_t)count;
    }
}

static void write_gzip_member(output_file *file)
{
    td_buffer packed = {0};
    if (!file->pending.failed && td_gzip(file->pending.bytes, file->pending.size, &packed))
        write_all(file, packed.bytes, packed.size);
    else
        file->failure = ENOMEM;
    td_buffer_free(&packed);
    file->pending.size = 0;
}

/* Takes what stdio flushes from `file->stream`. */
static ssize_t on_write(void *cookie, const char *bytes, size_t size)
{
    output_file *file = cookie;
    if (!file->compresses) {
        write_all(file, bytes, size);
    } else {
        if (file->pending.size >= GZIP_MEMBER_BYTES)
            write_gzip_member(file);
        td_buffer_append(&file->pending, bytes, size);
    }
    return (ssize_t)size; /* a failure waits for output_commit */
}

static int on_close(void *cookie)
{
    output_file *file = cookie;
    if (file->compresses)
        write_gzip_member(file);
    td_buffer_free(&file->pending);
    if (close(file->descriptor) != 0 && !file->failure)
        file->failure = errno;
    return 0;
}

static td_code open_stream(output_file *file, const char *path, bool compresses, td_error *error)
{
    *file = (output_file){.name = path ? path : "standard output", .compresses = compresses};
    struct stat old;
    int descriptor = -1;
    if (!path ||
        strcmp(path, "/dev/stdout") == 0) /* reopening it would truncate a file that the shell appends to */
        descriptor = dup(STDOUT_FILENO);
    else if (stat(path, &old) != 0)
        descriptor = errno == ENOENT ? open_draft(file, NULL) : -1;
    else
        descriptor = S_ISREG(old.st_mode) ? open_draft(file, &old) : open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to_write(file->name, error);
    file->descriptor = descriptor;
    file->stream = fopencookie(file, "w", (cookie_io_functions_t){.write = on_write, .close = on_close});
    if (!file->stream) {
        close(descriptor);
        remove_draft();
        return td_fail_memory(error);
    }
    return TD_OK;
}

td_code output_open(output_file *file, const char *path, td_error *error)
{
    if (path && strcmp(path, "/dev/stdout") != 0)
        TD_TRY(refuse_to_replace_event(path, error));
    return open_stream(file, path, path && has_suffix(path, ".gz"), error);
}

void output_write(output_file *file, const td_buffer *text)
{
    if (text->size > 0)
        fwrite(text->bytes, 1, text->size, file->stream);
}

td_code output_commit(output_file *file, td_error *error)
{
    fclose(file->stream);
    file->stream = NULL;
    errno = file->failure;
    if (file->failure || (file->target[0] && rename(draft, file->target) != 0)) {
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
    fclose(file->stream);
    file->stream = NULL;
    remove_draft();
}

td_code output_save(const char *path, const td_buffer *content, td_error *error)
{
    if (content->failed)
        return td_fail_memory(error);
    output_file file;
    TD_TRY(open_stream(&file, path, false, error));
    output_write(&file, content);
    return output_commit(&file, error);
}
