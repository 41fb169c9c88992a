#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/trackctl/base/names.h"
#include "client/trackctl/base/progress.h"
#include "client/trackctl/commands/commands.h"
#include "client/trackctl/commands/truth_options.h"
#include "client/trackctl/formats/event_inputs.h"
#include "client/trackctl/formats/result_reader.h"
#include "client/trackctl/plot/gnuplot.h"
#include "client/trackctl/plot/pictures.h"
#include "common/array.h"
#include "common/command_line.h"
#include "src/analysis/statistics.h"
#include "src/datasets/truth.h"

enum { TITLE = 256, MIN_PT, TRUTH, EVENT, LAYER };

typedef struct {
    bool is_efficiency, is_clusters, is_points, marks_fakes, has_layer;
    int32_t layer;
    char **hits_paths;
    int file_count;
    const char *result_path, *output_path, *title;
    const char *event_id; /* to draw, of a file's several */
    float min_pt;         /* negative until given */
    truth_options truth;

    gnuplot plot;
    result_file result;
    td_labelled_event event;
    td_table points;
    td_track_match match;
    td_efficiency_counts counts;
    int event_count; /* that have been read */
} plotting;

static const struct argp_option option_table[] = {
    {"output", 'o', "PICTURE", 0, "a file whose name ends in .svg or .png; required"},
    {"title", TITLE, "TEXT", 0,
     "the start of the heading (default: the event's name, or the number of events)"},
    {"min-pt", MIN_PT, "GEV", 0,
     "leave out softer tracks or clusters (default: 0), or softer particles from an efficiency (default: 1)"},
    {"truth", TRUTH, NULL, 0, "mark an event's fake tracks, from the truth files beside its hits"},
    {"event", EVENT, "ID", 0, "the event to draw, of a file that has several"},
    {"layer", LAYER, "N", 0, "the layer of points to draw (default: that of the heaviest point)"},
    {0},
};

static void take_arguments(struct argp_state *state, plotting *work)
{
    char **arguments = state->argv + state->next;
    const int files = state->argc - state->next - 1;
    work->is_efficiency = files >= 2 && strcmp(arguments[0], "efficiency") == 0;
    work->is_clusters = files >= 1 && strcmp(arguments[0], "clusters") == 0;
    work->is_points = files >= 1 && strcmp(arguments[0], "points") == 0;
    const bool is_calorimeter = work->is_clusters || work->is_points;
    if (!work->is_efficiency &&
        (files < 1 || files > 2 || (!is_calorimeter && strcmp(arguments[0], "event") != 0)))
        td_usage_error(state,
                       "give the word 'event', a hits file and perhaps a file of tracks; or 'efficiency', "
                       "hits files and a file of tracks; or 'clusters' and a file of them; or 'points', a "
                       "file of them and perhaps one of their clusters");
    if (!work->output_path)
        td_usage_error(state, "give the picture's name with --output");
    if (is_calorimeter && (work->marks_fakes || work->truth.detector_path || work->truth.has_beam_spot ||
                           work->truth.skips_unknown_hits || work->truth.targets.selection.needs_most_hits))
        td_usage_error(state, "--truth, --detector, --beam-spot and the options for tracks are not for %s",
                       arguments[0]);
    if (work->is_points ? work->min_pt >= 0 : work->has_layer)
        td_usage_error(state, "--layer is only for 'plot points', and --min-pt is not");
    if (work->event_id && (work->is_clusters || work->is_efficiency))
        td_usage_error(state, "--event is only for 'plot event' and 'plot points'");
    selection_options *targets = &work->truth.targets;
    if (!work->is_efficiency && targets->last_option)
        td_usage_error(state, "--%s is only for 'plot efficiency'", targets->last_option);
    if (work->is_efficiency && work->min_pt >= 0) {
        if (!isnan(targets->selection.pt[0]))
            td_usage_error(state, "give --pt or --min-pt, and not both");
        targets->selection.pt[0] = td_significant(work->min_pt, FLT_DIG); /* as it was typed */
        targets->selection.pt[1] = INFINITY;
    }
    work->hits_paths = arguments + 1;
    work->file_count = TD_MAX(files - 1, 1);
    work->result_path = files > 1 || work->is_clusters ? arguments[files] : NULL;
    work->min_pt = fmaxf(work->min_pt, 0);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    plotting *work = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &work->truth;
        return 0;
    case 'o':
        work->output_path = text;
        return 0;
    case TITLE:
        work->title = text;
        return 0;
    case MIN_PT:
        td_option_floats(state, "--min-pt", text, &work->min_pt, 1);
        if (work->min_pt < 0)
            td_usage_error(state, "--min-pt must not be negative");
        return 0;
    case EVENT:
        work->event_id = text;
        return 0;
    case LAYER:
        work->layer = (int32_t)td_option_integer(state, "--layer", text, INT32_MIN, INT32_MAX);
        work->has_layer = true;
        return 0;
    case TRUTH:
        work->marks_fakes = true;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        take_arguments(state, work);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static td_code read_event(plotting *work, td_event_file *file, bool with_truth, td_error *error)
{
    td_labelled_event_free(&work->event);
    td_track_match_free(&work->match);
    TD_TRY(with_truth ? td_read_current_labelled_event(file, &work->event, error)
                      : td_read_current_hits(file, &work->event, NULL, error));
    TD_TRY(truth_apply(&work->truth, file->path, &work->event, error));
    work->event_count++;
    if (!work->result_path)
        return TD_OK;
    work->result.skips_unknown_hits = work->truth.skips_unknown_hits;
    TD_TRY(result_select(&work->result, file, work->file_count, &work->event, error));
    return with_truth ? td_match_tracks(&work->event, &work->result.tracks, &work->match, error) : TD_OK;
}

static td_code read_chosen_event(plotting *work, td_event_file *file, td_error *error)
{
    TD_TRY(choose_event(file, work->event_id, error));
    const td_code code = read_event(work, file, work->marks_fakes, error);
    TD_TRY(check_event_is_chosen(file, work->event_id, error));
    return code;
}

/* The start of the heading. */
static event_label title_of(const plotting *work)
{
    event_label title = event_name(work->hits_paths[0]);
    const size_t length = strlen(title.text);
    if (work->title)
        snprintf(title.text, sizeof title.text, "%s", work->title);
    else if (work->event_id)
        snprintf(title.text + length, sizeof title.text - length, "/%s", work->event_id);
    else if (work->event_count > 1)
        snprintf(title.text, sizeof title.text, "%d events", work->event_count);
    return title;
}

static td_code plot_event(plotting *work, td_error *error)
{
    td_event_file file = {work->hits_paths[0]};
    const td_code code = read_chosen_event(work, &file, error);
    td_event_file_close(&file);
    TD_TRY(code);
    if (work->min_pt > 0 && work->result.tracks.count > 0 && !work->result.tracks.params)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s has no track parameters, which --min-pt needs",
                       work->result_path);
    draw_event(&work->plot, title_of(work).text, &work->event, &work->result.tracks, work->match.verdicts,
               work->min_pt);
    return TD_OK;
}

static td_code count_event(void *context, td_event_file *file, td_error *error)
{
    plotting *work = context;
    TD_TRY(read_event(work, file, true, error));
    td_count_efficiency(&work->counts, &work->event, &work->match);
    return TD_OK;
}

static td_code plot_efficiency(plotting *work, td_error *error)
{
    work->counts = (td_efficiency_counts){&work->truth.targets.selection};
    for (int i = 0; i < work->file_count; i++) {
        show_progress(i, work->file_count);
        TD_TRY(td_visit_events(work->hits_paths[i], count_event, work, error));
    }
    show_progress(work->file_count, work->file_count);
    if (work->counts.all.particles == 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "there are no %s among the targets; see --pt, --radius and --beam-spot",
                       td_describe_selection(work->counts.selection).text);
    draw_efficiency(&work->plot, title_of(work).text, &work->counts);
    return TD_OK;
}

static td_code plot_clusters(plotting *work, td_error *error)
{
    const result_file *result = &work->result;
    if (work->hits_paths[0] == work->result_path && result->labels)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s holds several events; put one's name or file before it", work->result_path);
    TD_TRY(result_select(&work->result, &(td_event_file){work->hits_paths[0]}, 1, NULL, error));
    cluster_point *clusters = td_new_array(result->count, sizeof *clusters);
    if (!clusters)
        return td_fail_memory(error);
    const float *et = result->table.columns[0].data, *eta = result->table.columns[1].data,
                *phi = result->table.columns[2].data;
    int64_t count = 0;
    for (const int32_t *line = result->selected; line < result->selected + result->count; line++)
        if (!isnan(et[*line] + eta[*line] + phi[*line]))
            clusters[count++] = (cluster_point){et[*line], eta[*line], phi[*line]};
    draw_clusters(&work->plot, title_of(work).text, clusters, count, work->min_pt);
    free(clusters);
    return TD_OK;
}

static td_code read_points(void *context, td_event_file *file, td_error *error)
{
    plotting *work = context;
    td_table_release(&work->points);
    work->points = (td_table){{{"x", TD_FP32}, {"y", TD_FP32}, {"layer", TD_INT32}, {"weight", TD_FP32}}};
    return td_event_file_read(file, file->path, &work->points, error);
}

/* Leaves the clusters of the event's points at the start of the result's column. */
static td_code select_points(plotting *work, td_event_file *file, td_error *error)
{
    TD_TRY(choose_event_by(file, work->event_id, read_points, work, error));
    TD_TRY(read_points(work, file, error));
    TD_TRY(check_event_is_chosen(file, work->event_id, error));
    if (!work->result_path)
        return TD_OK;
    const result_file *result = &work->result;
    TD_TRY(result_select(&work->result, file, 1, NULL, error));
    if (result->count != work->points.rows)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s has %" PRId64 " points, but %s has clusters for %" PRId64, file->path,
                       work->points.rows, result->path, result->count);
    int32_t *cluster = result->table.columns[0].data;
    for (int64_t i = 0; i < result->count; i++)
        cluster[i] = cluster[result->selected[i]];
    return TD_OK;
}

static td_code plot_points(plotting *work, td_error *error)
{
    td_event_file file = {work->hits_paths[0]};
    const td_code code = select_points(work, &file, error);
    td_event_file_close(&file);
    TD_TRY(code);
    const td_column *columns = work->points.columns;
    const layered_points points = {work->points.rows, columns[0].data, columns[1].data, columns[2].data,
                                   work->result.table.columns[0].data};
    const float *weight = columns[3].data;
    int64_t heaviest = 0;
    for (int64_t row = 0; row < points.count; row++)
        heaviest = weight[row] > weight[heaviest] ? row : heaviest;
    draw_points(&work->plot, title_of(work).text, &points,
                work->has_layer || points.count == 0 ? work->layer : points.layer[heaviest]);
    return TD_OK;
}

typedef struct {
    int width, height;
    result_type result;
    td_code (*draw)(plotting *work, td_error *error);
} picture;

static td_code plot(plotting *work, td_error *error)
{
    const picture chosen =
        work->is_clusters     ? (picture){CLUSTERS_WIDTH, CLUSTERS_HEIGHT, CLUSTER_RESULT, plot_clusters}
        : work->is_points     ? (picture){POINTS_WIDTH, POINTS_HEIGHT, POINT_RESULT, plot_points}
        : work->is_efficiency ? (picture){EFFICIENCY_WIDTH, EFFICIENCY_HEIGHT, TRACK_RESULT, plot_efficiency}
                              : (picture){EVENT_WIDTH, EVENT_HEIGHT, TRACK_RESULT, plot_event};
    TD_TRY(gnuplot_begin(&work->plot, work->output_path, chosen.width, chosen.height, error));
    if (work->result_path)
        TD_TRY(result_read(&work->result, work->result_path, chosen.result, error));
    TD_TRY(chosen.draw(work, error));
    return gnuplot_finish(&work->plot, error);
}

int plot_command(int argc, char **argv)
{
    static const char usage[] = "event EVENT-hits.csv [TRACKS.csv] -o PICTURE\n"
                                "efficiency EVENT-hits.csv... TRACKS.csv -o PICTURE\n"
                                "clusters [EVENT] CLUSTERS.csv -o PICTURE\n"
                                "points EVENT-points.csv [CLUSTERS.csv] -o PICTURE";
    static const char help[] = "Draws an event with its tracks in x-y and z-r, efficiency against eta, "
                               "pT and d0, a calorimeter's clusters in eta-phi, or a layer of points in x-y."
                               "\vIt runs gnuplot. An efficiency needs the files EVENT-truth.csv and "
                               "EVENT-particles.csv beside each hits file.";
    static const struct argp_child children[] = {{&truth_parser}, {0}};
    plotting work = {.min_pt = -1};
    td_command_line_parse(&(struct argp){option_table, parse_option, usage, help, children}, argc, argv, 0,
                          &work);

    td_error error;
    const td_code code = plot(&work, &error);
    gnuplot_discard(&work.plot);
    result_release(&work.result);
    td_table_release(&work.points);
    td_labelled_event_free(&work.event);
    td_track_match_free(&work.match);
    td_detector_free(work.truth.detector);
    return report(code, &error);
}
