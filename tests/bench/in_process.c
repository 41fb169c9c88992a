/* in_process DEVICE MODELS MODEL FILE...
 * Runs a model on one thread, with the tensors that trackctl would send. For each count on standard
 * input, it runs that many events, taking the files in turn, and prints the CPU seconds that they took,
 * or on a GPU the elapsed seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "client/trackctl/backend/backend.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/formats/event_inputs.h"
#include "common/command_line.h"

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static td_code run_counts(backend *runner, clockid_t clock, const event_inputs *files, int file_count,
                          td_error *error)
{
    long done = 0;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        const double start = seconds_on(clock);
        for (long left = strtol(line, NULL, 10); left > 0; left--) {
            backend_answer answer;
            const td_code code = backend_run(runner, &files[done++ % file_count].tensors, &answer, error);
            backend_answer_release(&answer);
            TD_TRY(code);
        }
        printf("%.9f\n", seconds_on(clock) - start);
        fflush(stdout);
    }
    return TD_OK;
}

typedef struct {
    backend_options model;
    char **files;
    int file_count;
} command_line;

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key != ARGP_KEY_ARGS && key != ARGP_KEY_NO_ARGS)
        return ARGP_ERR_UNKNOWN;
    command_line *given = state->input;
    char **words = state->argv + state->next;
    given->file_count = state->argc - state->next - 3;
    if (given->file_count < 1)
        td_usage_error(state, "give a device, a folder of models, a model and at least one file");
    given->model.device = words[0];
    given->model.models = words[1];
    given->model.model = words[2];
    given->files = words + 3;
    return 0;
}

int main(int argc, char **argv)
{
    command_line given = {.model = {.local = true, .threads = 1}};
    td_command_line_parse(&(struct argp){NULL, parse_option, "DEVICE MODELS MODEL FILE..."}, argc, argv, 0,
                          &given);
    const int file_count = given.file_count;
    event_inputs *files = calloc((size_t)file_count, sizeof *files);
    if (!files)
        return EXIT_FAILURE;
    backend runner;
    td_error error;
    td_code code = backend_open(&runner, &given.model, &error);
    for (int i = 0; code == TD_OK && i < file_count; i++) {
        td_event_file source = {given.files[i]};
        code = event_inputs_read(&files[i], &source, &runner.needs, &(tensor_list){0}, &error);
        code = td_event_file_close_single(&source, code, &error);
    }
    if (code == TD_OK)
        code = run_counts(
            &runner, strncmp(given.model.device, "cpu", 3) == 0 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC,
            files, file_count, &error);
    for (int i = 0; i < file_count; i++)
        event_inputs_release(&files[i]);
    free(files);
    backend_close(&runner);
    return report(code, &error);
}
