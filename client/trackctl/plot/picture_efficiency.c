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
    FILE *script = plot->script;
    td_efficiency_point by_eta[TD_ETA_BINS], by_pt[TD_PT_BINS];
    const int eta_count = td_efficiency_by_eta(counts, by_eta), pt_count = td_efficiency_by_pt(counts, by_pt);
    double lowest = write_points(script, "eta", by_eta, eta_count);
    lowest = fmin(lowest, write_points(script, "pt", by_pt, pt_count));
    const double margin = 0.05 * (1 - lowest);
    fputs("set multiplot layout 1,2 margins 0.085, 0.975, 0.16, 0.88 spacing 0.1\nset label 1 ", script);
    gnuplot_quote(plot, title);
    fprintf(
        script,
        ".': %" PRId64 " of %" PRId64 " particles above %g GeV found (%.1f%%)' at screen 0.5, 0.945 center\n"
        "unset key; set errorbars 0; set grid linecolor rgb '#E0E0E0' linetype 1\n"
        "set style line 1 linecolor " PLOT_BLUE " linewidth 1.5 pointtype 7 pointsize 0.8\n"
        "set ylabel 'efficiency (%%)'; set yrange [%g:%g]\n"
        "set xlabel 'η'; set xrange [-%g:%g]\n"
        "plot $eta with xyerrorbars linestyle 1\n"
        "unset label 1; set xlabel 'pT (GeV)'; set logscale x; set xrange [%g:%g]\n"
        "set xtics (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)\n"
        "plot $pt with xyerrorbars linestyle 1\n"
        "unset multiplot\n",
        counts->all.found, counts->all.particles, counts->min_pt,
        100 * td_share(counts->all.found, counts->all.particles), 100 * (lowest - margin), 100 * (1 + margin),
        TD_MAX_BINNED_ETA, TD_MAX_BINNED_ETA, by_pt[0].low, by_pt[pt_count - 1].high);
}
