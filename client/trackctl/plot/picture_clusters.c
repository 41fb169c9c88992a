#include <inttypes.h>
#include <math.h>

#include "client/trackctl/plot/gnuplot.h"
#include "client/trackctl/plot/pictures.h"

/* In the order in which they are drawn. */
typedef enum { HARD, MEDIUM, SOFT, NEGATIVE, STYLES, LEFT_OUT } cluster_style;

static const struct {
    const char *title, *colour;
} styles[STYLES] = {
    [HARD] = {"ET > 10 GeV", PLOT_ORANGE},
    [MEDIUM] = {"1-10 GeV", PLOT_BLUE},
    [SOFT] = {"ET < 1 GeV", PLOT_GREEN},
    [NEGATIVE] = {"negative", PLOT_RED},
};

static cluster_style style_of(const cluster_point *cluster, double min_et)
{
    const double et = cluster->et;
    return fabs(et) < min_et ? LEFT_OUT : et < 0 ? NEGATIVE : et < 1 ? SOFT : et < 10 ? MEDIUM : HARD;
}

/* A circle's area goes as its ET, within limits. */
static double radius_of(const cluster_point *cluster)
{
    return fmin(fmax(0.03 * sqrtf(fabsf(cluster->et)), 0.012), 0.6);
}

void draw_clusters(const gnuplot *plot, const char *title, const cluster_point *clusters, int64_t count,
                   double min_et)
{
    FILE *script = plot->script;
    int64_t counts[STYLES] = {0}, shown = 0;
    double max_eta = 1;
    for (cluster_style style = 0; style < STYLES; style++) {
        fprintf(script, "$clusters%d << END\n", style);
        for (const cluster_point *cluster = clusters; cluster < clusters + count; cluster++) {
            if (style_of(cluster, min_et) != style)
                continue;
            fprintf(script, "%.6f %.6f %.4f\n", cluster->eta, cluster->phi, radius_of(cluster));
            max_eta = fmax(max_eta, ceilf(fabsf(cluster->eta)));
            counts[style]++;
        }
        fputs("END\n", script);
        shown += counts[style];
    }
    fputs("set title ", script);
    gnuplot_quote(plot, title);
    fprintf(
        script,
        ".': %" PRId64 " clusters'\n"
        "set xlabel 'eta'; set ylabel 'phi'; set xrange [-%g:%g]; set yrange [-3.2:3.2]; set size ratio -1\n"
        "set key outside bottom center horizontal Left reverse samplen 1.5\n"
        "set style fill transparent solid 0.5 border\n"
        "plot NaN notitle",
        shown, max_eta, max_eta);
    for (cluster_style style = 0; style < STYLES; style++)
        if (counts[style] > 0)
            fprintf(script, ", $clusters%d with circles linecolor %s linewidth 0.5 title '%s (%" PRId64 ")'",
                    style, styles[style].colour, styles[style].title, counts[style]);
    fputc('\n', script);
}
