/* trackctl load: its steps, and its report. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/trackctl/backend/remote.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/files/overwrite.h"
#include "client/trackctl/files/suffixes.h"
#include "client/trackctl/load/drive.h"
#include "client/trackctl/load/histogram.h"
#include "client/trackctl/load/latency_plot.h"
#include "client/trackctl/load/options.h"
#include "client/trackctl/load/search.h"
#include "client/trackctl/load/summary.h"
#include "client/trackctl/load/tally.h"
#include "client/trackctl/load/workload.h"
#include "client/trackctl/plot/gnuplot.h"
#include "common/process.h"

enum { CLIENTS_FOR_FIRST_GUESS = 16, PLOT_WIDTH = 800, PLOT_HEIGHT = 500 };

typedef struct {
    load_options options;
    load_test test;
    tally step;
    json_t *steps;
    rate_search search;
    FILE *summary;
    gnuplot plot;
} load_work;

static bool is_within_limit(const tally *step, const load_settings *settings)
{
    return step->ok > 0 && step->failed == 0 &&
           histogram_percentile(&step->latency, settings->percentile) <= settings->limit_us;
}

/* One of `clients` and `rate` is 0. The figures are left in `work->step`. */
static td_code run_step(load_work *work, int clients, double rate, td_error *error)
{
    load_settings settings = work->options.settings;
    settings.rate = rate;
    settings.max_in_flight = clients ? clients : settings.max_in_flight;
    memset(&work->step, 0, sizeof work->step);
    TD_TRY(drive(&work->test, &settings, &work->step, error));

    json_t *step = tally_json(&work->step, &work->test.work);
    json_object_set_new(step, clients ? "concurrency" : "rate",
                        clients ? json_integer(clients) : json_real(rate));
    if (settings.limit_us && !clients)
        json_object_set_new(step, "within_limit", json_boolean(is_within_limit(&work->step, &settings)));
    if (json_array_append_new(work->steps, step) != 0)
        return td_fail_memory(error);
    summary_print_step(work->summary, step);
    return TD_OK;
}

static td_code run_search(load_work *work, td_error *error)
{
    const load_settings *settings = &work->options.settings;
    double rate = work->options.rates.values[0];
    if (rate == 0) {
        TD_TRY(run_step(work, CLIENTS_FOR_FIRST_GUESS, 0, error));
        rate = work->step.ok ? (double)work->step.ok / work->step.seconds : 0;
    }
    while (rate > 0 && !load_interrupted) {
        TD_TRY(run_step(work, 0, rate, error));
        if (!load_interrupted)
            rate = search_next(&work->search, rate, is_within_limit(&work->step, settings));
        /* If a handful of events were too slow, fewer will be no faster. */
        if (rate * settings->duration_s < 2 && settings->duration_s > 0)
            break;
    }
    fprintf(work->summary, "highest rate with p%g within %g ms: ", settings->percentile,
            (double)settings->limit_us / 1e3);
    if (work->search.highest_passed > 0)
        fprintf(work->summary, "%.6g events/s\n", work->search.highest_passed);
    else
        fputs("none found\n", work->summary);
    return TD_OK;
}

static td_code run_steps(load_work *work, td_error *error)
{
    const load_options *options = &work->options;
    summary_print_header(work->summary);
    if (options->settings.limit_us)
        return run_search(work, error);
    for (int i = 0; i < options->clients.count && !load_interrupted; i++)
        TD_TRY(run_step(work, (int)options->clients.values[i], 0, error));
    for (int i = 0; i < options->rates.count && !load_interrupted; i++)
        TD_TRY(run_step(work, 0, options->rates.values[i], error));
    return TD_OK;
}

static void print_troubles(const load_work *work)
{
    const load_test *test = &work->test;
    if (test->total.retried)
        fprintf(work->summary, "%" PRId64 " events succeeded after a retry\n", test->total.retried);
    fflush(work->summary);
    for (int status = 0; status < STATUS_COUNT; status++) {
        const int64_t count = test->total.failures[status] + test->warmup.failures[status];
        if (count)
            fprintf(stderr, "trackctl: %" PRId64 " failed with %s, first: %s\n", count, status_name(status),
                    test->first_failures[status].message);
    }
}

static const char *json_target(const load_options *options)
{
    return options->json_path && strcmp(options->json_path, "-") == 0 ? "/dev/stdout" : options->json_path;
}

static td_code write_report(const load_work *work, td_error *error)
{
    const load_test *test = &work->test;
    const double highest = work->search.highest_passed;
    output_file file;
    TD_TRY(output_open(&file, json_target(&work->options), error));
    json_t *whole = tally_json(&test->total, &test->work);
    json_object_set_new(whole, "warmup",
                        json_pack("{s:I, s:I}", "sent", (json_int_t)test->warmup.sent, "failed",
                                  (json_int_t)test->warmup.failed));
    if (work->options.settings.limit_us)
        json_object_set_new(whole, "highest_rate", highest > 0 ? json_real(highest) : json_null());
    const bool made = json_object_set(whole, "steps", work->steps) == 0 &&
                      json_dumpf(whole, file.stream, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) == 0;
    json_decref(whole);
    fputc('\n', file.stream);
    if (made)
        return output_commit(&file, error);
    output_discard(&file);
    return td_fail_memory(error);
}

/* A long test must not end in finding that its report cannot be written. */
static td_code check_output(const load_options *options, const char *path, td_error *error)
{
    struct stat old;
    if (!path || (stat(path, &old) == 0 && S_ISFIFO(old.st_mode)))
        return TD_OK;
    TD_TRY(refuse_to_replace_input(path, options->work.files, options->work.file_count, error));
    output_file file;
    TD_TRY(output_open(&file, path, error));
    output_discard(&file);
    return TD_OK;
}

static void on_interrupt(int number)
{
    (void)number;
    load_interrupted = true;
}

static td_code run_test(load_work *work, td_error *error)
{
    const load_options *options = &work->options;
    load_test *test = &work->test;
    const char *json_path = json_target(options);
    work->summary = json_path && strcmp(json_path, "/dev/stdout") == 0 ? stderr : stdout;
    TD_TRY(check_output(options, json_path, error));
    TD_TRY(check_suffix(options->json_path, ".json", error));
    TD_TRY(check_output(options, options->plot_path, error));
    if (options->plot_path)
        TD_TRY(gnuplot_begin(&work->plot, options->plot_path, PLOT_WIDTH, PLOT_HEIGHT, error));
    td_allow_all_descriptors();
    TD_TRY(remote_open(&options->remote, &test->client, error));
    trackd_client_set_limit(test->client, TRACKD_ATTEMPT_MS, options->attempt_ms, NULL);
    TD_TRY(workload_open(&test->work, &options->work, test->client, options->settings.timeout_ms, error));
    test->arrivals.state = ~options->work.made_up.seed;

    const struct sigaction once = {.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    TD_TRY(run_steps(work, error));
    print_troubles(work);
    if (json_path)
        TD_TRY(write_report(work, error));
    if (test->total.sent == 0)
        return td_fail(error, TD_FAILED_PRECONDITION, "no event was sent while it measured");
    return options->plot_path ? plot_steps(&work->plot, work->steps, error) : TD_OK;
}

int load_command(int argc, char **argv)
{
    static load_work work; /* its histograms take megabytes */
    load_options_parse(&work.options, argc, argv);
    work.steps = json_array();
    td_error error;
    const int status = report(run_test(&work, &error), &error);
    trackd_client_free(work.test.client);
    workload_close(&work.test.work);
    json_decref(work.steps);
    gnuplot_discard(&work.plot);
    const bool found_no_rate = work.options.settings.limit_us && work.search.highest_passed == 0;
    return work.test.total.failed || work.test.warmup.failed || found_no_rate ? EXIT_FAILURE : status;
}
