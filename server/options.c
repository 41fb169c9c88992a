#include "config.h"

#include "server/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proto/codec.h"
#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/device/cpu.h"
#include "src/device/host_memory.h"
#include "src/io/files.h"

enum { CONFIG_FORMAT = 1 };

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
    "  --token-file FILE   serve only clients that present one of its bearer tokens\n"
    "  --trusted-network   allow an address other than loopback with no token file:\n"
    "                      anyone who can reach it can use the daemon\n"
    "  --tls-cert FILE     speak HTTPS, with this PEM certificate chain\n"
    "  --tls-key FILE      and this PEM private key\n"
    "  --log-format FORMAT text (default) or json\n"
    "  --log-requests      log every event, and not only those that fail\n"
    "  --check             check the options, models and devices, and exit\n"
    "  --help              print this and exit\n"
    "  --version           print the version and exit\n"
    "\n"
    "SIGTERM or SIGINT answers the events already accepted, then exits.\n"
    "SIGHUP reloads the models, tokens and certificate. See trackd(1).\n";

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
    .gpu_pinned_mib = 256, /* about 40 ITk events, of which three lanes run 9 at once */
    .connection_kib = 32,
    .max_connections = 4096,
    .idle_timeout_s = 60,
    .transfer_timeout_s = 60,
    .stall_timeout_ms = 1000,
    .drain_timeout_s = 30,
};

/* Half of the memory is for batches. Replies may take the queue to twice its limit, and JSON takes 16 times
 * its size to parse. */
static void fit_defaults_to(size_t memory, td_options *options)
{
    const int mib = (int)TD_MIN(memory >> 20, INT_MAX), eighth = TD_MAX(mib / 8, 1);
    options->max_queue_mib = TD_MIN(options->max_queue_mib, eighth);
    options->max_request_mib = TD_MIN(options->max_request_mib, eighth);
    options->max_json_mib = TD_MIN(options->max_json_mib, TD_MAX(mib / 128, 1));
}

static td_code apply(json_t *object, td_options *options, td_error *error)
{
    static const char *const log_formats[] = {[TD_LOG_TEXT] = "text", [TD_LOG_JSON] = "json", NULL};
    const td_setting settings[] = {
        {"listen", TD_SETTING_STRING, &options->listen},
        {"models", TD_SETTING_STRING, &options->models},
        {"device", TD_SETTING_STRING, &options->device},
        {"threads", TD_SETTING_INT, &options->threads, 0, 1024},
        {"trusted_network", TD_SETTING_BOOL, &options->trusted_network},
        {"token_file", TD_SETTING_STRING, &options->token_file},
        {"tls_cert", TD_SETTING_STRING, &options->tls_cert},
        {"tls_key", TD_SETTING_STRING, &options->tls_key},
        {"log_format", TD_SETTING_CHOICE, &options->log_format, .choices = log_formats},
        {"log_requests", TD_SETTING_BOOL, &options->log_requests},
        {"max_request_mib", TD_SETTING_INT, &options->max_request_mib, 1, 2047}, /* protobuf ends at 2 GiB */
        {"max_json_mib", TD_SETTING_INT, &options->max_json_mib, 1, 2047},
        {"max_decoded_mib", TD_SETTING_INT, &options->max_decoded_mib, 1, 16384},
        {"max_inflated_mib", TD_SETTING_INT, &options->max_inflated_mib, 1, 2047},
        {"max_queue_events", TD_SETTING_INT, &options->max_queue_events, 1, 1e6},
        {"max_queue_mib", TD_SETTING_INT, &options->max_queue_mib, 1, 1e6},
        {"max_batch_events", TD_SETTING_INT, &options->max_batch_events, 1, TD_MAX_BATCH_EVENTS},
        {"batch_delay_us", TD_SETTING_INT, &options->batch_delay_us, 0, 60e6},
        {"max_batch_ms", TD_SETTING_INT, &options->max_batch_ms, 1, 3600e3},
        {"device_timeout_ms", TD_SETTING_INT, &options->device_timeout_ms, 1, 86400e3},
        {"idle_release_s", TD_SETTING_INT, &options->idle_release_s, 0, 86400},
        {"gpu_lanes", TD_SETTING_INT, &options->gpu_lanes, 1, 16},
        {"gpu_memory_mib", TD_SETTING_INT, &options->gpu_memory_mib, 0, 1e8},
        {"gpu_pinned_mib", TD_SETTING_INT, &options->gpu_pinned_mib, 0, 1e6},
        {"cpu_memory_mib", TD_SETTING_INT, &options->cpu_memory_mib, 0, 1e8},
        {"http_threads", TD_SETTING_INT, &options->http_threads, 0, 256},
        {"connection_kib", TD_SETTING_INT, &options->connection_kib, 16, 1024},
        {"max_connections", TD_SETTING_INT, &options->max_connections, 256, 1e6},
        {"idle_timeout_s", TD_SETTING_INT, &options->idle_timeout_s, 1, 86400},
        {"transfer_timeout_s", TD_SETTING_INT, &options->transfer_timeout_s, 1, 86400},
        {"stall_timeout_ms", TD_SETTING_INT, &options->stall_timeout_ms, 1, 86400000},
        {"drain_timeout_s", TD_SETTING_INT, &options->drain_timeout_s, 0, 86400},
    };
    return td_settings_read(object, settings, TD_COUNT(settings), error);
}

/* Makes the relative paths in a file start from its folder. */
static td_code anchor_paths(json_t *object, const char *file, td_error *error)
{
    static const char *const keys[] = {"models", "token_file", "tls_cert", "tls_key"};
    const char *slash = strrchr(file, '/');
    for (size_t i = 0; slash && i < TD_COUNT(keys); i++) {
        const char *path = json_string_value(json_object_get(object, keys[i]));
        char *anchored = NULL;
        if (!path || path[0] == '/')
            continue;
        if (asprintf(&anchored, "%.*s/%s", (int)(slash - file), file, path) < 0)
            return td_fail_memory(error);
        const int failed = json_object_set_new(object, keys[i], json_string_nocheck(anchored));
        free(anchored);
        if (failed)
            return td_fail_memory(error);
    }
    return TD_OK;
}

static td_code read_file(const char *path, json_t **object, td_error *error)
{
    TD_TRY(td_file_read_json(path, object, error));
    const json_t *format = json_object_get(*object, "format");
    if (format && json_number_value(format) != CONFIG_FORMAT)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: 'format' must be %d for this version of trackd", path,
                       CONFIG_FORMAT);
    json_object_del(*object, "format");
    return anchor_paths(*object, path, error);
}

static td_code apply_file(const char *path, td_options *options, td_error *error)
{
    TD_TRY(read_file(path, &options->file, error));
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        options->config = path;
    return apply(options->file, options, error) == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}

/* A key of `a` that `b` lacks or has otherwise, and that the command line does not override; or NULL. */
static const char *find_difference(json_t *a, const json_t *b, const json_t *given)
{
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (a, key, value)
        if (!json_object_get(given, key) && !json_equal(value, json_object_get(b, key)))
            return key;
    return NULL;
}

td_code td_options_check_current(const td_options *options, td_error *error)
{
    if (!options->config)
        return TD_OK;
    json_t *now = NULL;
    td_code code = read_file(options->config, &now, error);
    const char *key = code == TD_OK ? find_difference(now, options->file, options->given) : NULL;
    if (code == TD_OK && (key || (key = find_difference(options->file, now, options->given))))
        code = td_fail(error, TD_FAILED_PRECONDITION, "%s: '%.100s' has changed, which needs a restart",
                       options->config, key);
    json_decref(now);
    return code;
}

/* An option of the first three sorts sets the key of the same name. */
enum { TEXT = 1, NUMBER, FLAG, CONFIG, CHECK, SHOW_VERSION, HELP = 'h' };

static const struct option known[] = {
    {"listen", required_argument, NULL, TEXT},
    {"models", required_argument, NULL, TEXT},
    {"device", required_argument, NULL, TEXT},
    {"threads", required_argument, NULL, NUMBER},
    {"token-file", required_argument, NULL, TEXT},
    {"trusted-network", no_argument, NULL, FLAG},
    {"tls-cert", required_argument, NULL, TEXT},
    {"tls-key", required_argument, NULL, TEXT},
    {"log-format", required_argument, NULL, TEXT},
    {"log-requests", no_argument, NULL, FLAG},
    {"config", required_argument, NULL, CONFIG},
    {"check", no_argument, NULL, CHECK},
    {"help", no_argument, NULL, HELP},
    {"version", no_argument, NULL, SHOW_VERSION},
    {NULL},
};

static td_code set_key(const struct option *option, const char *text, json_t *given, td_error *error)
{
    char key[32];
    snprintf(key, sizeof key, "%s", option->name);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
    json_t *value = json_true();
    if (option->val == TEXT) {
        value = json_string_nocheck(text); /* a path need not be UTF-8 */
    } else if (option->val == NUMBER) {
        char *end = NULL;
        const long long number = strtoll(text, &end, 10);
        value = json_integer(end == text || *end ? -1 : number);
    }
    return json_object_set_new(given, key, value) == 0 ? TD_OK : td_fail_memory(error);
}

static td_code scan(int argc, char **argv, td_options *options, const char **file, td_error *error)
{
    for (;;) {
        const char *word = argv[optind];
        int index = 0;
        switch (getopt_long(argc, argv, "+:h", known, &index)) {
        case -1:
            return optind == argc ? TD_OK
                                  : td_fail(error, TD_INVALID_ARGUMENT,
                                            "unexpected argument '%.100s'; see trackd --help", argv[optind]);
        case ':':
            return td_fail(error, TD_INVALID_ARGUMENT, "%s needs a value; see trackd --help", word);
        case '?':
            return td_fail(error, TD_INVALID_ARGUMENT, "unknown option '%.100s'; see trackd --help", word);
        case CONFIG:
            *file = optarg;
            break;
        case CHECK:
            options->check = true;
            break;
        case HELP:
            options->to_print = help;
            break;
        case SHOW_VERSION:
            options->to_print = PACKAGE_STRING "\n";
            break;
        default:
            TD_TRY(set_key(&known[index], optarg, options->given, error));
        }
    }
}

/* The other half of the CPUs is for the lanes' threads. A few are needed even on one CPU, so that a large
 * body does not hold up every other connection. */
static int http_threads_for(int cpus)
{
    enum { FEWEST = 4, MOST = 64 };
    return TD_MIN(TD_MAX(cpus / 2, FEWEST), MOST);
}

td_code td_options_read(int argc, char **argv, td_options *options, td_error *error)
{
    *options = defaults;
    fit_defaults_to(td_host_memory(), options);
    options->given = json_object();
    const char *file = NULL;
    TD_TRY(scan(argc, argv, options, &file, error));
    if (options->to_print)
        return TD_OK;
    if (file)
        TD_TRY(apply_file(file, options, error));
    TD_TRY(apply(options->given, options, error));

    if (!options->tls_cert != !options->tls_key)
        return td_fail(error, TD_INVALID_ARGUMENT, "TLS needs both --tls-cert and --tls-key");
    if (options->http_threads == 0)
        options->http_threads = http_threads_for(td_usable_cpus());
    if (options->max_decoded_mib == 0)
        options->max_decoded_mib = options->max_request_mib;
    if (options->max_inflated_mib == 0)
        options->max_inflated_mib = options->max_request_mib;
    return TD_OK;
}

void td_options_release(td_options *options)
{
    json_decref(options->file);
    json_decref(options->given);
}
