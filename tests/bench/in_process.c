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

int main(int argc, char **argv)
{
    const int file_count = argc - 4;
    event_inputs *files = file_count > 0 ? calloc((size_t)file_count, sizeof *files) : NULL;
    if (!files)
        return TD_EXIT_USAGE;
    backend runner;
    td_error error;
    const backend_options options = {argv[3], .local = true, .models = argv[2], .device = argv[1],
                                     .threads = 1};
    td_code code = backend_open(&runner, &options, &error);
    for (int i = 0; code == TD_OK && i < file_count; i++) {
        td_event_file source = {argv[4 + i]};
        code = event_inputs_read(&files[i], &source, &runner.needs, &(tensor_list){0}, &error);
        code = td_event_file_close_single(&source, code, &error);
    }
    if (code == TD_OK)
        code =
            run_counts(&runner, strncmp(argv[1], "cpu", 3) == 0 ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC,
                       files, file_count, &error);
    for (int i = 0; i < file_count; i++)
        event_inputs_release(&files[i]);
    free(files);
    backend_close(&runner);
    return report(code, &error);
}
