#include "client/trackctl/load/latency_plot.h"

#include <stdlib.h>

#include "client/trackctl/load/summary.h"

static double level_of(const json_t *step)
{
    return json_number_value(json_object_get(step, json_object_get(step, "rate") ? "rate" : "concurrency"));
}

static int by_level(const void *a, const void *b)
{
    const double first = level_of(*(const json_t *const *)a), second = level_of(*(const json_t *const *)b);
    return (first > second) - (first < second);
}

/* Writes the steps in order of load, and returns how many. A search's first step is a closed loop, which is
 * not on the same curve as the others, and is left out. */
static size_t write_points(FILE *script, const json_t *steps)
{
    const json_t *points[MAX_STEPS];
    const bool is_open = json_object_get(json_array_get(steps, json_array_size(steps) - 1), "rate");
    size_t count = 0;
    for (size_t i = 0; i < TD_MIN(json_array_size(steps), MAX_STEPS); i++) {
        const json_t *step = json_array_get(steps, i);
        if (step_figure(step, "ok", NULL) > 0 && is_open == (json_object_get(step, "rate") != NULL))
            points[count++] = step;
    }
    qsort(points, count, sizeof(const json_t *), by_level);
    fputs("$steps << END\n", script);
    for (size_t i = 0; i < count; i++)
        fprintf(script, "%g %g %g %g\n", step_figure(points[i], "events_per_second", NULL),
                step_figure(points[i], "latency_ms", "p50"), step_figure(points[i], "latency_ms", "p90"),
                step_figure(points[i], "latency_ms", "p99"));
    fputs("END\n", script);
    return count;
}

td_code plot_steps(gnuplot *plot, const json_t *steps, td_error *error)
{
    if (write_points(plot->script, steps) == 0)
        return td_fail(error, TD_FAILED_PRECONDITION, "no event succeeded, so there is nothing to plot");
    fputs("set xlabel 'throughput, events/s'\nset ylabel 'latency, ms'\n"
          "set xrange [0:*]\nset logscale y\nset grid\nset key top left\nset style data linespoints\n"
          "plot $steps using 1:4 title 'p99' pointtype 7 linewidth 2 linecolor " PLOT_RED
          ", '' using 1:3 title 'p90' pointtype 9 linewidth 2 linecolor " PLOT_ORANGE
          ", '' using 1:2 title 'p50' pointtype 5 linewidth 2 linecolor " PLOT_BLUE "\n",
          plot->script);
    return gnuplot_finish(plot, error);
}
