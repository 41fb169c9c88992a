#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/base/model_needs.h"
#include "client/trackctl/base/names.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/base/tensor_list.h"
#include "client/trackctl/base/terminal.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/files/folder.h"
#include "client/trackctl/files/output.h"
#include "client/trackctl/formats/event_inputs.h"
#include "client/trackctl/formats/graph_file.h"
#include "common/command_line.h"
#include "src/datasets/truth.h"
#include "src/device/cpu.h"
#include "src/gnn/pipeline.h"
#include "src/kinds/list.h"

enum { MODELS = 256, CSV, CUT, BEAM_SPOT };

typedef struct {
    const char *model_name, *models, *folder;
    char **files;
    int file_count;
    bool as_csv, has_beam_spot;
    float cut, beam_spot[3];

    td_model *model;
    td_device *device;
    td_lane *lane;
    td_gnn_exporter exporter;
} graph_work;

static const struct argp_option option_table[] = {
    {"output", 'o', "DIR", 0, "write each event's graph, features and labels as DIR/EVENT.safetensors"},
    {"csv", CSV, NULL, 0, "write DIR/EVENT-edges.csv instead: source, target, score"},
    {"cut", CUT, "SCORE", 0, "for edge efficiency and purity (default: 0.5)"},
    {"beam-spot", BEAM_SPOT, "X,Y,Z", 0, "position of the beam spot, in mm (default: the detector's)"},
    {"models", MODELS, "DIR", 0, "folder of models (default: the installed ones)"},
    {0},
};

static void check_options(struct argp_state *state, const graph_work *work)
{
    if (work->file_count < 1)
        td_usage_error(state, "give a model and at least one file");
    if (work->folder ? !work->folder[0] : work->as_csv)
        td_usage_error(state, "--output must name a folder");
    for (int i = 0; work->folder && i < work->file_count; i++) {
        const event_label name = event_name(work->files[i]);
        for (int other = 0; other < i; other++)
            if (strstr(work->files[other], name.text) &&
                strcmp(name.text, event_name(work->files[other]).text) == 0)
                td_usage_error(state, "%s and %s would have one graph file; write them to separate folders",
                               work->files[other], work->files[i]);
    }
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    graph_work *work = state->input;
    switch (key) {
    case 'o':
        work->folder = text;
        return 0;
    case CSV:
        work->as_csv = true;
        return 0;
    case CUT:
        td_option_floats(state, "--cut", text, &work->cut, 1);
        return 0;
    case BEAM_SPOT:
        td_option_floats(state, "--beam-spot", text, work->beam_spot, TD_COUNT(work->beam_spot));
        work->has_beam_spot = true;
        return 0;
    case MODELS:
        work->models = text;
        return 0;
    case ARGP_KEY_ARGS:
        work->model_name = state->argv[state->next];
        work->files = &state->argv[state->next + 1];
        work->file_count = state->argc - state->next - 1;
        return 0;
    case ARGP_KEY_END:
        check_options(state, work);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const char *graph_ending(const graph_work *work)
{
    return work->as_csv ? "-edges.csv" : ".safetensors";
}

/* EVENT, or EVENT-ID in a file of several. */
static event_label graph_name(const td_event_file *source)
{
    event_label name = event_name(source->path);
    const size_t length = strlen(name.text);
    if (source->count > 1)
        snprintf(name.text + length, sizeof name.text - length, "-%s", source->label);
    for (char *slash = name.text; (slash = strchr(slash, '/'));)
        *slash = '_';
    return name;
}

static td_code write_graph(const graph_work *work, const td_event_file *source,
                           const td_labelled_event *event, const td_exported_graph *graph,
                           const td_segments *segments, td_error *error)
{
    char target[2 * PATH_MAX];
    snprintf(target, sizeof target, "%s/%s%s", work->folder, graph_name(source).text, graph_ending(work));
    output_file file = {0};
    td_code code = output_open(&file, target, error);
    if (code == TD_OK && work->as_csv)
        graph_write_csv(file.stream, event, graph);
    else if (code == TD_OK)
        code = graph_write_tensors(file.stream, graph->gnn, event, graph, segments, error);
    if (code == TD_OK)
        code = output_commit(&file, error);
    output_discard(&file);
    return code;
}

static void print_figures(const graph_work *work, const td_event_file *source, const td_labelled_event *event,
                          const td_exported_graph *graph, const td_segments *segments)
{
    printf("%-20s %9" PRId64 " %9d", escaped(graph_name(source).text).text, event->hits.count,
           graph->edge_count);
    if (segments) {
        td_edge_counts counts = {0};
        td_count_edges(segments, graph->edge_index, graph->edge_index + graph->edge_count, graph->scores,
                       graph->edge_count, work->cut, &counts);
        const td_edge_figures figures = td_score_edges(&counts);
        printf(" %9" PRId64 " %7.2f%%", figures.segments, 100 * figures.kept);
        if (graph->scores)
            printf(" %10.2f%% %7.2f%% %13.2f%%", 100 * figures.efficiency, 100 * figures.purity,
                   100 * figures.masked_purity);
        if (event->has_partial_truth)
            printf("  (partial truth)");
    }
    putchar('\n');
}

static td_code make_graph(graph_work *work, td_event_file *source, event_inputs *file, td_segments *segments,
                          td_error *error)
{
    const char *path = source->path;
    const model_needs needs = needs_of_model(work->model);
    const tensor_list given = {{{"beam_spot", TD_FP32, 1, {3}, work->beam_spot}}, 1};
    if (has_suffix(path, ".safetensors"))
        return td_fail(error, TD_INVALID_ARGUMENT, "%s: graphs are made from CSV files of hits", path);
    TD_TRY(event_inputs_read(file, source, &needs, &given, error));
    memcpy(file->event.beam_spot, work->beam_spot, sizeof work->beam_spot);
    TD_TRY(td_read_current_truth(source, &file->event, error));
    const bool has_truth = file->event.particle_id != NULL;
    if (has_truth)
        TD_TRY(td_segments_find(&file->event, segments, error));

    td_event event = {file->tensors.items, file->tensors.count};
    td_exported_graph graph;
    if (td_model_check(work->model, &event) != TD_OK ||
        td_gnn_export(&work->exporter, &event, &graph) != TD_OK) {
        *error = event.error;
        return event_inputs_explain(file, path, error);
    }
    print_figures(work, source, &file->event, &graph, has_truth ? segments : NULL);
    return work->folder ? write_graph(work, source, &file->event, &graph, has_truth ? segments : NULL, error)
                        : TD_OK;
}

static td_code visit_event(void *context, td_event_file *source, td_error *error)
{
    graph_work *work = context;
    event_inputs file = {0};
    td_segments segments = {0};
    const td_code code = make_graph(work, source, &file, &segments, error);
    td_segments_free(&segments);
    event_inputs_release(&file);
    work->device->ops->reset(work->lane);
    return code;
}

static td_code make_graphs(graph_work *work, td_error *error)
{
    TD_TRY(td_model_load(work->models, work->model_name, &work->model, error));
    if (work->model->cells)
        return td_fail(error, TD_INVALID_ARGUMENT, "model '%s' takes cells, but graphs are written from hits",
                       work->model->name);
    if (work->model->kind != &td_gnn_tracks_kind)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "model '%s' is of kind %s, but only gnn_tracks builds graphs", work->model->name,
                       work->model->kind_name);
    const td_gnn *gnn = work->model->state;
    if (!work->has_beam_spot) /* targets are judged about it too */
        memcpy(work->beam_spot, gnn->detector->beam_spot, sizeof work->beam_spot);
    TD_TRY(td_cpu_open(NULL, 0, &work->device, error));
    TD_TRY(td_lane_open(work->device, &work->lane, error));
    work->exporter = (td_gnn_exporter){work->model, work->lane};
    if (work->folder)
        TD_TRY(claim_result_folder(work->folder, graph_ending(work),
                                   hash_more(work->model->digest, work->beam_spot, sizeof work->beam_spot),
                                   work->files, work->file_count, error));
    printf("%-20s %9s %9s %9s %8s %11s %8s %14s\n", "event", "hits", "edges", "segments", "kept",
           "efficiency", "purity", "masked purity");
    for (int i = 0; i < work->file_count; i++)
        TD_TRY(td_visit_events(work->files[i], visit_event, work, error));
    return TD_OK;
}

int graph_command(int argc, char **argv)
{
    static const char help[] =
        "Builds the graphs of a gnn_tracks model, in this process, and compares them with any truth."
        "\vTruth is in the EVENT-particles file, and the EVENT-truth or EVENT-labels file, beside "
        "EVENT-hits.csv.";
    graph_work work = {.models = TD_DEFAULT_MODELS, .cut = 0.5F};
    td_command_line_parse(&(struct argp){option_table, parse_option, "MODEL FILE...", help}, argc, argv, 0,
                          &work);
    td_error error;
    const td_code code = make_graphs(&work, &error);
    td_gnn_exporter_release(&work.exporter);
    td_lane_close(work.lane);
    if (work.device)
        work.device->ops->close(work.device);
    td_model_free(work.model);
    return report(code, &error);
}
