#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/base/jobs.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/commands/truth_options.h"
#include "client/trackctl/formats/result_reader.h"
#include "common/array.h"
#include "common/command_line.h"
#include "src/analysis/scoring/totals.h"
#include "src/datasets/truth.h"

enum { CUT = 256 };

typedef struct {
    char **hits_paths;
    int file_count; /* more than 1 only for vertices */
    const char *result_path;
    result_type type;
    truth_options truth;
    bool has_cut;

    td_labelled_event event;
    result_file result;
    td_error result_failure;

    td_totals totals;
} evaluation;

/* The first job reads the result file, and each of the others a hits file, with its first event. */
typedef struct {
    td_event_file file;
    td_labelled_event event;
    td_error failure;
} reading;

static const struct argp_option option_table[] = {
    {"cut", CUT, "SCORE", 0, "for edges: the score that an edge must pass (default: 0.5)"},
    {0},
};

static void take_arguments(struct argp_state *state, evaluation *work)
{
    static const char *const types[] = {[SEED_RESULT] = "seeds",
                                        [EDGE_RESULT] = "edges",
                                        [TRACK_RESULT] = "tracks",
                                        [VERTEX_RESULT] = "vertices"};
    char **arguments = state->argv + state->next;
    const int files = state->argc - state->next - 1;
    for (size_t type = 0; type < TD_COUNT(types); type++) {
        if (files < 2 || (files > 2 && type != VERTEX_RESULT) || strcmp(arguments[0], types[type]) != 0)
            continue;
        work->type = (result_type)type;
        work->hits_paths = arguments + 1;
        work->file_count = files - 1;
        work->result_path = arguments[files];
    }
    if (!work->hits_paths)
        td_usage_error(state, "give the word 'seeds', 'tracks' or 'edges', a hits file and a result file; or "
                              "'vertices', hits files and a result file");
    if (work->has_cut && work->type != EDGE_RESULT)
        td_usage_error(state, "--cut is only for edges");
    if (work->type != TRACK_RESULT &&
        (work->truth.skips_unknown_hits || work->truth.targets.selection.needs_most_hits))
        td_usage_error(state, "--double-majority and --skip-unknown-hits are only for tracks");
    if (work->type == VERTEX_RESULT && work->truth.targets.last_option)
        td_usage_error(state, "--%s is not for vertices", work->truth.targets.last_option);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    evaluation *work = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &work->truth;
        return 0;
    case CUT:
        td_option_floats(state, "--cut", text, &work->totals.cut, 1);
        work->has_cut = true;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        take_arguments(state, work);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Scores the selected lines of the result file. */
static td_code add_selected(evaluation *work, td_error *error)
{
    const result_file *result = &work->result;
    const bool of_vertices = work->type == VERTEX_RESULT;
    const float *column = of_vertices                 ? result->table.columns[0].data
                          : work->type == EDGE_RESULT ? result->table.columns[EDGE_SCORE].data
                                                      : NULL;
    float *values = column ? td_new_array(result->count, sizeof *values) : NULL;
    if (column && !values)
        return td_fail_memory(error);
    int64_t count = column ? 0 : result->count;
    for (int64_t i = 0; column && i < result->count; i++) {
        values[count] = column[result->selected[i]];
        count += !of_vertices || !isnan(values[count]); /* a line that has no vertex holds other outputs */
    }
    work->totals.sort = (td_found_sort)work->type;
    work->totals.detector = work->truth.detector;
    const td_found found = {work->totals.sort, count, result->hits, values, result->tracks};
    const td_code code = td_totals_add(&work->totals, &work->event, &found, error);
    free(values);
    return code;
}

static size_t weigh_input(void *context, int64_t job)
{
    const evaluation *work = context;
    return weight_of_file(job == 0 ? work->result_path : work->hits_paths[job - 1]);
}

static void read_input(void *context, int64_t job, void *result)
{
    evaluation *work = context;
    reading *input = result;
    input->file.path = job == 0 ? NULL : work->hits_paths[job - 1];
    input->failure.code = job == 0
                              ? result_read(&work->result, work->result_path, work->type, &input->failure)
                              : td_read_current_labelled_event(&input->file, &input->event, &input->failure);
}

static td_code pass_on(const td_error *failure, td_error *error)
{
    *error = *failure;
    return error->code;
}

/* A fault in the first event is named before one in the result. */
static td_code add_event(evaluation *work, reading *input, td_error *error)
{
    td_labelled_event_free(&work->event);
    work->event = input->event;
    input->event = (td_labelled_event){0};
    TD_TRY(pass_on(&input->failure, error));
    TD_TRY(truth_apply(&work->truth, input->file.path, &work->event, error));
    TD_TRY(pass_on(&work->result_failure, error));
    work->result.skips_unknown_hits = work->truth.skips_unknown_hits;
    TD_TRY(result_select(&work->result, &input->file, work->file_count, &work->event, error));
    return add_selected(work, error);
}

static td_code add_file(void *context, int64_t job, void *result, td_error *error)
{
    evaluation *work = context;
    reading *input = result;
    if (job == 0) {
        work->result_failure = input->failure;
        return TD_OK;
    }
    for (;;) {
        TD_TRY(td_event_file_explain(&input->file, add_event(work, input, error), error));
        if (!td_event_file_next(&input->file))
            return TD_OK;
        input->failure.code = td_read_current_labelled_event(&input->file, &input->event, &input->failure);
    }
}

static void release_input(void *result)
{
    reading *input = result;
    td_labelled_event_free(&input->event);
    td_event_file_close(&input->file);
}

static td_code evaluate(evaluation *work, td_error *error)
{
    TD_TRY(jobs_run(&(job_list){1 + work->file_count, default_jobs(), sizeof(reading), work, weigh_input,
                                read_input, add_file, release_input, .hides_progress = true},
                    error));
    if (work->totals.vertices.targets == 0 && work->totals.vertices.fakes > 0)
        fputs("trackctl: warning: no target is within 1 mm of the beam line; see --beam-spot\n", stderr);
    return td_totals_write(&work->totals, stdout, error);
}

int eval_command(int argc, char **argv)
{
    static const char help[] =
        "Scores seeds, tracks, vertices or a graph's edges against the truth, and prints the figures as JSON."
        "\vThe files EVENT-truth.csv and EVENT-particles.csv must lie beside the hits file. For seeds, only "
        "a target's pixel layers count. A seed belongs to the particle that owns all of its hits, and a "
        "track to the one that owns more than half. 'efficiency' is the share of targets with a seed or "
        "track; 'fake' the share of those that belong to no particle; and 'duplicate' the share beyond a "
        "particle's first. trackctl(1) has the other figures.";
    static const struct argp_child children[] = {{&truth_parser}, {0}};
    evaluation work = {.totals.cut = 0.5F};
    td_command_line_parse(
        &(struct argp){option_table, parse_option,
                       "seeds|tracks|edges EVENT-hits.csv RESULT.csv\nvertices EVENT-hits.csv... RESULT.csv",
                       help, children},
        argc, argv, 0, &work);

    td_error error;
    const td_code code = evaluate(&work, &error);
    td_detector_free(work.truth.detector);
    td_labelled_event_free(&work.event);
    result_release(&work.result);
    td_totals_release(&work.totals);
    return report(code, &error);
}
