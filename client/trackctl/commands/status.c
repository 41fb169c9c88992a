#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/trackctl/backend/remote.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/terminal.h"
#include "client/trackctl/commands/commands.h"
#include "common/command_line.h"

enum { DEFAULT_TIMEOUT_MS = 5000 };
enum { TIMEOUT = 256 };

typedef struct {
    remote_options remote;
    int timeout_ms;
} status_options;

static const struct argp_option option_table[] = {
    {"timeout", TIMEOUT, "SECONDS", 0, "limit for each question (default: 5)"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    status_options *options = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &options->remote;
    else if (key == TIMEOUT)
        options->timeout_ms = option_timeout_ms(state, text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void show_tensors(const char *title, const trackd_tensor *tensors, size_t count)
{
    printf("    %-4s", title);
    for (size_t i = 0; i < count; i++)
        printf("%s %s", i ? "," : "", escaped(tensors[i].name).text);
    putchar('\n');
}

static bool show_model(trackd_client *client, const char *name, int timeout_ms)
{
    trackd_error error;
    trackd_metadata *metadata = NULL;
    if (trackd_model_ready(client, name, timeout_ms, &error) != TRACKD_OK ||
        trackd_model_metadata(client, name, timeout_ms, &metadata, &error) != TRACKD_OK) {
        printf("  %s: not ready: %s\n", escaped(name).text, error.message);
        return false;
    }
    printf("  %s: ready, kind %s\n", escaped(name).text, escaped(trackd_metadata_kind(metadata)).text);
    size_t count = 0;
    const trackd_tensor *tensors = trackd_metadata_inputs(metadata, &count);
    show_tensors("in:", tensors, count);
    tensors = trackd_metadata_outputs(metadata, &count);
    show_tensors("out:", tensors, count);
    trackd_metadata_free(metadata);
    return true;
}

/* True if the server and all of its models are ready. */
static bool show_server(trackd_client *client, int timeout_ms)
{
    const escaped_text shown = escaped(trackd_client_url(client));
    const char *url = shown.text;
    trackd_error error;
    if (trackd_server_live(client, timeout_ms, &error) != TRACKD_OK) {
        printf("%s: down: %s\n", url, error.message);
        return false;
    }
    if (trackd_server_ready(client, timeout_ms, &error) != TRACKD_OK) {
        printf("%s: live, not ready: %s\n", url, error.message);
        return false;
    }
    printf("%s: live, ready\n", url);
    char **names = NULL;
    if (trackd_model_names(client, timeout_ms, &names, &error) != TRACKD_OK) {
        printf("  no list of models: %s\n", error.message);
        return false;
    }
    bool ready = true;
    for (char **name = names; *name; name++)
        ready &= show_model(client, *name, timeout_ms);
    trackd_names_free(names);
    return ready;
}

int status_command(int argc, char **argv)
{
    static const char help[] = "Shows whether each server is live and ready, and its models."
                               "\vThe exit status is 0 only if every server and model is ready.";
    status_options options = {.timeout_ms = DEFAULT_TIMEOUT_MS};
    td_command_line_parse(&(struct argp){option_table, parse_option, NULL, help, remote_parsers}, argc, argv,
                          0, &options);

    bool ready = true;
    do { /* with no --server, strsep's NULL picks the default one */
        trackd_client *client = NULL;
        td_error error;
        remote_options one = options.remote;
        one.servers = strsep(&options.remote.servers, ",");
        ready &= report(remote_open(&one, &client, &error), &error) == EXIT_SUCCESS &&
                 show_server(client, options.timeout_ms);
        trackd_client_free(client);
    } while (options.remote.servers);
    return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
