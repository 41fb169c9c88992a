/* Draws a picture by running gnuplot on a script. */
#ifndef TD_CLIENT_TRACKCTL_PLOT_GNUPLOT_H
#define TD_CLIENT_TRACKCTL_PLOT_GNUPLOT_H

#include <stdio.h>

#include "common/error.h"

/* Colours that stay apart for colour-blind readers, as gnuplot takes them. */
#define PLOT_BLUE "rgb '#0072B2'"
#define PLOT_RED "rgb '#D55E00'"
#define PLOT_GREEN "rgb '#009E73'"
#define PLOT_ORANGE "rgb '#E69F00'"
#define PLOT_GREY "rgb '#B4B4B4'"

/* A picture that is being described. */
typedef struct {
    FILE *script; /* print commands and data blocks to it; text is UTF-8, with no markup */
    const char *path;
} gnuplot;

/* Starts a script for a picture of that size in pixels. `path` is borrowed, and must end in .svg or .png.
 * Nothing is written there until gnuplot_finish. */
td_code gnuplot_begin(gnuplot *plot, const char *path, int width, int height, td_error *error);
/* Adds `text` to the script as a quoted string. Any text from a user must go through this, since gnuplot can
 * run shell commands. */
void gnuplot_quote(const gnuplot *plot, const char *text);
/* Runs gnuplot, writes the picture whole or not at all, and discards the script. No output_file may be
 * open. */
td_code gnuplot_finish(gnuplot *plot, td_error *error);
/* Discards the script without drawing. It does nothing to a zeroed or finished plot. */
void gnuplot_discard(gnuplot *plot);

#endif
