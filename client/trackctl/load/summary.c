#include "client/trackctl/load/summary.h"

#include <math.h>
#include <stdbool.h>

#include "client/trackctl/base/terminal.h"
#include "common/macros.h"

static const char *const percentiles[] = {"p50", "p90", "p99", "p99.9", "max"};
static const char *const parts[] = {"client_ms", "network_ms", "queue_ms", "compute_ms"};

double step_figure(const json_t *step, const char *key, const char *inner_key)
{
    const json_t *value = json_object_get(step, key);
    value = inner_key ? json_object_get(value, inner_key) : value;
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Prints about three significant digits, with no exponent; or a dash for a NaN. */
static void print_figure(FILE *stream, int width, double value)
{
    if (isnan(value))
        fprintf(stream, " %*s", width, "-");
    else
        fprintf(stream, " %*.*f", width, value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3, value);
}

void summary_print_header(FILE *stream)
{
    fprintf(stream, "%44s%-35s%s\n", "", "   latency, ms", "  mean ms in each part");
    fprintf(stream, "%-19s%9s%7s%9s%7s%7s%7s%7s%7s%8s%8s%8s%8s%7s\n", "load", "ok", "failed", "events/s",
            "p50", "p90", "p99", "p99.9", "max", "client", "network", "queue", "compute", "batch");
}

static void print_outcome(FILE *stream, const char *label, const json_t *outcome)
{
    fprintf(stream, "%-19s %8.0f %6.0f", label, step_figure(outcome, "ok", NULL),
            step_figure(outcome, "failed", NULL));
    print_figure(stream, 8, step_figure(outcome, "events_per_second", NULL));
    for (size_t i = 0; i < TD_COUNT(percentiles); i++)
        print_figure(stream, 6, step_figure(outcome, "latency_ms", percentiles[i]));
}

void summary_print_step(FILE *stream, const json_t *step)
{
    char label[80];
    const double clients = step_figure(step, "concurrency", NULL);
    if (isnan(clients))
        snprintf(label, sizeof label, "%.6g/s", step_figure(step, "rate", NULL));
    else
        snprintf(label, sizeof label, "%.0f client%s", clients, clients > 1 ? "s" : "");
    print_outcome(stream, label, step);
    for (size_t i = 0; i < TD_COUNT(parts); i++)
        print_figure(stream, 7, step_figure(step, parts[i], "mean"));
    fprintf(stream, " %6.1f%s\n", step_figure(step, "batch_size", "mean"),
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
