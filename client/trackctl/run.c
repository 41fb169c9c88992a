#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/trackctl/cli.h"
#include "client/trackctl/made_hits.h"
#include "client/trackctl/output.h"
#include "client/trackctl/request.h"
#include "client/trackctl/results.h"
#include "src/events/array.h"
#include "src/events/ids.h"

enum { DEFAULT_TIMEOUT_MS = 600000, MAX_THREADS = 1024 };
enum { TIMEOUT = 256, LOCAL, MODELS, DEVICE, THREADS, ROI, BEAM_SPOT };

typedef struct {
    backend_options backend;
    char **files;
    int file_count;
    const char *output_path;
    float roi[6], beam_spot[3];
    tensor_list given;
} run_options;

typedef struct {
    const run_options *options;
    backend runner;
    bool to_folder;
    bool *shares_name;  /* of each file: whether another has its event name */
    output_file shared; /* for all events; or, with to_folder, for those of one file of several */
    bool has_header;
    const char *label; /* the event's, in a file of several */
    int events, answered;
    int64_t rows;
} job;

static const struct argp_option option_table[] = {
    {"output", 'o', "OUT", 0,
     "a CSV file (default: standard output), or a folder, which gets one file per event"},
    {"roi", ROI, "LIMITS", 0, "region of interest: ETA_MIN,ETA_MAX,PHI_MIN,PHI_MAX,Z_MIN,Z_MAX"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0, "position of the beam spot, in mm"},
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
    option_floats(state, option, text, values, count);
    if (!td_tensor_find(given->items, given->count, name))
        given->items[given->count++] = (td_tensor){name, TD_FP32, 1, {count}, values};
}

static void check_options(struct argp_state *state, const run_options *options)
{
    const backend_options *where = &options->backend;
    if (options->file_count < 1)
        argp_error(state, "give a model and at least one file");
    if (options->output_path && !options->output_path[0])
        argp_error(state, "--output is empty");
    if (where->local && where->remote.servers)
        argp_error(state, "--local and --server cannot be used together");
    if (!where->local && (where->models || where->device || where->threads))
        argp_error(state, "--models, --device and --threads need --local");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    run_options *options = state->input;
    switch (key) {
    case 'o':
        options->output_path = strcmp(text, "-") == 0 ? NULL : text;
        return 0;
    case ROI:
        give_floats(state, "--roi", text, "roi", options->roi, TD_COUNT(options->roi));
        return 0;
    case BEAM_SPOT:
        give_floats(state, "--beam-spot", text, "beam_spot", options->beam_spot,
                    TD_COUNT(options->beam_spot));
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
        options->backend.threads = (int)option_integer(state, "--threads", text, 1, MAX_THREADS);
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

static td_code find_shared_names(job *work, td_error *error)
{
    const run_options *options = work->options;
    uint64_t *hashes = td_new_array(options->file_count, sizeof *hashes);
    work->shares_name = td_new_array(options->file_count, sizeof *work->shares_name);
    for (int i = 0; hashes && i < options->file_count; i++)
        hashes[i] = td_table_hash(event_name(options->files[i]).text);
    td_id_index index = {0};
    td_code code = hashes && work->shares_name ? td_id_index_build(hashes, options->file_count, &index, error)
                                               : td_fail_memory(error);
    for (int i = 0; code == TD_OK && i < options->file_count; i++) {
        const int first = td_id_index_find(&index, hashes[i]);
        work->shares_name[first] = work->shares_name[i] = first != i;
        if (first != i && work->to_folder)
            code = td_fail(error, TD_INVALID_ARGUMENT,
                           "%s and %s would have one result file; run them into separate folders",
                           options->files[first], options->files[i]);
    }
    free(index.slots);
    free(hashes);
    return code;
}

static td_code open_result(const run_options *options, output_file *file, const char *path, td_error *error)
{
    TD_TRY(refuse_to_replace_events(path, options->files, options->file_count, error));
    return output_open(file, path, error);
}

typedef struct {
    char text[3 * PATH_MAX];
} result_path;

static result_path own_path(const run_options *options, int index, const char *ending)
{
    result_path path;
    snprintf(path.text, sizeof path.text, "%s/%s-%s%s.csv", options->output_path,
             event_name(options->files[index]).text, basename(options->backend.model), ending);
    return path;
}

static td_code write_own_file(const job *work, int index, const char *ending, const tensor_list *outputs,
                              const td_labelled_event *event, td_error *error)
{
    const result_path path = own_path(work->options, index, ending);
    output_file result;
    TD_TRY(open_result(work->options, &result, path.text, error));
    results_write_header(result.stream, outputs, false);
    results_write_rows(result.stream, outputs, event, NULL);
    return output_commit(&result, error);
}

static void write_to_shared_file(job *work, int index, const tensor_list *outputs,
                                 const td_labelled_event *event)
{
    const char *path = work->options->files[index];
    const bool mixes_files = work->options->file_count > 1 && !work->to_folder,
               several = mixes_files || work->label;
    event_label label = event_cell(work->shares_name[index] ? path : event_name(path).text);
    if (work->label && mixes_files)
        snprintf(strchr(label.text, '\0'), sizeof label.text - strlen(label.text), "/%s", work->label);
    else if (work->label)
        label = event_cell(work->label);
    if (!work->has_header)
        results_write_header(work->shared.stream, outputs, several);
    work->has_header = true;
    results_write_rows(work->shared.stream, outputs, event, several ? label.text : NULL);
}

/* A model that made its hits from cells has them as its result if it has no other. If it has, they go to a
 * second file, in a folder only. */
static td_code write_results(job *work, int index, const request *file, const tensor_list *outputs,
                             const made_hits *made, td_error *error)
{
    const bool has_both = outputs->count > 0 && made->columns.count > 0;
    const td_labelled_event *event = made->columns.count > 0 ? &made->named : &file->event;
    const tensor_list *result = outputs->count > 0 ? outputs : &made->columns;
    if (results_check(result, event, error) != TD_OK)
        return request_explain(file, work->options->files[index], error);
    if (work->to_folder && has_both)
        TD_TRY(write_own_file(work, index, "-hits", &made->columns, event, error));
    if (work->to_folder && !work->label)
        TD_TRY(write_own_file(work, index, "", result, event, error));
    else
        write_to_shared_file(work, index, result, event);
    work->answered++;
    work->rows += results_rows(result);
    return TD_OK;
}

static td_code run_event(job *work, int index, const request *file, td_error *error)
{
    const char *path = work->options->files[index];
    tensor_list outputs;
    made_hits made = {0};
    const bool is_answered = backend_run(&work->runner, &file->tensors, &outputs, error) == TD_OK &&
                             made_hits_take(&made, &outputs, &file->cells, error) == TD_OK;
    const td_code code = is_answered ? write_results(work, index, file, &outputs, &made, error)
                                     : request_explain(file, path, error);
    made_hits_release(&made);
    return code;
}

static td_code run_labelled_events(job *work, int index, request *file, td_error *error)
{
    const result_path path = work->to_folder ? own_path(work->options, index, "") : (result_path){""};
    work->events += (int)request_labelled_events(file) - 1;
    if (work->to_folder) {
        TD_TRY(open_result(work->options, &work->shared, path.text, error));
        work->has_header = false;
    }
    const int answered_before = work->answered;
    const json_t *unused = NULL;
    json_object_foreach (file->tracks.labels, work->label, unused) {
        const td_code code = track_file_select(&file->tracks, work->label, &file->tensors, error);
        report(code == TD_OK ? run_event(work, index, file, error) : code, error);
    }
    if (!work->to_folder)
        return TD_OK;
    const td_code code = work->has_header ? output_commit(&work->shared, error) : TD_OK;
    output_discard(&work->shared);
    work->answered = code == TD_OK ? work->answered : answered_before;
    return code;
}

static td_code run_file(job *work, int index, request *file, td_error *error)
{
    const run_options *options = work->options;
    TD_TRY(request_read(file, options->files[index], &work->runner.inputs, &options->given, error));
    return request_labelled_events(file) > 0 ? run_labelled_events(work, index, file, error)
                                             : run_event(work, index, file, error);
}

static td_code prepare(job *work, td_error *error)
{
    const run_options *options = work->options;
    const char *path = options->output_path;
    struct stat old;
    work->to_folder = path && (has_suffix(path, "/") || (stat(path, &old) == 0 && S_ISDIR(old.st_mode)));
    TD_TRY(find_shared_names(work, error));
    if (!work->to_folder)
        TD_TRY(open_result(options, &work->shared, path, error));
    TD_TRY(backend_open(&work->runner, &options->backend, error));
    for (size_t i = 0; i < options->given.count; i++)
        if (!td_tensor_find(work->runner.inputs.items, work->runner.inputs.count,
                            options->given.items[i].name))
            return td_fail(error, TD_INVALID_ARGUMENT, "model '%s' has no input '%s'", options->backend.model,
                           options->given.items[i].name);
    return work->to_folder ? make_folder(path, error) : TD_OK;
}

static td_code run_files(job *work, td_error *error)
{
    const run_options *options = work->options;
    TD_TRY(prepare(work, error));
    const bool rows_on_terminal = !options->output_path && isatty(STDOUT_FILENO);
    for (int i = 0; i < options->file_count; i++) {
        if (!rows_on_terminal)
            show_progress(i, options->file_count);
        request file;
        report(run_file(work, i, &file, error), error);
        request_release(&file);
    }
    show_progress(options->file_count, options->file_count);
    if (work->answered == 0)
        return TD_OK;
    if (!work->to_folder)
        TD_TRY(output_commit(&work->shared, error));
    if (options->output_path || work->answered < work->events)
        fprintf(stderr, "%d of %d events answered: %" PRId64 " rows in %s\n", work->answered, work->events,
                work->rows, work->to_folder ? options->output_path : work->shared.name);
    return TD_OK;
}

int run_command(int argc, char **argv)
{
    static const char help[] =
        "Runs a model on events, and writes its outputs as CSV."
        "\vA FILE is one event: TrackML hits, ACTS space points or the cells of either as CSV, plain or "
        "gzipped; tracks, for a model that takes them; or a "
        ".safetensors file of the model's inputs. When several events go to one file, its last "
        "column names the event. A bad file is reported and passed over, and the exit status is then 1.";
    run_options options = {.backend.timeout_ms = DEFAULT_TIMEOUT_MS};
    argp_parse(&(struct argp){option_table, parse_option, "MODEL FILE...", help, remote_parsers}, argc, argv,
               0, NULL, &options);

    job work = {.options = &options, .events = options.file_count};
    td_error error;
    const int status = report(run_files(&work, &error), &error);
    output_discard(&work.shared);
    backend_close(&work.runner);
    free(work.shares_name);
    return work.answered < work.events ? EXIT_FAILURE : status;
}
