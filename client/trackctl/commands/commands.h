/* trackctl's commands, each of which is one file in this folder. A command parses its own arguments, of which
 * argv[0] is its name for messages, does its work, and returns the exit status. */
#ifndef TD_CLIENT_TRACKCTL_COMMANDS_COMMANDS_H
#define TD_CLIENT_TRACKCTL_COMMANDS_COMMANDS_H

int run_command(int argc, char **argv);
int load_command(int argc, char **argv);
int simulate_command(int argc, char **argv);
int eval_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int detector_command(int argc, char **argv);
int plan_command(int argc, char **argv);
int graph_command(int argc, char **argv);
int learn_map_command(int argc, char **argv);
int plot_command(int argc, char **argv);
int pbtxt_command(int argc, char **argv);
int status_command(int argc, char **argv);

#endif
