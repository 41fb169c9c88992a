#include "client/trackctl/backend/remote.h"

#include <stdlib.h>
#include <string.h>

#include "client/trackctl/base/tensor_list.h"
#include "common/command_line.h"
#include "src/io/files.h"

enum { SERVER = 512, TOKEN_FILE, CA_FILE };

static const struct argp_option option_table[] = {
    {"server", SERVER, "URL[,URL]", 0, "the servers (default: http://127.0.0.1:8000)"},
    {"token-file", TOKEN_FILE, "FILE", 0,
     "send the first token in this file (default: $TRACKD_TOKEN, if set)"},
    {"ca-file", CA_FILE, "FILE", 0, "certificates to trust for https (default: the system's)"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    remote_options *options = state->input;
    if (key == SERVER)
        options->servers = text;
    else if (key == TOKEN_FILE)
        options->token_file = text;
    else if (key == CA_FILE)
        options->ca_file = text;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {option_table, parse_option};
const struct argp_child remote_parsers[] = {{&parser, .header = "Reaching servers:", .group = 100}, {0}};

int option_timeout_ms(struct argp_state *state, const char *seconds)
{
    const float max_seconds = 1e6F;
    float value = 0;
    td_option_floats(state, "--timeout", seconds, &value, 1);
    if (value < 0 || value > max_seconds)
        td_usage_error(state, "--timeout must be from 0 to %.0f seconds", max_seconds);
    return (int)ceilf(1000 * value);
}

td_code from_client(trackd_status status, const trackd_error *failure, td_error *error)
{
    return status == TRACKD_OK ? TD_OK : td_fail(error, (td_code)status, "%s", failure->message);
}

static td_code set_token(trackd_client *client, const char *token, const char *source, td_error *error)
{
    trackd_error failure;
    if (from_client(trackd_client_set_token(client, token, &failure), &failure, error) != TD_OK)
        return td_error_context(error, "%s", source);
    return TD_OK;
}

/* The file may be the daemon's own: a token on each line, and remarks that start with '#'. */
static char *first_token(char *text)
{
    for (char *line = NULL; (line = strsep(&text, "\r\n"));) {
        line += strspn(line, " \t");
        size_t length = strlen(line);
        while (length > 0 && strchr(" \t", line[length - 1]))
            line[--length] = '\0';
        if (length > 0 && line[0] != '#')
            return line;
    }
    return NULL;
}

static td_code set_token_from_file(trackd_client *client, const char *path, td_error *error)
{
    char *text = NULL;
    size_t size = 0;
    TD_TRY(td_file_read(path, &text, &size, error));
    const char *token = strlen(text) == size ? first_token(text) : NULL;
    const td_code code = token ? set_token(client, token, path, error)
                               : td_fail(error, TD_INVALID_ARGUMENT, "%s holds no token", path);
    free(text);
    return code;
}

td_code remote_open(const remote_options *options, trackd_client **client, td_error *error)
{
    trackd_error failure;
    TD_TRY(from_client(trackd_client_new(options->servers, client, &failure), &failure, error));
    if (options->ca_file)
        TD_TRY(from_client(trackd_client_set_ca_file(*client, options->ca_file, &failure), &failure, error));
    if (options->token_file)
        return set_token_from_file(*client, options->token_file, error);
    const char *token = getenv("TRACKD_TOKEN");
    return token && *token ? set_token(*client, token, "TRACKD_TOKEN", error) : TD_OK;
}

td_code ask_for_needs(trackd_client *client, const char *model, int timeout_ms, trackd_metadata **metadata,
                      model_needs *needs, td_error *error)
{
    trackd_error failure;
    TD_TRY(
        from_client(trackd_model_metadata(client, model, timeout_ms, metadata, &failure), &failure, error));
    needs->takes = event_sort_named(trackd_metadata_text(*metadata, "takes"));
    needs->detector = trackd_metadata_text(*metadata, "detector");
    size_t count = 0;
    const trackd_tensor *tensors = trackd_metadata_inputs(*metadata, &count);
    return tensor_list_from_public(tensors, count, &needs->inputs, error);
}
