/* What trackctl's commands share. */
#ifndef TD_CLIENT_TRACKCTL_CLI_H
#define TD_CLIENT_TRACKCTL_CLI_H

#include <stdbool.h>
#include <stdint.h>

#include "client/library/trackd.h"
#include "client/trackctl/terminal.h"
#include "common/command_line.h"
#include "common/error.h"
#include "src/detector/modules.h"
#include "src/simulation/setup.h"

/* Each returns the exit status. */
int run_command(int argc, char **argv);
int simulate_command(int argc, char **argv);
int detector_command(int argc, char **argv);
int plan_command(int argc, char **argv);
int graph_command(int argc, char **argv);
int eval_command(int argc, char **argv);
int load_command(int argc, char **argv);
int learn_map_command(int argc, char **argv);
int plot_command(int argc, char **argv);
int pbtxt_command(int argc, char **argv);
int status_command(int argc, char **argv);

/* Prints the failure, if `code` is one, and returns the exit status. */
int report(td_code code, const td_error *error);
/* Copies the client library's failure, if `status` is one. */
td_code from_client(trackd_status status, const trackd_error *fault, td_error *error);

int option_timeout_ms(struct argp_state *state, const char *seconds);

/* As td_load_simulated_detector, for the option --detector. */
td_code load_simulated_detector(const char *name, td_module_choice choice, td_detector **detector,
                                td_module_table **modules, td_error *error);

/* Draws a bar on standard error, if that is a terminal and there is more than one item. It is erased when
 * `done` reaches `total`, and by `report`. */
void show_progress(int64_t done, int64_t total);
/* Shows a line of text in the same way, in place of the last. NULL erases it. */
void show_line(const char *text);

#endif
