#include "client/trackctl/load/table.h"
#include "client/trackctl/terminal.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

static const char *const percentiles[] = {"p50", "p90", "p99", "p99.9", "max"};
static const char *const parts[] = {"client_ms", "network_ms", "queue_ms", "compute_ms"};

/* NaN if it is absent or null. */
static double figure(const json_t *step, const char *key, const char *inner_key)
{
    const json_t *value = json_object_get(step, key);
    value = inner_key ? json_object_get(value, inner_key) : value;
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* About three digits, and no exponent. */
static void print_figure(FILE *stream, int width, double value)
{
    if (isnan(value))
        fprintf(stream, " %*s", width, "-");
    else
        fprintf(stream, " %*.*f", width, value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3, value);
}

void table_print_header(FILE *stream)
{
    fprintf(stream, "%44s%-35s%s\n", "", "   latency, ms", "  mean ms in each part");
    fprintf(stream, "%-19s%9s%7s%9s%7s%7s%7s%7s%7s%8s%8s%8s%8s%7s\n", "load", "ok", "failed", "events/s",
            "p50", "p90", "p99", "p99.9", "max", "client", "network", "queue", "compute", "batch");
}

static void print_outcome(FILE *stream, const char *label, const json_t *outcome)
{
    fprintf(stream, "%-19s %8.0f %6.0f", label, figure(outcome, "ok", NULL), figure(outcome, "failed", NULL));
    print_figure(stream, 8, figure(outcome, "events_per_second", NULL));
    for (size_t i = 0; i < TD_COUNT(percentiles); i++)
        print_figure(stream, 6, figure(outcome, "latency_ms", percentiles[i]));
}

void table_print_step(FILE *stream, const json_t *step)
{
    char label[80];
    const double clients = figure(step, "concurrency", NULL);
    if (isnan(clients))
        snprintf(label, sizeof label, "%.6g/s", figure(step, "rate", NULL));
    else
        snprintf(label, sizeof label, "%.0f client%s", clients, clients > 1 ? "s" : "");
    print_outcome(stream, label, step);
    for (size_t i = 0; i < TD_COUNT(parts); i++)
        print_figure(stream, 7, figure(step, parts[i], "mean"));
    fprintf(stream, " %6.1f%s\n", figure(step, "batch_size", "mean"),
            json_is_false(json_object_get(step, "within_limit")) ? "  over" : "");

    json_t *models = json_object_get(step, "models"), *outcome = NULL;
    const char *name = NULL;
    json_object_foreach (models, name, outcome) {
        if (json_object_size(models) == 1)
            break;
        snprintf(label, sizeof label, "  %.70s", escaped(name).text);
        print_outcome(stream, label, outcome);
        fputc('\n', stream);
    }
    fflush(stream);
}

static double level_of(const json_t *step)
{
    return json_number_value(json_object_get(step, json_object_get(step, "rate") ? "rate" : "concurrency"));
}

static int by_level(const void *a, const void *b)
{
    const double first = level_of(*(const json_t *const *)a), second = level_of(*(const json_t *const *)b);
    return (first > second) - (first < second);
}

/* In order of load. A search's first guess comes from a closed loop, which is not on the same curve. */
static size_t write_points(FILE *script, const json_t *steps)
{
    const json_t *points[MAX_STEPS];
    const bool is_open = json_object_get(json_array_get(steps, json_array_size(steps) - 1), "rate");
    size_t count = 0;
    for (size_t i = 0; i < TD_MIN(json_array_size(steps), MAX_STEPS); i++) {
        const json_t *step = json_array_get(steps, i);
        if (figure(step, "ok", NULL) > 0 && is_open == (json_object_get(step, "rate") != NULL))
            points[count++] = step;
    }
    qsort(points, count, sizeof(const json_t *), by_level);
    fputs("$steps << END\n", script);
    for (size_t i = 0; i < count; i++)
        fprintf(script, "%g %g %g %g\n", figure(points[i], "events_per_second", NULL),
                figure(points[i], "latency_ms", "p50"), figure(points[i], "latency_ms", "p90"),
                figure(points[i], "latency_ms", "p99"));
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
