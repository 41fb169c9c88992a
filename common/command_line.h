/* How every program here reads its command line: with glibc's argp, and these checks of an option's value.
 * The functions print and exit, so they are for programs and never for a library. */
#ifndef TD_COMMON_COMMAND_LINE_H
#define TD_COMMON_COMMAND_LINE_H

#include <argp.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The exit status of a program whose command line is wrong. */
enum { TD_EXIT_USAGE = 2 };

/* Gives each option and argument to `parser`, with `input` as its `state->input`. `flags` are argp_parse's.
 * By default it exits after --help, --version or a mistake. A program that words and reports mistakes itself
 * passes ARGP_NO_ERRS | ARGP_NO_HELP, sees them as ARGP_KEY_ERROR, and gets a result other than 0. */
static inline error_t td_command_line_parse(const struct argp *parser, int argc, char **argv, unsigned flags,
                                            void *input)
{
    argp_err_exit_status = TD_EXIT_USAGE;
    return argp_parse(parser, argc, argv, flags, NULL, input);
}

/* Prints a mistake and a pointer to --help, and exits with TD_EXIT_USAGE. The message may quote the command
 * line, so control characters are shown as \xNN and it stays on one line. */
__attribute__((format(printf, 2, 3))) static inline void td_usage_error(const struct argp_state *state,
                                                                        const char *format, ...)
{
    char raw[PATH_MAX], shown[PATH_MAX * sizeof "\\xff"] = "", *end = shown;
    va_list values;
    va_start(values, format);
    vsnprintf(raw, sizeof raw, format, values);
    va_end(values);
    for (const unsigned char *at = (const unsigned char *)raw; *at; at++)
        end += snprintf(end, sizeof "\\xff", *at < ' ' ? "\\x%02x" : "%c", *at);
    argp_error(state, "%s", shown);
}

/* Returns `text` as a whole number from `min` to `max`. Anything else is a usage error that names
 * `option`. */
static inline int64_t td_option_integer(const struct argp_state *state, const char *option, const char *text,
                                        int64_t min, int64_t max)
{
    char *end = NULL;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < min || value > max)
        td_usage_error(state, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option,
                       min, max, text);
    return value;
}

/* Reads `count` finite numbers, with commas between them, from `text` into `values`. Anything else is a usage
 * error that names `option`. */
static inline void td_option_floats(const struct argp_state *state, const char *option, const char *text,
                                    float *values, int count)
{
    const char *at = text;
    for (int i = 0; i < count; i++) {
        char *end = NULL;
        values[i] = strtof(at, &end);
        if (end == at || *end != (i + 1 < count ? ',' : '\0') || !isfinite(values[i]))
            td_usage_error(state, "%s needs %d number%s, not '%s'", option, count,
                           count > 1 ? "s with commas between" : "", text);
        at = end + (*end != '\0');
    }
}

/* Returns `text` as a number from `min` to `max`. Anything else is a usage error that names `option`. */
static inline float td_option_float(const struct argp_state *state, const char *option, const char *text,
                                    float min, float max)
{
    float value = 0;
    td_option_floats(state, option, text, &value, 1);
    if (value < min || value > max)
        td_usage_error(state, "%s must be from %g to %g, not '%s'", option, min, max, text);
    return value;
}

#endif
