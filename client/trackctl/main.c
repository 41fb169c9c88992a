#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/trackctl/base/terminal.h"
#include "client/trackctl/commands/commands.h"
#include "common/command_line.h"
#include "common/process.h"
#include "config.h"

const char *argp_program_version = "trackctl " PACKAGE_VERSION;

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
} command;

static const command commands[] = {
    {"run", run_command},           {"load", load_command},   {"simulate", simulate_command},
    {"eval", eval_command},         {"graph", graph_command}, {"learn-map", learn_map_command},
    {"plot", plot_command},         {"pbtxt", pbtxt_command}, {"status", status_command},
    {"detector", detector_command}, {"plan", plan_command},   {"explain", explain_command}};

static const char help[] = "Sends events to trackd, simulates them, and scores the results.\n\n"
                           "Commands:\n"
                           "  run        run a model on event files\n"
                           "  load       measure throughput and latency under load\n"
                           "  simulate   write simulated events with their truth\n"
                           "  eval       score a result against the truth\n"
                           "  explain    say why a true particle was not found, and what would keep it\n"
                           "  detector   write a detector file and its models, from a few events\n"
                           "  plan       work out a model's layers and cuts from its goal\n"
                           "  graph      build and write the graphs of a gnn_tracks model\n"
                           "  learn-map  learn a module map from events with truth\n"
                           "  plot       draw an event with its tracks, or their efficiency\n"
                           "  pbtxt      write a model's config.pbtxt, for CMS's SONIC\n"
                           "  status     show whether servers are ready, and their models"
                           "\v'trackctl COMMAND --help' describes a command.";

/* Hands the rest of the command line to the command, which calls itself "trackctl NAME" in its messages. */
static int dispatch(const command *chosen, struct argp_state *state)
{
    char title[32], **arguments = &state->argv[state->next - 1];
    char *const name = arguments[0];
    snprintf(title, sizeof title, "trackctl %s", chosen->name);
    arguments[0] = title;
    const int status = chosen->run(state->argc - state->next + 1, arguments);
    arguments[0] = name;
    state->next = state->argc;
    return status;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr, ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_EXIT_ERR);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    for (size_t i = 0; i < TD_COUNT(commands); i++) {
        if (strcmp(text, commands[i].name) == 0) {
            *(int *)state->input = dispatch(&commands[i], state);
            return 0;
        }
    }
    td_usage_error(state, "there is no command '%s'", text);
    return 0;
}

int main(int argc, char **argv)
{
    terminal_open();
    td_keep_freed_memory();
    int status = EXIT_FAILURE;
    td_command_line_parse(&(struct argp){NULL, parse_option, "COMMAND [ARGUMENT...]", help}, argc, argv,
                          ARGP_IN_ORDER, &status);
    return status;
}
