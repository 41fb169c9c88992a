/* Keeps control characters off the terminal. File names, model names and servers' messages are chosen by
 * others, and could otherwise move the cursor or forge a line of output. */
#ifndef TD_CLIENT_TRACKCTL_BASE_TERMINAL_H
#define TD_CLIENT_TRACKCTL_BASE_TERMINAL_H

#include <limits.h>

/* A string that is returned by value, so it needs no freeing. */
typedef struct {
    char text[PATH_MAX];
} escaped_text;

/* Returns `text` as one line, with \xNN for each byte of a control character or of broken UTF-8. Text that
 * does not fit is cut short. */
escaped_text escaped(const char *text);

/* Replaces `stdout` and `stderr` by streams that escape everything but line ends as `escaped` does, and makes
 * the exit status 1 if `stdout` cannot be written. Call it at the start of main. */
void terminal_open(void);

#endif
