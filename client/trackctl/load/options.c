#include "client/trackctl/load/options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/command_line.h"
#include "src/simulation/simulate.h"

/* Each event in flight needs a connection, and a host has about 60,000 ports to make them from. */
enum { MAX_IN_FLIGHT = 60000 };
enum { MAX_EVENTS = 10000, MAX_BYTES = 1 << 30, DEFAULT_DURATION_S = 10 };
enum {
    CONCURRENCY = 256,
    RATE,
    MAX_LATENCY,
    PERCENTILE,
    IN_FLIGHT,
    DURATION,
    COUNT,
    WARMUP,
    TIMEOUT,
    ATTEMPT_TIMEOUT,
    PRIORITY,
    DETECTOR,
    PILEUP,
    EVENTS,
    BYTES,
    SEED,
    JSON,
    PLOT,
    NO_CHECK
};

static const struct argp_option option_table[] = {
    {.doc = "The load; a list makes a sweep:"},
    {"concurrency", CONCURRENCY, "N[,N]", 0, "closed loop: clients that each wait for a reply (default: 1)"},
    {"rate", RATE, "PER_S[,PER_S]", 0, "open loop: events a second, as Poisson arrivals"},
    {"max-latency", MAX_LATENCY, "MS", 0,
     "search for the highest rate with this latency, from --rate if given"},
    {"percentile", PERCENTILE, "P", 0, "the percentile that --max-latency limits (default: 99)"},
    {"max-in-flight", IN_FLIGHT, "N", 0, "in an open loop, further events start late (default: 256)"},
    {.doc = "Each step:"},
    {"duration", DURATION, "SECONDS", 0, "how long to send (default: 10, or until --count)"},
    {"count", COUNT, "N", 0, "the most events to send"},
    {"warmup", WARMUP, "SECONDS", 0, "send for this long before measuring (default: 0)"},
    {"timeout", TIMEOUT, "SECONDS", 0, "limit for each event, retries included (default: 30)"},
    {"attempt-timeout", ATTEMPT_TIMEOUT, "SECONDS", 0, "limit for one server, before another is tried"},
    {"priority", PRIORITY, "N", 0, "the events' priority; 1 is the highest"},
    {.doc = "Events for a model with no files:"},
    {"detector", DETECTOR, "DETECTOR", 0,
     "as for simulate (default: the installed one that the model names)"},
    {"pileup", PILEUP, "N", 0, "collisions per event (default: the detector's)"},
    {"events", EVENTS, "N", 0, "different events, sent in turn (default: 4)"},
    {"bytes", BYTES, "N", 0, "size of an event for echo (default: 100)"},
    {"seed", SEED, "N", 0, "of the events, the mix and the arrivals (default: 1)"},
    {.doc = "Results:"},
    {"json", JSON, "OUT", 0, "write every figure to this file; - is standard output"},
    {"plot", PLOT, "OUT", 0, "draw latency against throughput, as .svg or .png"},
    {"no-check", NO_CHECK, NULL, 0, "do not check that repeats of an event give the same answer"},
    {0},
};

static level_list option_levels(struct argp_state *state, const char *option, char *text, bool whole)
{
    level_list levels = {0};
    for (const char *item = NULL; (item = strsep(&text, ","));) {
        if (levels.count == MAX_STEPS)
            td_usage_error(state, "%s takes at most %d values", option, MAX_STEPS);
        else
            levels.values[levels.count++] =
                whole ? (float)td_option_integer(state, option, item, 1, MAX_IN_FLIGHT)
                      : td_option_float(state, option, item, 1e-3F, 1e7F);
    }
    return levels;
}

static void option_models(struct argp_state *state, char *text, workload_options *work)
{
    for (char *weight = NULL; (weight = strsep(&text, ",")) && work->model_count < MAX_MODELS;) {
        const char *name = strsep(&weight, ":");
        for (int i = 0; i < work->model_count; i++)
            if (strcmp(work->models[i], name) == 0)
                td_usage_error(state, "model '%s' is named twice", name);
        work->models[work->model_count] = name;
        work->weights[work->model_count++] =
            weight ? td_option_float(state, "a weight", weight, 1e-6F, 1e6F) : 1;
        if (work->model_count == MAX_MODELS && text)
            td_usage_error(state, "at most %d models can be mixed", MAX_MODELS);
    }
}

static void finish_options(struct argp_state *state, load_options *options)
{
    load_settings *settings = &options->settings;
    if (options->work.model_count == 0)
        td_usage_error(state, "give a model");
    if (options->clients.count && (options->rates.count || settings->limit_us))
        td_usage_error(state, "--concurrency cannot be used with --rate or --max-latency");
    if (settings->limit_us && options->rates.count > 1)
        td_usage_error(state, "a search starts from one --rate");
    if ((options->json_path && !options->json_path[0]) || (options->plot_path && !options->plot_path[0]))
        td_usage_error(state, "the name of an output is empty");
    if (!options->clients.count && !options->rates.count && !settings->limit_us)
        options->clients = (level_list){{1}, 1};
    if (settings->duration_s == 0 && !settings->count)
        settings->duration_s = DEFAULT_DURATION_S;
}

static error_t parse_settings(int key, char *text, struct argp_state *state, load_settings *settings)
{
    if (key == MAX_LATENCY)
        settings->limit_us = llround(1e3 * td_option_float(state, "--max-latency", text, 1e-3F, 1e7F));
    else if (key == PERCENTILE)
        settings->percentile = round(1e4 * td_option_float(state, "--percentile", text, 1, 100)) / 1e4;
    else if (key == IN_FLIGHT)
        settings->max_in_flight = (int)td_option_integer(state, "--max-in-flight", text, 1, MAX_IN_FLIGHT);
    else if (key == DURATION)
        settings->duration_s = td_option_float(state, "--duration", text, 1e-3F, 1e7F);
    else if (key == COUNT)
        settings->count = td_option_integer(state, "--count", text, 1, INT64_MAX);
    else if (key == WARMUP)
        settings->warmup_s = td_option_float(state, "--warmup", text, 0, 1e7F);
    else if (key == TIMEOUT)
        settings->timeout_ms = option_timeout_ms(state, text);
    else if (key == PRIORITY)
        settings->priority = (int)td_option_integer(state, "--priority", text, 0, INT_MAX);
    else if (key == NO_CHECK)
        settings->check = false;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static error_t parse_workload(int key, char *text, struct argp_state *state, workload_options *work)
{
    if (key == DETECTOR) {
        work->made_up.detector = text;
    } else if (key == PILEUP) {
        work->made_up.pileup = (int)td_option_integer(state, "--pileup", text, 0, TD_MAX_PILEUP);
    } else if (key == EVENTS) {
        work->made_up.events = (int)td_option_integer(state, "--events", text, 1, MAX_EVENTS);
    } else if (key == BYTES) {
        work->made_up.bytes = td_option_integer(state, "--bytes", text, 0, MAX_BYTES);
    } else if (key == SEED) {
        work->made_up.seed = (uint64_t)td_option_integer(state, "--seed", text, 0, INT64_MAX);
    } else if (key == ARGP_KEY_ARGS) {
        option_models(state, state->argv[state->next], work);
        work->files = &state->argv[state->next + 1];
        work->file_count = state->argc - state->next - 1;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    load_options *options = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &options->remote;
    else if (key == CONCURRENCY)
        options->clients = option_levels(state, "--concurrency", text, true);
    else if (key == RATE)
        options->rates = option_levels(state, "--rate", text, false);
    else if (key == ATTEMPT_TIMEOUT)
        options->attempt_ms = (int)ceilf(1e3F * td_option_float(state, "--attempt-timeout", text, 0, 1e6F));
    else if (key == JSON)
        options->json_path = text;
    else if (key == PLOT)
        options->plot_path = text;
    else if (key == ARGP_KEY_END)
        finish_options(state, options);
    else if (parse_settings(key, text, state, &options->settings) != 0)
        return parse_workload(key, text, state, &options->work);
    return 0;
}

void load_options_parse(load_options *options, int argc, char **argv)
{
    static const char help[] =
        "Measures the throughput and latency of servers under load."
        "\vFiles are read as by run; with none, events are simulated. Models are mixed by weight, as in "
        "seeds:3,gnn_tracks:1. Ctrl-C ends the test early, with a report. The exit status is 1 if any event "
        "failed, or a search found no rate.";
    *options = (load_options){
        .work.made_up = {.pileup = TD_USUAL_PILEUP, .events = 4, .bytes = 100, .seed = 1},
        .settings = {.max_in_flight = 256, .timeout_ms = 30000, .check = true, .percentile = 99}};
    td_command_line_parse(&(struct argp){option_table, parse_option, "MODEL[:WEIGHT][,MODEL...] [FILE...]",
                                         help, remote_parsers},
                          argc, argv, 0, options);
}
