#include "client/trackctl/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool bar_is_shown; /* it goes past `stderr`, which waits for whole lines and escapes the rest */

static void erase_bar(void)
{
    if (bar_is_shown)
        dprintf(STDERR_FILENO, "\r\033[K");
    bar_is_shown = false;
}

void show_progress(int64_t done, int64_t total)
{
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1;
    erase_bar();
    if (total < 2 || done == total || !isatty(STDERR_FILENO))
        return;
    dprintf(STDERR_FILENO, "[%-*.*s] %" PRId64 "/%" PRId64, width, (int)(width * done / total), bar, done,
            total);
    bar_is_shown = true;
}

void show_line(const char *text)
{
    erase_bar();
    bar_is_shown = text && isatty(STDERR_FILENO);
    if (bar_is_shown)
        dprintf(STDERR_FILENO, "%s", escaped(text).text);
}

int report(td_code code, const td_error *error)
{
    if (code == TD_OK)
        return EXIT_SUCCESS;
    erase_bar();
    fprintf(stderr, "trackctl: %s\n", escaped(error->message).text);
    return EXIT_FAILURE;
}

td_code from_client(trackd_status status, const trackd_error *fault, td_error *error)
{
    return status == TRACKD_OK ? TD_OK : td_fail(error, (td_code)status, "%s", fault->message);
}

int option_timeout_ms(struct argp_state *state, const char *seconds)
{
    const float max_seconds = 1e6F;
    float value = 0;
    td_option_floats(state, "--timeout", seconds, &value, 1);
    if (value < 0 || value > max_seconds)
        td_usage_error(state, "--timeout must be from 0 to %.0f seconds", max_seconds);
    return (int)ceilf(1000 * value);
}
