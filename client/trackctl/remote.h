/* The options by which every command reaches servers. */
#ifndef TD_CLIENT_TRACKCTL_REMOTE_H
#define TD_CLIENT_TRACKCTL_REMOTE_H

#include "client/trackctl/cli.h"

typedef struct {
    char *servers;
    const char *token_file, *ca_file;
} remote_options;

/* For a command's `struct argp`. At ARGP_KEY_INIT, point `child_inputs[0]` at a remote_options. */
extern const struct argp_child remote_parsers[];

/* The caller frees `*client`, even on failure. */
td_code remote_open(const remote_options *options, trackd_client **client, td_error *error);

#endif
