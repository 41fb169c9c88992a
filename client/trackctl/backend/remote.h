/* How commands reach servers: the shared options, and a libtrackd client that is set up by them. */
#ifndef TD_CLIENT_TRACKCTL_BACKEND_REMOTE_H
#define TD_CLIENT_TRACKCTL_BACKEND_REMOTE_H

#include "client/library/trackd.h"
#include "client/trackctl/base/model_needs.h"
#include "common/command_line.h"

/* The values of --server, --token-file and --ca-file. Each is NULL unless it was given. */
typedef struct {
    char *servers;
    const char *token_file, *ca_file;
} remote_options;

/* The `children` of a command's struct argp, which add those options. At ARGP_KEY_INIT, the command must
 * point `child_inputs[0]` at a remote_options. */
extern const struct argp_child remote_parsers[];
/* Converts the value of --timeout to milliseconds, or exits with a usage message. */
int option_timeout_ms(struct argp_state *state, const char *seconds);

/* Makes a client, without yet contacting a server. The caller frees `*client`, even after a failure. */
td_code remote_open(const remote_options *options, trackd_client **client, td_error *error);
/* Asks a server what a model takes. `needs` points into `*metadata`, which the caller frees, even after a
 * failure. */
td_code ask_for_needs(trackd_client *client, const char *model, int timeout_ms, trackd_metadata **metadata,
                      model_needs *needs, td_error *error);
/* Converts the outcome of a libtrackd call: returns `status` as a td_code, and copies a failure to
 * `error`. */
td_code from_client(trackd_status status, const trackd_error *failure, td_error *error);

#endif
