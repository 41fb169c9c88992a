#include <ctype.h>
#include <float.h>
#include <string.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/commands/selection_options.h"
#include "client/trackctl/formats/event_inputs.h"
#include "client/trackctl/formats/explanation.h"
#include "common/command_line.h"
#include "src/analysis/explaining/explain.h"
#include "src/analysis/scoring/true_beam.h"
#include "src/analysis/scoring/true_helix.h"
#include "src/datasets/truth.h"
#include "src/kinds/list.h"

enum { PARTICLE = 256, MODELS, BEAM_SPOT, EVENT, JSON };

typedef struct {
    const char *model_name, *models, *event_id;
    uint64_t particle_id; /* 0 to list the targets that are missed */
    bool has_beam_spot, as_json;
    float beam_spot[3];
    selection_options targets;

    td_model *model;
    td_event_file source;
    event_inputs file;
    json_t *report;
} explaining;

static const struct argp_option option_table[] = {
    {"particle", PARTICLE, "ID", 0,
     "the particle_id to explain (default: list the targets that are not found)"},
    {"json", JSON, NULL, 0, "print JSON, which also has the changed settings, for the model.json"},
    {"event", EVENT, "ID", 0, "the event, of a hits file that has several"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0, "position of the beam spot, in mm (default: as the model finds it)"},
    {"models", MODELS, "DIR", 0, "folder of models (default: the installed ones)"},
    {0},
};

static uint64_t read_particle_id(const struct argp_state *state, const char *text)
{
    char *end = NULL;
    errno = 0;
    const uint64_t id = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || id == 0)
        td_usage_error(state, "--particle must be a particle_id, which is a whole number above 0, not '%s'",
                       text);
    return id;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    explaining *work = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &work->targets;
        return 0;
    case PARTICLE:
        work->particle_id = read_particle_id(state, text);
        return 0;
    case MODELS:
        work->models = text;
        return 0;
    case BEAM_SPOT:
        td_option_floats(state, "--beam-spot", text, work->beam_spot, TD_COUNT(work->beam_spot));
        work->has_beam_spot = true;
        return 0;
    case EVENT:
        work->event_id = text;
        return 0;
    case JSON:
        work->as_json = true;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        if (state->argc - state->next != 2)
            td_usage_error(state, "give a model and one hits file");
        work->model_name = state->argv[state->next];
        work->source.path = state->argv[state->next + 1];
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static td_code read_event(explaining *work, td_error *error)
{
    td_event_file *source = &work->source;
    if (has_suffix(source->path, ".safetensors"))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: truth lies only beside CSV files of hits",
                       source->path);
    TD_TRY(choose_event(source, work->event_id, error));
    const model_needs needs = needs_of_model(work->model);
    const tensor_list given = {{{"beam_spot", TD_FP32, 1, {3}, work->beam_spot}}, work->has_beam_spot};
    TD_TRY(event_inputs_read(&work->file, source, &needs, &given, error));
    TD_TRY(check_event_is_chosen(source, work->event_id, error));
    td_labelled_event *event = &work->file.event;
    TD_TRY(td_read_current_truth(source, event, error));
    if (!event->particle_id)
        return td_fail(error, TD_NOT_FOUND,
                       "%s has no files EVENT-truth.csv and EVENT-particles.csv beside it", source->path);
    if (td_select_targets(&work->targets.selection, event, error) != TD_OK)
        return td_error_context(error, "%s", source->path);
    TD_TRY(td_settle_true_field(event, error));
    return td_settle_true_beam(work->model->detector, NULL, event, error);
}

static void show_stage(const char *name)
{
    char line[80];
    snprintf(line, sizeof line, "trying the cuts of: %s", name);
    show_line(line);
}

static td_code explain(explaining *work, td_error *error)
{
    TD_TRY(strchr(work->model_name, '/')
               ? td_model_load_folder(work->model_name, &work->model, error)
               : td_model_load(work->models, work->model_name, &work->model, error));
    TD_TRY(td_check_explainable(work->model, error));
    TD_TRY(read_event(work, error));
    const td_question question = {work->model, &work->file.event, work->file.tensors.items,
                                  work->file.tensors.count, show_stage};
    const td_code code = work->particle_id
                             ? td_explain_particle(&question, work->particle_id, &work->report, error)
                             : td_list_missed(&question, &work->report, error);
    show_line(NULL);
    if (code != TD_OK)
        return event_inputs_explain(&work->file, work->source.path, error);
    if (work->as_json) {
        json_dumpf(work->report, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(DBL_DIG));
        putchar('\n');
    } else if (work->particle_id) {
        print_explanation(work->report, work->model->kind == &td_seeds_kind ? "seed" : "track");
    } else {
        print_missed(work->report);
    }
    return TD_OK;
}

int explain_command(int argc, char **argv)
{
    static const char help[] =
        "Says why a model does not find a true particle: the stage, the cut, the particle's value, and the "
        "setting that would keep it."
        "\vMODEL is a name, or a folder's path with a slash. It runs in this process, on the CPU, and is not "
        "changed. "
        "The files EVENT-truth.csv and EVENT-particles.csv must lie beside the hits file.";
    static const struct argp_child children[] = {{&selection_parser, 0, "Which particles are targets:"}, {0}};
    explaining work = {.models = TD_DEFAULT_MODELS};
    td_command_line_parse(
        &(struct argp){option_table, parse_option, "MODEL EVENT-hits.csv [--particle ID]", help, children},
        argc, argv, 0, &work);

    td_error error;
    const td_code code = explain(&work, &error);
    json_decref(work.report);
    event_inputs_release(&work.file);
    td_event_file_close(&work.source);
    td_model_free(work.model);
    return report(code, &error);
}
