/* in_process MODELS MODEL FILE
 * Runs a model on one CPU thread, with the tensors that trackctl would send. For each count on standard
 * input, it runs the event that many times, and prints the CPU seconds that they took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "client/trackctl/request.h"

static td_code run_counts(backend *runner, const request *file, td_error *error)
{
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        const clock_t start = clock();
        tensor_list outputs;
        for (long left = strtol(line, NULL, 10); left > 0; left--)
            TD_TRY(backend_run(runner, &file->tensors, &outputs, error));
        printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
        fflush(stdout);
    }
    return TD_OK;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_USAGE;
    backend runner;
    request file = {0};
    td_error error;
    const backend_options options = {argv[2], .local = true, .models = argv[1], .device = "cpu",
                                     .threads = 1};
    td_code code = backend_open(&runner, &options, &error);
    if (code == TD_OK)
        code = request_read(&file, argv[3], &runner.inputs, &(tensor_list){0}, &error);
    if (code == TD_OK)
        code = run_counts(&runner, &file, &error);
    request_release(&file);
    backend_close(&runner);
    return report(code, &error);
}
