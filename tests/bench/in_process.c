/* in_process MODELS MODEL FILE...
 * Runs a model on one CPU thread, with the tensors that trackctl would send. For each count on standard
 * input, it runs that many events, taking the files in turn, and prints the CPU seconds that they took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "client/trackctl/request.h"

static td_code run_counts(backend *runner, const request *files, int file_count, td_error *error)
{
    long done = 0;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        const clock_t start = clock();
        tensor_list outputs;
        for (long left = strtol(line, NULL, 10); left > 0; left--)
            TD_TRY(backend_run(runner, &files[done++ % file_count].tensors, &outputs, error));
        printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
        fflush(stdout);
    }
    return TD_OK;
}

int main(int argc, char **argv)
{
    const int file_count = argc - 3;
    request *files = file_count > 0 ? calloc((size_t)file_count, sizeof *files) : NULL;
    if (!files)
        return EXIT_USAGE;
    backend runner;
    td_error error;
    const backend_options options = {argv[2], .local = true, .models = argv[1], .device = "cpu",
                                     .threads = 1};
    td_code code = backend_open(&runner, &options, &error);
    for (int i = 0; code == TD_OK && i < file_count; i++)
        code = request_read(&files[i], argv[3 + i], &runner.inputs, &(tensor_list){0}, &error);
    if (code == TD_OK)
        code = run_counts(&runner, files, file_count, &error);
    for (int i = 0; i < file_count; i++)
        request_release(&files[i]);
    free(files);
    backend_close(&runner);
    return report(code, &error);
}
