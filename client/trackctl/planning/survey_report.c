#include "client/trackctl/planning/survey_report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "client/trackctl/base/terminal.h"
#include "client/trackctl/plot/gnuplot.h"

/* The mean of the layers of one volume. `*next` is its first layer, and moves on to the next volume's. */
static td_detector_layer mean_layer(const td_detector *detector, int *next)
{
    const int first = *next, end = *next = td_volume_end(detector, first);
    const float share = 1 / (float)(end - first);
    td_detector_layer mean = {detector->layers[first].volume_id,
                              .is_pixel = detector->layers[first].is_pixel};
    for (const td_detector_layer *layer = detector->layers + first; layer < detector->layers + end; layer++) {
        for (int i = 0; i < TD_DIRECTIONS; i++)
            mean.resolution[i] += share * layer->resolution[i];
        mean.depth_error += share * layer->depth_error;
        mean.material += share * (layer->scattering > 0 ? layer->scattering : layer->material);
        mean.efficiency += share * layer->efficiency;
        mean.overlap += share * layer->overlap;
    }
    return mean;
}

static void print_volumes(const td_survey *survey)
{
    puts("volume sensor layers   hits  errors in mm: phi  z or r  depth  material efficiency overlap  pull "
         "widths");
    for (int first = 0, end = 0; first < survey->detector->layer_count; first = end) {
        const td_detector_layer mean = mean_layer(survey->detector, &end);
        const td_pull_counts *pulls = survey->pulls[mean.volume_id];
        printf("%6d %6s %6d %6" PRId64 " %18.3f %7.3f %6.3f %9.3f %10.3f %7.2f", mean.volume_id,
               mean.is_pixel ? "pixel" : "strip", end - first, pulls[TD_ACROSS].total,
               mean.resolution[TD_ACROSS], mean.resolution[TD_ALONG], mean.depth_error, mean.material,
               mean.efficiency, mean.overlap);
        for (int i = 0; i < TD_DIRECTIONS; i++)
            if (pulls[i].total > 0)
                printf(" %5.2f", td_pull_width(&pulls[i]));
        putchar('\n');
    }
}

void print_survey(const char *folder, const td_survey *survey)
{
    const td_detector *detector = survey->detector;
    int pixels = 0;
    for (int i = 0; i < detector->layer_count; i++)
        pixels += detector->layers[i].is_pixel;
    printf("%s: %d pixel and %d strip layers, %.3f T at the centre, measured with %" PRId64 " %s tracks\n",
           escaped(folder).text, pixels, detector->layer_count - pixels, td_detector_field(detector, 0, 0),
           survey->tracks, survey->has_truth ? "true" : "found");
    if (survey->tracks == 0)
        return;
    const float *spot = detector->beam_spot, *size = detector->beam_size;
    printf("beam at (%.3f, %.3f, %.1f) mm, %.3f wide and %.1f long; %s field; %d supports; %d dead regions\n",
           spot[0], spot[1], spot[2], fmaxf(size[0], size[1]), size[2],
           detector->field_map.tesla ? "uneven" : "even", detector->support_count, detector->dead_count);
    print_volumes(survey);
}

static void draw_volume(FILE *script, const td_detector_layer *mean,
                        const td_pull_counts pulls[TD_DIRECTIONS])
{
    const double width = 2.0 * TD_MAX_PULL / TD_PULL_BINS;
    fputs("$pulls << END\n", script);
    for (int bin = 0; bin < TD_PULL_BINS; bin++) {
        fprintf(script, "%g", (bin + 0.5) * width - TD_MAX_PULL);
        for (int i = 0; i < TD_DIRECTIONS; i++) /* an empty bin is drawn below the axis */
            fprintf(script, " %g",
                    fmax((double)pulls[i].bins[bin] / (width * (double)TD_MAX(pulls[i].total, 1)), 1e-6));
        fputc('\n', script);
    }
    fprintf(script,
            "END\nset title 'volume %d: %" PRId64 " %s hits'\n"
            "plot exp(-x * x / 2) / sqrt(2 * pi) linecolor " PLOT_GREY " linewidth 2 title 'Gaussian', "
            "$pulls using 1:2 with histeps linecolor " PLOT_BLUE " title 'phi: %.2g mm', "
            "$pulls using 1:3 with histeps linecolor " PLOT_RED " title 'z or r: %.2g mm'\n",
            mean->volume_id, pulls[TD_ACROSS].total, mean->is_pixel ? "pixel" : "strip",
            mean->resolution[TD_ACROSS], mean->resolution[TD_ALONG]);
}

td_code draw_residuals(const char *path, const td_survey *survey, td_error *error)
{
    enum { COLUMNS = 3, WIDTH = 420, HEIGHT = 320 }; /* of a panel, in pixels */
    const td_detector *detector = survey->detector;
    int volumes = 0;
    for (int first = 0; first < detector->layer_count; first = td_volume_end(detector, first))
        volumes++;
    const int columns = TD_MIN(volumes, COLUMNS), rows = TD_CEIL_DIV(volumes, COLUMNS);
    gnuplot plot;
    TD_TRY(gnuplot_begin(&plot, path, columns * WIDTH, rows * HEIGHT, error));
    fprintf(plot.script,
            "set multiplot layout %d,%d\nset xrange [-%d:%d]; set logscale y; set yrange [1e-3:1]\n"
            "set xlabel 'unbiased residual over its error'; set key bottom center samplen 1\n",
            rows, columns, TD_MAX_PULL, TD_MAX_PULL);
    for (int next = 0; next < detector->layer_count;) {
        const td_detector_layer mean = mean_layer(detector, &next);
        draw_volume(plot.script, &mean, survey->pulls[mean.volume_id]);
    }
    fputs("unset multiplot\n", plot.script);
    return gnuplot_finish(&plot, error);
}
