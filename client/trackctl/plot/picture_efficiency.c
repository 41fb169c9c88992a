#include <inttypes.h>
#include <math.h>

#include "client/trackctl/plot/gnuplot.h"
#include "client/trackctl/plot/pictures.h"

/* Writes the points as a block of data, and returns how far down the axis must go. The long bar of a bin with
 * few particles may run off it. */
static double write_points(FILE *script, const char *name, const td_efficiency_point *points, int count)
{
    enum { FEW = 20 };
    double lowest = 0.96;
    fprintf(script, "$%s << END\n", name);
    for (const td_efficiency_point *point = points; point < points + count; point++) {
        fprintf(script, "%g %g %g %g %g %g\n", point->middle, 100 * point->share, point->low, point->high,
                100 * point->least, 100 * point->most);
        lowest = fmin(lowest, point->particles >= FEW ? point->least : point->share);
    }
    fputs("END\n", script);
    return lowest;
}

void draw_efficiency(const gnuplot *plot, const char *title, const td_efficiency_counts *counts)
{
    static const char *const names[] = {"eta", "pt", "d0"}, *const labels[] = {"η", "pT (GeV)", "|d0| (mm)"};
    static const char *const ticks[] = {
        "autofreq", "(0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)",
        "(0.001, 0.01, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)"};
    FILE *script = plot->script;
    const int axes = td_efficiency_axes(counts);
    double lowest = 1,
           spans[TD_EFFICIENCY_AXES][2] = {{-td_max_binned_eta(counts), td_max_binned_eta(counts)}};
    for (int axis = 0; axis < axes; axis++) {
        td_efficiency_point points[TD_EFFICIENCY_BINS];
        const int count = td_efficiency_points(counts, axis, points);
        lowest = fmin(lowest, write_points(script, names[axis], points, count));
        if (axis != TD_BY_ETA) {
            spans[axis][0] = points[0].low;
            spans[axis][1] = points[count - 1].high;
        }
    }
    const double margin = 0.05 * (1 - lowest);
    fprintf(script, "set multiplot layout 1,%d margins 0.085, 0.975, 0.16, 0.88 spacing %g\nset label 1 ",
            axes, 0.2 / axes);
    gnuplot_quote(plot, title);
    fprintf(script,
            ".': %" PRId64 " of %" PRId64 " %s found (%.1f%%)' at screen 0.5, 0.945 center\n"
            "unset key; set errorbars 0; set grid linecolor rgb '#E0E0E0' linetype 1\n"
            "set style line 1 linecolor " PLOT_BLUE " linewidth 1.5 pointtype 7 pointsize 0.8\n"
            "set ylabel 'efficiency (%%)'; set yrange [%g:%g]\n",
            counts->all.found, counts->all.particles, td_describe_selection(counts->selection).text,
            100 * td_share(counts->all.found, counts->all.particles), 100 * (lowest - margin),
            100 * (1 + margin));
    for (int axis = 0; axis < axes; axis++)
        fprintf(script,
                "set xlabel '%s'; set xrange [%g:%g]; %sset xtics %s\n"
                "plot $%s with xyerrorbars linestyle 1\nunset label 1; unset ylabel\n",
                labels[axis], spans[axis][0], spans[axis][1], axis == TD_BY_ETA ? "" : "set logscale x; ",
                ticks[axis], names[axis]);
    fputs("unset multiplot\n", script);
}
