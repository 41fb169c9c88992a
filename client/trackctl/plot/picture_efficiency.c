#include <inttypes.h>
#include <math.h>

#include "client/trackctl/plot/pictures.h"

static const double max_eta = 4;
/* The last bin also takes what lies beyond it. */
static const double pt_edges[PT_BINS + 1] = {0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1,
                                             1.25, 1.5, 2,   3,   5,   10,  30,   100};

void count_efficiency(efficiency_counts *counts, const td_labelled_event *event, const td_track_match *match)
{
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        if (match->particles[i].layers < TD_TARGET_LAYERS || !td_is_primary(event, particle) ||
            particle->pt <= counts->min_pt)
            continue;
        const int eta_bin = (int)fmin((particle->eta + max_eta) / (2 * max_eta) * ETA_BINS, ETA_BINS - 1);
        int pt_bin = 0;
        while (pt_bin < PT_BINS - 1 && particle->pt > pt_edges[pt_bin + 1])
            pt_bin++;
        efficiency_bin *bins[] = {&counts->all, &counts->by_eta[eta_bin], &counts->by_pt[pt_bin]};
        for (size_t j = 0; j < TD_COUNT(bins); j++) {
            bins[j]->particles++;
            bins[j]->found += match->particles[i].track >= 0;
        }
    }
}

/* Writes a point with Wilson's interval of one standard deviation, and returns how far down the axis must go.
 * The long bar of a few particles may run off it. */
static double write_bin(FILE *script, efficiency_bin bin, double middle, double low, double high)
{
    enum { FEW = 20 };
    if (bin.particles == 0)
        return 1;
    const double n = (double)bin.particles, share = (double)bin.found / n;
    const double centre = (n * share + 0.5) / (n + 1), half = sqrt(n * share * (1 - share) + 0.25) / (n + 1);
    fprintf(script, "%g %g %g %g %g %g\n", middle, 100 * share, low, high, 100 * (centre - half),
            100 * (centre + half));
    return bin.particles >= FEW ? centre - half : share;
}

void draw_efficiency(const gnuplot *plot, const char *title, const efficiency_counts *counts)
{
    FILE *script = plot->script;
    double lowest = 0.96, least_pt = INFINITY, most_pt = 0;
    fputs("$eta << END\n", script);
    for (int i = 0; i < ETA_BINS; i++) {
        const double width = 2 * max_eta / ETA_BINS, low = i * width - max_eta;
        lowest = fmin(lowest, write_bin(script, counts->by_eta[i], low + width / 2, low, low + width));
    }
    fputs("END\n$pt << END\n", script);
    for (int i = 0; i < PT_BINS; i++) {
        if (counts->by_pt[i].particles == 0)
            continue;
        const double low = fmax(pt_edges[i], counts->min_pt);
        most_pt = fmax(pt_edges[i + 1], i == PT_BINS - 1 ? 2 * low : 0);
        least_pt = fmin(least_pt, low);
        lowest = fmin(lowest, write_bin(script, counts->by_pt[i], sqrt(low * most_pt), low, most_pt));
    }
    const double margin = 0.05 * (1 - lowest);
    fputs("END\nset multiplot layout 1,2 margins 0.085, 0.975, 0.16, 0.88 spacing 0.1\nset label 1 ", script);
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
        max_eta, max_eta, least_pt, most_pt);
}
