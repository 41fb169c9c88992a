#include "client/trackctl/base/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/text.h"

/* Escapes as much of `*text` as fits in the result, and moves `*text` past that part. */
static escaped_text escape_part(const char **text, bool keeps_lines)
{
    static const size_t widest = sizeof "\\xff";
    escaped_text out;
    size_t size = 0;
    while (**text && size + widest <= sizeof out.text) {
        const size_t length = keeps_lines && **text == '\n' ? 1 : td_text_printable_length(*text);
        memcpy(out.text + size, *text, length);
        size += length ? length : (size_t)snprintf(out.text + size, widest, "\\x%02x", (unsigned char)**text);
        *text += TD_MAX(length, 1);
    }
    out.text[size] = '\0';
    return out;
}

escaped_text escaped(const char *text)
{
    return escape_part(&text, false);
}

static ssize_t write_escaped(void *stream, const char *bytes, size_t size)
{
    char *copy = strndup(bytes, size);
    bool written = copy;
    for (const char *rest = copy; written && *rest;)
        written = fputs(escape_part(&rest, true).text, stream) != EOF;
    free(copy);
    return written && fflush(stream) == 0 ? (ssize_t)size : 0;
}

static FILE *escaping(FILE *stream, int buffering)
{
    FILE *filter = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_escaped});
    if (filter)
        setvbuf(filter, NULL, buffering, BUFSIZ);
    return filter ? filter : stream;
}

/* This runs at exit and not at the end of main, because argp exits by itself after --help. */
static void check_output(void)
{
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    fprintf(stderr, "trackctl: standard output: %s\n", errno ? strerror(errno) : "it could not be written");
    _exit(EXIT_FAILURE);
}

void terminal_open(void)
{
    /* If a standard stream is closed, the next file to be opened would get its number and its output. A
     * read-only /dev/null holds the place, and still fails when it is written to. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    stdout = escaping(stdout, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF);
    stderr = escaping(stderr, _IOLBF);
    atexit(check_output);
}
