#include "client/trackctl/base/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/trackctl/base/terminal.h"

/* The bar is written straight to the descriptor, because `stderr` holds back part lines and escapes the
 * control codes that erase it. */
static bool bar_is_shown;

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
