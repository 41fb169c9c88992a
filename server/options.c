#include "config.h"

#include "server/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/codec.h"
#include "src/files.h"
#include "src/model.h"
#include "src/settings.h"

static const char help[] =
    "Usage: trackd [OPTION]...\n"
    "Serve particle-tracking models from this machine's GPUs or CPUs.\n"
    "\n"
    "  --listen HOST:PORT  where to listen (default " TD_DEFAULT_ADDRESS "); port 0 picks a free one\n"
    "  --models DIR        serve each DIR/NAME/model.json as NAME\n"
    "                      (default " TD_DEFAULT_MODELS ")\n"
    "  --device DEVICE     auto (default: every GPU, or else the CPU), cpu, cuda, or cuda:0,1;\n"
    "                      end it with ,cpu to use the CPU beside the GPUs\n"
    "  --threads N         CPU compute threads (default 0: one for each CPU)\n"
    "  --config FILE       read these options, limits and batching from a JSON file;\n"
    "                      the command line wins\n"
    "  --trusted-network   allow an address other than loopback: anyone who can reach it\n"
    "                      can use the daemon, and nothing is encrypted\n"
    "  --help              print this and exit\n"
    "  --version           print the version and exit\n"
    "\n"
    "SIGTERM or SIGINT answers the events already accepted, then exits.\n"
    "SIGHUP reloads the models. See trackd(1).\n";

static const td_options defaults = {
    .listen = TD_DEFAULT_ADDRESS,
    .models = TD_DEFAULT_MODELS,
    .device = "auto",
    .max_request_mib = 128, /* 583,000 nodes of 12 features, with 3.2 million INT64 edges, take 76 */
    .max_json_mib = 32,
    .max_queue_events = 1024,
    .max_queue_mib = 1024,
    .max_batch_events = 64,
    .max_batch_ms = 100,
    .device_timeout_ms = 30000,
    .idle_release_s = 10,
    .http_threads = 4,
    .max_connections = 4096,
    .idle_timeout_s = 60,
    .drain_timeout_s = 30,
};

static td_code apply(json_t *object, td_options *options, td_error *error)
{
    const td_setting settings[] = {
        {"listen", TD_SETTING_STRING, &options->listen},
        {"models", TD_SETTING_STRING, &options->models},
        {"device", TD_SETTING_STRING, &options->device},
        {"threads", TD_SETTING_INT, &options->threads, 0, 1024},
        {"trusted_network", TD_SETTING_BOOL, &options->trusted_network},
        {"max_request_mib", TD_SETTING_INT, &options->max_request_mib, 1, 2047}, /* protobuf ends at 2 GiB */
        {"max_json_mib", TD_SETTING_INT, &options->max_json_mib, 1, 2047},
        {"max_queue_events", TD_SETTING_INT, &options->max_queue_events, 1, 1e6},
        {"max_queue_mib", TD_SETTING_INT, &options->max_queue_mib, 1, 1e6},
        {"max_batch_events", TD_SETTING_INT, &options->max_batch_events, 1, 1024},
        {"batch_delay_us", TD_SETTING_INT, &options->batch_delay_us, 0, 60e6},
        {"max_batch_ms", TD_SETTING_INT, &options->max_batch_ms, 1, 3600e3},
        {"device_timeout_ms", TD_SETTING_INT, &options->device_timeout_ms, 1, 86400e3},
        {"idle_release_s", TD_SETTING_INT, &options->idle_release_s, 0, 86400},
        {"gpu_memory_mib", TD_SETTING_INT, &options->gpu_memory_mib, 0, 1e8},
        {"cpu_memory_mib", TD_SETTING_INT, &options->cpu_memory_mib, 0, 1e8},
        {"http_threads", TD_SETTING_INT, &options->http_threads, 1, 256},
        {"max_connections", TD_SETTING_INT, &options->max_connections, 256, 1e6},
        {"idle_timeout_s", TD_SETTING_INT, &options->idle_timeout_s, 1, 86400},
        {"drain_timeout_s", TD_SETTING_INT, &options->drain_timeout_s, 0, 86400},
    };
    return td_settings_read(object, settings, TD_COUNT(settings), error);
}

static td_code apply_file(const char *path, td_options *options, td_error *error)
{
    TD_TRY(td_file_read_json(path, &options->file, error));
    if (apply(options->file, options, error) != TD_OK)
        return td_error_context(error, "%s", path);

    const char *slash = strrchr(path, '/');
    if (!slash || options->models == defaults.models || options->models[0] == '/')
        return TD_OK;
    char *beside = NULL;
    if (asprintf(&beside, "%.*s/%s", (int)(slash - path), path, options->models) < 0)
        return td_fail_memory(error);
    options->models = options->models_beside_file = beside;
    return TD_OK;
}

static td_code apply_threads(const char *text, td_options *options, td_error *error)
{
    char *end = NULL;
    const long long number = strtoll(text, &end, 10);
    json_t *object = json_pack("{sI}", "threads", end == text || *end ? -1 : number);
    const td_code code = object ? apply(object, options, error) : td_fail_memory(error);
    json_decref(object);
    return code;
}

enum { LISTEN, MODELS, DEVICE, THREADS, CONFIG, TRUSTED_NETWORK, HELP, SHOW_VERSION, OPTION_COUNT };

static td_code scan(int argc, char **argv, const char *given[OPTION_COUNT], td_error *error)
{
    static const struct option known[] = {
        {"listen", required_argument, NULL, LISTEN},
        {"models", required_argument, NULL, MODELS},
        {"device", required_argument, NULL, DEVICE},
        {"threads", required_argument, NULL, THREADS},
        {"config", required_argument, NULL, CONFIG},
        {"trusted-network", no_argument, NULL, TRUSTED_NETWORK},
        {"help", no_argument, NULL, HELP},
        {"version", no_argument, NULL, SHOW_VERSION},
        {NULL},
    };
    for (;;) {
        const char *word = argv[optind];
        const int option = getopt_long(argc, argv, "+:h", known, NULL);
        if (option == -1)
            break;
        if (option == ':')
            return td_fail(error, TD_INVALID_ARGUMENT, "%s needs a value; see trackd --help", word);
        if (option == '?')
            return td_fail(error, TD_INVALID_ARGUMENT, "unknown option '%.100s'; see trackd --help", word);
        given[option == 'h' ? HELP : option] = optarg ? optarg : "";
    }
    if (optind < argc)
        return td_fail(error, TD_INVALID_ARGUMENT, "unexpected argument '%.100s'; see trackd --help",
                       argv[optind]);
    return TD_OK;
}

td_code td_options_read(int argc, char **argv, td_options *options, td_error *error)
{
    *options = defaults;
    const char *given[OPTION_COUNT] = {NULL};
    TD_TRY(scan(argc, argv, given, error));
    if (given[HELP] || given[SHOW_VERSION]) {
        options->to_print = given[HELP] ? help : PACKAGE_STRING "\n";
        return TD_OK;
    }
    if (given[CONFIG])
        TD_TRY(apply_file(given[CONFIG], options, error));
    options->listen = given[LISTEN] ? given[LISTEN] : options->listen;
    options->models = given[MODELS] ? given[MODELS] : options->models;
    options->device = given[DEVICE] ? given[DEVICE] : options->device;
    options->trusted_network = options->trusted_network || given[TRUSTED_NETWORK];
    return given[THREADS] ? apply_threads(given[THREADS], options, error) : TD_OK;
}

void td_options_release(td_options *options)
{
    json_decref(options->file);
    free(options->models_beside_file);
}
