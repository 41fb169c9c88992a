#include "client/trackctl/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/text.h"

/* As much of `*text` as there is room for, which it moves past. */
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

escaped_text escaped_format(const char *format, ...)
{
    char text[PATH_MAX];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return escaped(text);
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

/* At exit, since argp leaves by itself after --help. */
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
    /* A result file must not take the number of a closed stream. Writing to these fails, as it would have. */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    stdout = escaping(stdout, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF);
    stderr = escaping(stderr, _IOLBF);
    atexit(check_output);
}
