/* The options that choose which true particles count as targets, such as --pt and --type. */
#ifndef TD_CLIENT_TRACKCTL_COMMANDS_SELECTION_OPTIONS_H
#define TD_CLIENT_TRACKCTL_COMMANDS_SELECTION_OPTIONS_H

#include <argp.h>

#include "src/analysis/scoring/selection.h"

typedef struct {
    td_selection selection;  /* complete once the whole command line is read */
    const char *last_option; /* the name of the last of these options that was given, or NULL */
} selection_options;

/* A child for a command's struct argp. Its input is a selection_options. */
extern const struct argp selection_parser;

#endif
