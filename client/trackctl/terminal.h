/* Standard output and error, which show names that others may have chosen. */
#ifndef TD_CLIENT_TRACKCTL_TERMINAL_H
#define TD_CLIENT_TRACKCTL_TERMINAL_H

#include <limits.h>

typedef struct {
    char text[PATH_MAX];
} escaped_text;

/* One line, with \xNN for each byte of a control character or of broken UTF-8. A long one is cut short. */
escaped_text escaped(const char *text);
__attribute__((format(printf, 1, 2))) escaped_text escaped_format(const char *format, ...);

/* Call it first. From then on `stdout` and `stderr` escape all but line ends in the same way, whoever prints,
 * and the exit status is 1 if `stdout` could not be written. */
void terminal_open(void);

#endif
