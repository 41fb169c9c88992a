#include <inttypes.h>
#include <math.h>

#include "client/trackctl/plot/gnuplot.h"
#include "client/trackctl/plot/pictures.h"
#include "common/macros.h"

/* The first is for points of no cluster. Clusters take the others in turn. */
static const char *const colours[] = {PLOT_GREY,   PLOT_BLUE,       PLOT_RED,        PLOT_GREEN,
                                      PLOT_ORANGE, "rgb '#CC79A7'", "rgb '#56B4E9'", "rgb '#000000'"};
enum { COLOURS = TD_COUNT(colours) };

static int colour_of(const layered_points *points, int64_t row)
{
    return points->cluster && points->cluster[row] >= 0 ? 1 + points->cluster[row] % (COLOURS - 1) : 0;
}

void draw_points(const gnuplot *plot, const char *title, const layered_points *points, int32_t layer)
{
    FILE *script = plot->script;
    int64_t counts[COLOURS] = {0}, shown = 0;
    double reach = 0;
    for (int colour = 0; colour < COLOURS; colour++) {
        fprintf(script, "$points%d << END\n", colour);
        for (int64_t row = 0; row < points->count; row++) {
            if (points->layer[row] != layer || colour_of(points, row) != colour)
                continue;
            fprintf(script, "%.7g %.7g\n", points->x[row], points->y[row]);
            reach = fmax(reach, fmaxf(fabsf(points->x[row]), fabsf(points->y[row])));
            counts[colour]++;
        }
        fputs("END\n", script);
        shown += counts[colour];
    }
    fputs("set title ", script);
    gnuplot_quote(plot, title);
    fprintf(script, ".', layer %d: %" PRId64 " points", layer, shown);
    if (points->cluster)
        fprintf(script, ", %" PRId64 " in clusters", shown - counts[0]);
    /* gnuplot cannot scale an axis to one value, or to none. */
    const double margin = reach > 0 ? reach / 100 : 1;
    fprintf(script,
            "'\nset xlabel 'x'; set ylabel 'y'; set size ratio -1; unset key\n"
            "set xrange [*:*] noextend; set yrange [*:*] noextend; set offsets %g, %g, %g, %g\n"
            "plot %s",
            margin, margin, margin, margin, shown > 0 ? "NaN" : "[-1:1] [-1:1] NaN");
    for (int colour = 0; colour < COLOURS; colour++)
        if (counts[colour] > 0)
            fprintf(script, ", $points%d with points pointtype 7 pointsize 0.3 linecolor %s", colour,
                    colours[colour]);
    fputc('\n', script);
}
