#include "config.h"

#include "server/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/command_line.h"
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
    "  --listen HOST:PORT  where to listen (default " TD_DEFAULT_ADDRESS "), for HTTP and gRPC\n"
    "                      alike; it may be repeated, and port 0 picks a free one\n"
    "  --models DIR        serve each DIR/NAME/model.json as NAME\n"
    "                      (default " TD_DEFAULT_MODELS ")\n"
    "  --device DEVICE     auto (default: every GPU, or else the CPU), cpu, cuda, or cuda:0,1;\n"
    "                      end it with ,cpu to use the CPU beside the GPUs\n"
    "  --threads N         CPU compute threads (default 0: one for each CPU)\n"
    "  --config FILE       read these options, limits and batching from a JSON file;\n"
    "                      the command line wins\n"
    "  --token-file FILE   serve only clients that present one of its bearer tokens\n"
    "  --trusted-peers LIST\n"
    "                      serve these addresses and networks with no token, such as\n"
    "                      10.1.0.0/16,192.0.2.7; it may be repeated\n"
    "  --public-metrics    serve /metrics to anyone, with no token\n"
    "  --trusted-network   allow an address other than loopback with no token file:\n"
    "                      anyone who can reach it can use the daemon\n"
    "  --tls-cert FILE     speak only TLS, with this PEM certificate chain\n"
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
    .listen = {TD_DEFAULT_ADDRESS},
    .models = TD_DEFAULT_MODELS,
    .device = "auto",
    .max_request_mib = 128, /* ITk's largest graph, with 3.2 million INT64 edges, takes 76 MiB */
    .max_json_mib = 32,
    .max_queue_events = 1024,
    .max_queue_mib = 1024,
    .max_batch_events = 64,
    .max_batch_ms = 100,
    .device_timeout_ms = 30000,
    .idle_release_s = 10,
    .gpu_pinned_mib = 256, /* holds about 40 ITk events; three lanes run 9 at once */
    .connection_kib = 32,
    .max_connections = 4096,
    .max_streams = 256,
    .max_calls = 8192,
    .max_resets_per_s = 1000,
    .idle_timeout_s = 60,
    .transfer_timeout_s = 60,
    .stall_timeout_ms = 1000,
    .drain_timeout_s = 30,
};

/* Shrinks the default limits on a host with little memory, half of which is for batches. The queue gets an
 * eighth, since replies may double it. JSON gets a 128th, since parsing takes up to 16 times its size. */
static void fit_defaults_to(size_t memory, td_options *options)
{
    const int mib = (int)TD_MIN(memory >> 20, INT_MAX), eighth = TD_MAX(mib / 8, 1);
    options->max_queue_mib = TD_MIN(options->max_queue_mib, eighth);
    options->max_request_mib = TD_MIN(options->max_request_mib, eighth);
    options->max_json_mib = TD_MIN(options->max_json_mib, TD_MAX(mib / 128, 1));
}

static td_code apply_addresses(const json_t *list, td_options *options, td_error *error)
{
    const size_t count = json_array_size(list);
    if (count == 0 || count > TD_MAX_ADDRESSES)
        return td_fail(error, TD_INVALID_ARGUMENT, "'listen' must have from 1 to %d addresses",
                       TD_MAX_ADDRESSES);
    for (size_t i = 0; i < count; i++)
        TD_TRY(td_setting_read(json_array_get(list, i),
                               &(td_setting){"listen", TD_SETTING_STRING, &options->listen[i]}, error));
    options->listen[count] = NULL;
    return TD_OK;
}

static td_code apply_peers(const json_t *list, td_options *options, td_error *error)
{
    options->trusted_peers.count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = NULL;
        TD_TRY(td_setting_read(json_array_get(list, i),
                               &(td_setting){"trusted_peers", TD_SETTING_STRING, &text}, error));
        if (td_networks_add(&options->trusted_peers, text, error) != TD_OK)
            return td_error_context(error, "'trusted_peers'");
    }
    return TD_OK;
}

static td_code apply(json_t *object, td_options *options, td_error *error)
{
    json_t *addresses = NULL, *peers = NULL;
    static const char *const log_formats[] = {[TD_LOG_TEXT] = "text", [TD_LOG_JSON] = "json", NULL};
    const td_setting settings[] = {
        {"listen", TD_SETTING_ARRAY, &addresses},
        {"models", TD_SETTING_STRING, &options->models},
        {"device", TD_SETTING_STRING, &options->device},
        {"threads", TD_SETTING_INT, &options->threads, 0, 1024},
        {"trusted_network", TD_SETTING_BOOL, &options->trusted_network},
        {"trusted_peers", TD_SETTING_ARRAY, &peers},
        {"public_metrics", TD_SETTING_BOOL, &options->public_metrics},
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
        {"max_streams", TD_SETTING_INT, &options->max_streams, 1, 1e4},
        {"max_calls", TD_SETTING_INT, &options->max_calls, 1, 1e6},
        {"max_resets_per_s", TD_SETTING_INT, &options->max_resets_per_s, 1, 1e6},
        {"idle_timeout_s", TD_SETTING_INT, &options->idle_timeout_s, 1, 86400},
        {"transfer_timeout_s", TD_SETTING_INT, &options->transfer_timeout_s, 1, 86400},
        {"stall_timeout_ms", TD_SETTING_INT, &options->stall_timeout_ms, 1, 86400000},
        {"drain_timeout_s", TD_SETTING_INT, &options->drain_timeout_s, 0, 86400},
    };
    TD_TRY(td_settings_read(object, settings, TD_COUNT(settings), error));
    if (addresses)
        TD_TRY(apply_addresses(addresses, options, error));
    return peers ? apply_peers(peers, options, error) : TD_OK;
}

/* Lets a file give a list of one item as that item alone. */
static td_code wrap_lone_items(json_t *object, td_error *error)
{
    static const char *const keys[] = {"listen", "trusted_peers"};
    for (size_t i = 0; i < TD_COUNT(keys); i++) {
        json_t *value = json_object_get(object, keys[i]);
        if (value && !json_is_array(value) &&
            json_object_set_new(object, keys[i], json_pack("[O]", value)) != 0)
            return td_fail_memory(error);
    }
    return TD_OK;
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
    TD_TRY(wrap_lone_items(*object, error));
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

/* Returns a key of `a` that is absent or different in `b`, and that the command line does not override; or
 * NULL. */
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

/* argp's keys. The options from LISTEN on set the configuration key of the same name. */
enum {
    HELP = 'h',
    SHOW_VERSION = 0x100,
    CONFIG,
    CHECK,
    LISTEN,
    MODELS,
    DEVICE,
    THREADS,
    TOKEN_FILE,
    TRUSTED_NETWORK,
    TRUSTED_PEERS,
    PUBLIC_METRICS,
    TLS_CERT,
    TLS_KEY,
    LOG_FORMAT,
    LOG_REQUESTS
};

static const struct argp_option known[] = {
    {"listen", LISTEN, "HOST:PORT"},
    {"models", MODELS, "DIR"},
    {"device", DEVICE, "DEVICE"},
    {"threads", THREADS, "N"},
    {"token-file", TOKEN_FILE, "FILE"},
    {"trusted-network", TRUSTED_NETWORK},
    {"trusted-peers", TRUSTED_PEERS, "LIST"},
    {"public-metrics", PUBLIC_METRICS},
    {"tls-cert", TLS_CERT, "FILE"},
    {"tls-key", TLS_KEY, "FILE"},
    {"log-format", LOG_FORMAT, "FORMAT"},
    {"log-requests", LOG_REQUESTS},
    {"config", CONFIG, "FILE"},
    {"check", CHECK},
    {"help", HELP},
    {"version", SHOW_VERSION},
    {NULL},
};

/* The state of reading the command line. */
typedef struct {
    td_options *options;
    const char *file;       /* the value of --config, or NULL */
    const char *unexpected; /* an argument that is not an option, or NULL */
    int next;               /* the index of the first word that has not been accepted */
} command_line;

/* Values are checked later, by the same table as the file's. Returns false if memory has run out. */
static bool set_key(const struct argp_option *option, const char *text, json_t *given)
{
    char key[32];
    snprintf(key, sizeof key, "%s", option->name);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
    json_t *value = json_true();
    if (option->key == THREADS) {
        char *end = NULL;
        const long long number = strtoll(text, &end, 10);
        value = json_integer(end == text || *end ? -1 : number);
    } else if (option->arg) {
        value = json_string_nocheck(text); /* a path need not be UTF-8 */
    }
    if (option->key != LISTEN && option->key != TRUSTED_PEERS)
        return json_object_set_new(given, key, value) == 0;
    if (!json_object_get(given, key))
        json_object_set_new(given, key, json_array()); /* if this fails, so does the next line */
    return json_array_append_new(json_object_get(given, key), value) == 0;
}

static error_t take_option(int key, char *text, struct argp_state *state)
{
    command_line *words = state->input;
    if (key == ARGP_KEY_ARG) {
        words->unexpected = text;
        return EINVAL;
    }
    const struct argp_option *option = known;
    while (option->name && option->key != key)
        option++;
    if (!option->name)
        return ARGP_ERR_UNKNOWN;
    words->next = state->next;
    if (key == CONFIG)
        words->file = text;
    else if (key == CHECK)
        words->options->check = true;
    else if (key == HELP || key == SHOW_VERSION)
        words->options->to_print = key == HELP ? help : PACKAGE_STRING "\n";
    else if (key == TRUSTED_PEERS && !*text) /* as a manifest's unset variable gives */
        return 0;
    else if (!set_key(option, text, words->options->given))
        return ENOMEM;
    return 0;
}

/* Whether a word that argp rejected names exactly one option, in full or abbreviated. Then it lacks a
 * value. */
static bool names_one_option(const char *word)
{
    if (strncmp(word, "--", strlen("--")) != 0)
        return false;
    const char *name = word + strlen("--");
    int matches = 0;
    for (const struct argp_option *option = known; option->name; option++)
        matches += strncmp(option->name, name, strlen(name)) == 0;
    return matches == 1;
}

/* argp prints nothing here, so that a mistake goes to the log as one line, like any other failure to
 * start. */
static td_code scan(int argc, char **argv, command_line *words, td_error *error)
{
    const error_t failure = td_command_line_parse(&(struct argp){known, take_option}, argc, argv,
                                                  ARGP_IN_ORDER | ARGP_NO_ERRS | ARGP_NO_HELP, words);
    if (!failure)
        return TD_OK;
    if (failure == ENOMEM)
        return td_fail_memory(error);
    if (words->unexpected)
        return td_fail(error, TD_INVALID_ARGUMENT, "unexpected argument '%.100s'; see trackd --help",
                       words->unexpected);
    const char *word = argv[words->next];
    if (names_one_option(word))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s needs a value; see trackd --help", word);
    return td_fail(error, TD_INVALID_ARGUMENT, "unknown option '%.100s'; see trackd --help", word);
}

/* HTTP gets half of the CPUs, and leaves the rest for computing. A few threads are needed even on one CPU, so
 * that a large body does not hold up every other connection. */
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
    command_line words = {options, .next = 1};
    TD_TRY(scan(argc, argv, &words, error));
    if (options->to_print)
        return TD_OK;
    if (words.file)
        TD_TRY(apply_file(words.file, options, error));
    TD_TRY(apply(options->given, options, error));

    if (!options->tls_cert != !options->tls_key)
        return td_fail(error, TD_INVALID_ARGUMENT, "TLS needs both --tls-cert and --tls-key");
    if (options->trusted_network && options->trusted_peers.count > 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "give --trusted-peers or --trusted-network, but not both");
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
