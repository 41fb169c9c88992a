#include <math.h>
#include <string.h>

#include "client/trackctl/cli.h"
#include "client/trackctl/found.h"
#include "client/trackctl/pictures.h"
#include "client/trackctl/results.h"
#include "common/array.h"

enum { TITLE = 256, MIN_PT, TRUTH };

typedef struct {
    bool is_efficiency, is_clusters, marks_fakes;
    char **hits_paths;
    int event_count;
    const char *result_path, *output_path, *title;
    float min_pt; /* negative until given */
    truth_options truth;

    gnuplot plot;
    result_file result;
    td_labelled_event event;
    td_track_match match;
} plotting;

static const struct argp_option option_table[] = {
    {"output", 'o', "PICTURE", 0, "a file whose name ends in .svg or .png; required"},
    {"title", TITLE, "TEXT", 0,
     "the start of the heading (default: the event's name, or the number of events)"},
    {"min-pt", MIN_PT, "GEV", 0,
     "leave out softer tracks or clusters (default: 0), or softer particles from an efficiency (default: 1)"},
    {"truth", TRUTH, NULL, 0, "mark an event's fake tracks, from the truth files beside its hits"},
    {0},
};

static void take_arguments(struct argp_state *state, plotting *work)
{
    char **arguments = state->argv + state->next;
    const int files = state->argc - state->next - 1;
    work->is_efficiency = files >= 2 && strcmp(arguments[0], "efficiency") == 0;
    work->is_clusters = files >= 1 && strcmp(arguments[0], "clusters") == 0;
    if (!work->is_efficiency &&
        (files < 1 || files > 2 || (!work->is_clusters && strcmp(arguments[0], "event") != 0)))
        argp_error(state, "give the word 'event', a hits file and perhaps a file of tracks; or 'efficiency', "
                          "hits files and a file of tracks; or 'clusters' and a file of them");
    if (!work->output_path)
        argp_error(state, "give the picture's name with --output");
    if (work->is_clusters && (work->marks_fakes || work->truth.detector_path || work->truth.has_beam_spot))
        argp_error(state, "--truth, --detector and --beam-spot are not for clusters");
    work->hits_paths = arguments + 1;
    work->event_count = TD_MAX(files - 1, 1);
    work->result_path = files > 1 || work->is_clusters ? arguments[files] : NULL;
    if (work->min_pt < 0)
        work->min_pt = work->is_efficiency ? 1 : 0;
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
        option_floats(state, "--min-pt", text, &work->min_pt, 1);
        if (work->min_pt < 0)
            argp_error(state, "--min-pt must not be negative");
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

static td_code read_event(plotting *work, const char *hits_path, bool with_truth, td_error *error)
{
    td_labelled_event_free(&work->event);
    td_track_match_free(&work->match);
    TD_TRY((with_truth ? td_read_labelled_event : td_read_hits)(hits_path, &work->event, error));
    TD_TRY(truth_apply(&work->truth, hits_path, &work->event, error));
    if (!work->result_path)
        return TD_OK;
    TD_TRY(result_select(&work->result, hits_path, &work->event, error));
    return with_truth ? td_match_tracks(&work->event, &work->result.tracks, &work->match, error) : TD_OK;
}

static td_code plot_event(plotting *work, const char *title, td_error *error)
{
    TD_TRY(read_event(work, work->hits_paths[0], work->marks_fakes, error));
    if (work->min_pt > 0 && work->result.tracks.count > 0 && !work->result.tracks.params)
        return td_fail(error, TD_INVALID_ARGUMENT, "%s has no track parameters, which --min-pt needs",
                       work->result_path);
    draw_event(&work->plot, title, &work->event, &work->result.tracks, work->match.verdicts, work->min_pt);
    return TD_OK;
}

static td_code plot_efficiency(plotting *work, const char *title, td_error *error)
{
    TD_TRY(result_check_labels(&work->result, work->event_count, error));
    efficiency_counts counts = {work->min_pt};
    for (int i = 0; i < work->event_count; i++) {
        show_progress(i, work->event_count);
        TD_TRY(read_event(work, work->hits_paths[i], true, error));
        count_efficiency(&counts, &work->event, &work->match);
    }
    show_progress(work->event_count, work->event_count);
    if (counts.all.particles == 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "no particle above %g GeV comes from the beam line and crosses three layers; see "
                       "--min-pt and --beam-spot",
                       work->min_pt);
    draw_efficiency(&work->plot, title, &counts);
    return TD_OK;
}

static td_code plot_clusters(plotting *work, const char *title, td_error *error)
{
    const result_file *result = &work->result;
    if (work->hits_paths[0] == work->result_path && result->table.rows > 0 &&
        result->table.columns[result->event_column].data)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "%s holds several events; put one's name or file before it", work->result_path);
    TD_TRY(result_select(&work->result, work->hits_paths[0], NULL, error));
    cluster_point *clusters = td_new_array(result->count, sizeof *clusters);
    if (!clusters)
        return td_fail_memory(error);
    const float *et = result->table.columns[0].data, *eta = result->table.columns[1].data,
                *phi = result->table.columns[2].data;
    int64_t count = 0;
    for (const int32_t *line = result->lines; line < result->lines + result->count; line++)
        if (!isnan(et[*line] + eta[*line] + phi[*line]))
            clusters[count++] = (cluster_point){et[*line], eta[*line], phi[*line]};
    draw_clusters(&work->plot, title, clusters, count, work->min_pt);
    free(clusters);
    return TD_OK;
}

typedef struct {
    int width, height;
    result_kind result;
    td_code (*draw)(plotting *work, const char *title, td_error *error);
} picture;

static td_code plot(plotting *work, td_error *error)
{
    const picture chosen =
        work->is_clusters     ? (picture){CLUSTERS_WIDTH, CLUSTERS_HEIGHT, CLUSTER_RESULT, plot_clusters}
        : work->is_efficiency ? (picture){EFFICIENCY_WIDTH, EFFICIENCY_HEIGHT, TRACK_RESULT, plot_efficiency}
                              : (picture){EVENT_WIDTH, EVENT_HEIGHT, TRACK_RESULT, plot_event};
    TD_TRY(gnuplot_begin(&work->plot, work->output_path, chosen.width, chosen.height, error));
    if (work->result_path)
        TD_TRY(result_read(&work->result, work->result_path, chosen.result, error));
    event_label name = event_name(work->hits_paths[0]);
    if (work->event_count > 1)
        snprintf(name.text, sizeof name.text, "%d events", work->event_count);
    TD_TRY(chosen.draw(work, work->title ? work->title : name.text, error));
    return gnuplot_finish(&work->plot, error);
}

int plot_command(int argc, char **argv)
{
    static const char usage[] = "event EVENT-hits.csv [TRACKS.csv] -o PICTURE\n"
                                "efficiency EVENT-hits.csv... TRACKS.csv -o PICTURE\n"
                                "clusters [EVENT] CLUSTERS.csv -o PICTURE";
    static const char help[] = "Draws an event with its tracks in x-y and z-r, efficiency against eta and "
                               "pT, or a calorimeter's clusters in eta-phi."
                               "\vIt runs gnuplot. An efficiency needs the files EVENT-truth.csv and "
                               "EVENT-particles.csv beside each hits file.";
    static const struct argp_child children[] = {{&truth_parser}, {0}};
    plotting work = {.min_pt = -1};
    argp_parse(&(struct argp){option_table, parse_option, usage, help, children}, argc, argv, 0, NULL, &work);

    td_error error;
    const td_code code = plot(&work, &error);
    gnuplot_discard(&work.plot);
    result_release(&work.result);
    td_labelled_event_free(&work.event);
    td_track_match_free(&work.match);
    td_detector_free(work.truth.detector);
    return report(code, &error);
}
