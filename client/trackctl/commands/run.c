#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/trackctl/backend/backend.h"
#include "client/trackctl/backend/remote.h"
#include "client/trackctl/base/jobs.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/files/overwrite.h"
#include "client/trackctl/run/destination.h"
#include "client/trackctl/run/file_answer.h"
#include "common/command_line.h"
#include "src/fit/fitter.h"
#include "src/io/files.h"

enum { DEFAULT_TIMEOUT_MS = 600000, MAX_THREADS = 1024 };
enum { TIMEOUT = 256, LOCAL, MODELS, DEVICE, THREADS, ROI, BEAM_SPOT, TRACKS };

typedef struct {
    backend_options backend;
    char **files;
    int file_count, jobs;
    const char *output_path;
    char *tracks_path;
    float roi[6], beam_spot[3];
    tensor_list given;
} run_options;

typedef struct {
    const run_options *options;
    backend runner;
    destination out;
    result_file lists;
} file_runs;

static const struct argp_option option_table[] = {
    {"output", 'o', "OUT", 0,
     "a CSV file (default: standard output), or a folder, which gets one file per event"},
    {"roi", ROI, "LIMITS", 0, "region of interest: ETA_MIN,ETA_MAX,PHI_MIN,PHI_MAX,Z_MIN,Z_MAX"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0, "position of the beam spot, in mm"},
    {"tracks", TRACKS, "FILE", 0,
     "the lists of hits that a track_fit model fits: CSV, with track_id and hit_id"},
    {"jobs", 'j', "N", 0, "files to work on at once (default: two per CPU, up to 64)"},
    {.doc = "On a server:"},
    {"timeout", TIMEOUT, "SECONDS", 0, "limit for each event (default: 600; 0 for none)"},
    {.doc = "In this process:"},
    {"local", LOCAL, NULL, 0, "run the model here, with no server"},
    {"models", MODELS, "DIR", 0, "folder of models (default: the installed ones)"},
    {"device", DEVICE, "DEVICE", 0, "auto, cpu or cuda:N (default: auto)"},
    {"threads", THREADS, "N", 0, "CPU compute threads (default: one per CPU)"},
    {0},
};

static void give_floats(struct argp_state *state, const char *option, const char *text, const char *name,
                        float *values, int count)
{
    tensor_list *given = &((run_options *)state->input)->given;
    td_option_floats(state, option, text, values, count);
    if (!td_tensor_find(given->items, given->count, name))
        given->items[given->count++] = (td_tensor){name, TD_FP32, 1, {count}, values};
}

static void check_options(struct argp_state *state, const run_options *options)
{
    const backend_options *where = &options->backend;
    if (options->file_count < 1)
        td_usage_error(state, "give a model and at least one file");
    if (options->output_path && !options->output_path[0])
        td_usage_error(state, "--output is empty");
    if (where->local && where->remote.servers)
        td_usage_error(state, "--local and --server cannot be used together");
    if (!where->local && (where->models || where->device || where->threads))
        td_usage_error(state, "--models, --device and --threads need --local");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    run_options *options = state->input;
    switch (key) {
    case 'o':
        options->output_path = strcmp(text, "-") == 0 ? NULL : text;
        return 0;
    case 'j':
        options->jobs = (int)td_option_integer(state, "--jobs", text, 1, MAX_JOBS);
        return 0;
    case ROI:
        give_floats(state, "--roi", text, "roi", options->roi, TD_COUNT(options->roi));
        return 0;
    case BEAM_SPOT:
        give_floats(state, "--beam-spot", text, "beam_spot", options->beam_spot,
                    TD_COUNT(options->beam_spot));
        return 0;
    case TRACKS:
        options->tracks_path = text;
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->backend.remote;
        return 0;
    case TIMEOUT:
        options->backend.timeout_ms = option_timeout_ms(state, text);
        return 0;
    case LOCAL:
        options->backend.local = true;
        return 0;
    case MODELS:
        options->backend.models = text;
        return 0;
    case DEVICE:
        options->backend.device = text;
        return 0;
    case THREADS:
        options->backend.threads = (int)td_option_integer(state, "--threads", text, 1, MAX_THREADS);
        return 0;
    case ARGP_KEY_ARGS:
        options->backend.model = state->argv[state->next];
        options->files = &state->argv[state->next + 1];
        options->file_count = state->argc - state->next - 1;
        return 0;
    case ARGP_KEY_END:
        check_options(state, options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static size_t weigh_file(void *context, int64_t index)
{
    return weight_of_file(((file_runs *)context)->options->files[index]);
}

static void answer_file(void *context, int64_t index, void *answer)
{
    file_runs *work = context;
    const answer_form form = destination_form(&work->out, (int)index);
    const run_options *options = work->options;
    const given_inputs given = {&options->given, options->tracks_path ? &work->lists : NULL,
                                options->file_count};
    file_answer_make(answer, &work->runner, options->files[index], &given, &form);
}

static td_code take_answer(void *context, int64_t index, void *answer, td_error *error)
{
    (void)error; /* a bad file does not end the work */
    destination_add(&((file_runs *)context)->out, (int)index, answer);
    return TD_OK;
}

static void release_answer(void *answer)
{
    file_answer_release(answer);
}

static td_code read_lists(file_runs *work, td_error *error)
{
    const run_options *options = work->options;
    const tensor_list *inputs = &work->runner.needs.inputs;
    const bool takes_lists =
        td_tensor_find(inputs->items, inputs->count, td_track_outputs[TD_TRACK_HITS].name);
    if (!options->tracks_path)
        return takes_lists && !has_suffix(options->files[0], ".safetensors")
                   ? td_fail(error, TD_INVALID_ARGUMENT,
                             "model '%s' fits lists of hits; give them with --tracks", options->backend.model)
                   : TD_OK;
    if (!takes_lists)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "model '%s' takes no lists of hits; --tracks is for the kind track_fit",
                       options->backend.model);
    if (!work->out.is_folder)
        TD_TRY(refuse_to_replace_input(options->output_path, &options->tracks_path, 1, error));
    return result_read(&work->lists, options->tracks_path, TRACK_RESULT, error);
}

static td_code prepare(file_runs *work, td_error *error)
{
    const run_options *options = work->options;
    TD_TRY(destination_open(&work->out, error));
    TD_TRY(backend_open(&work->runner, &options->backend, error));
    for (size_t i = 0; i < options->given.count; i++)
        if (!td_tensor_find(work->runner.needs.inputs.items, work->runner.needs.inputs.count,
                            options->given.items[i].name))
            return td_fail(error, TD_INVALID_ARGUMENT, "model '%s' has no input '%s'", options->backend.model,
                           options->given.items[i].name);
    TD_TRY(read_lists(work, error));
    return work->out.is_folder ? destination_claim(&work->out, &options->given, error) : TD_OK;
}

static td_code run_files(file_runs *work, td_error *error)
{
    const run_options *options = work->options;
    TD_TRY(prepare(work, error));
    const bool rows_on_terminal = !options->output_path && isatty(STDOUT_FILENO);
    TD_TRY(jobs_run(&(job_list){options->file_count, options->jobs, sizeof(file_answer), work, weigh_file,
                                answer_file, take_answer, release_answer, .hides_progress = rows_on_terminal},
                    error));
    return destination_commit(&work->out, error);
}

int run_command(int argc, char **argv)
{
    static const char help[] =
        "Runs a model on events, and writes its outputs as CSV."
        "\vA FILE holds TrackML hits, ACTS space points or measurements, or the cells of either as CSV, "
        "plain or "
        "gzipped; tracks, for a model that takes them; or a "
        ".safetensors file of the model's inputs. It is one event, unless a column event_id tells several "
        "apart. When several events go to one file, its last "
        "column names the event. A bad file is reported and passed over, and the exit status is then 1.";
    run_options options = {.backend.timeout_ms = DEFAULT_TIMEOUT_MS, .jobs = default_jobs()};
    td_command_line_parse(&(struct argp){option_table, parse_option, "MODEL FILE...", help, remote_parsers},
                          argc, argv, 0, &options);
    options.backend.callers = TD_MIN(options.jobs, options.file_count);

    file_runs work = {&options,
                      .out = {options.output_path, options.backend.model, options.files, options.file_count}};
    td_error error;
    const int status = report(run_files(&work, &error), &error);
    result_release(&work.lists);
    destination_close(&work.out);
    backend_close(&work.runner);
    return work.out.answered < work.out.events ? EXIT_FAILURE : status;
}
