#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/cli.h"
#include "client/trackctl/formats/found.h"
#include "client/trackctl/formats/track_columns.h"
#include "client/trackctl/jobs.h"
#include "common/array.h"
#include "common/ids.h"
#include "src/analysis/scoring/segments.h"
#include "src/analysis/scoring/vertex_score.h"
#include "src/datasets/truth.h"

enum { CUT = 256 };

typedef struct {
    char **hits_paths;
    int file_count; /* 1, but for vertices */
    const char *result_path;
    result_kind kind;
    truth_options truth;
    bool has_cut;
    float cut;

    td_labelled_event event;
    result_file result;
    td_error result_failure;

    /* Over the events so far. */
    int64_t events;
    td_score score;
    double found, covered; /* targets; and the sum of their completeness */
    td_residuals misses;
    td_edge_counts edges;
    td_vertex_score vertices;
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
    static const char *const kinds[] = {[SEED_RESULT] = "seeds",
                                        [EDGE_RESULT] = "edges",
                                        [TRACK_RESULT] = "tracks",
                                        [VERTEX_RESULT] = "vertices"};
    char **arguments = state->argv + state->next;
    const int files = state->argc - state->next - 1;
    for (size_t kind = 0; kind < TD_COUNT(kinds); kind++) {
        if (files < 2 || (files > 2 && kind != VERTEX_RESULT) || strcmp(arguments[0], kinds[kind]) != 0)
            continue;
        work->kind = (result_kind)kind;
        work->hits_paths = arguments + 1;
        work->file_count = files - 1;
        work->result_path = arguments[files];
    }
    if (!work->hits_paths)
        td_usage_error(state, "give the word 'seeds', 'tracks' or 'edges', a hits file and a result file; or "
                              "'vertices', hits files and a result file");
    if (work->has_cut && work->kind != EDGE_RESULT)
        td_usage_error(state, "--cut is only for edges");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    evaluation *work = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &work->truth;
        return 0;
    case CUT:
        td_option_floats(state, "--cut", text, &work->cut, 1);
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

/* These two leave the object open. */
static void print_start(const evaluation *work)
{
    putchar('{');
    if (work->events > 1 || work->kind == VERTEX_RESULT)
        printf("\"events\": %" PRId64 ", ", work->events);
}

static void print_score(const evaluation *work)
{
    const td_score *score = &work->score;
    print_start(work);
    printf("\"count\": %" PRId64 ", \"targets\": %" PRId64
           ", \"efficiency\": %.17g, \"fake\": %.17g, \"duplicate\": %.17g",
           score->count, score->targets, score->efficiency, score->fake, score->duplicate);
}

static td_code add_seeds(evaluation *work, td_error *error)
{
    td_score score;
    TD_TRY(td_score_seeds(work->truth.detector, &work->event, work->result.hits, work->result.count, &score,
                          error));
    td_score_add(&work->score, &score);
    return TD_OK;
}

static td_code print_seeds(const evaluation *work, td_error *error)
{
    (void)error;
    print_score(work);
    puts("}");
    return TD_OK;
}

static void print_spread(const char *name, td_spread spread, bool is_first)
{
    if (spread.count > 0)
        printf("%s\n  \"%s\": {\"median\": %.4g, \"width\": %.4g}", is_first ? "" : ",", name, spread.median,
               spread.width);
}

/* Prints nothing if there are no such figures. d0 is known whenever any of them is. */
static void print_spreads(const char *name, const td_spread spreads[TD_PARAMETERS], td_spread relative_pt)
{
    if (spreads[TD_D0].count == 0)
        return;
    printf(",\n \"%s\": {", name);
    for (int i = 0; i < TD_PARAMETERS; i++)
        print_spread(parameter_names[i], spreads[i], i == 0);
    print_spread("relative_pt", relative_pt, false);
    putchar('}');
}

static td_code add_tracks(evaluation *work, td_error *error)
{
    const td_track_list *tracks = &work->result.tracks;
    td_track_match match;
    td_code code = td_match_tracks(&work->event, tracks, &match, error);
    if (code == TD_OK) {
        const double found = round(match.score.efficiency * (double)match.score.targets);
        td_score_add(&work->score, &match.score);
        work->found += found;
        work->covered += found * match.completeness;
        code = td_add_residuals(&work->event, tracks, &match, (double[]){0, INFINITY}, &work->misses, error);
    }
    td_track_match_free(&match);
    return code;
}

static td_code print_tracks(const evaluation *work, td_error *error)
{
    td_resolutions found;
    TD_TRY(td_find_resolutions(&work->misses, &found, error));
    print_score(work);
    printf(", \"completeness\": %.17g", work->covered / fmax(work->found, 1));
    print_spreads("resolutions", found.residuals, found.relative_pt);
    print_spreads("pulls", found.pulls, (td_spread){0});
    puts("}");
    return TD_OK;
}

/* Each pair of hits once, whichever way it points, with its best score. */
typedef struct {
    uint64_t *pairs;
    int32_t *places, *source, *target;
    float *scores;
    int64_t count;
} distinct_edges;

static td_code find_distinct_edges(const evaluation *work, distinct_edges *edges, td_error *error)
{
    const result_file *result = &work->result;
    const float *scores = result->table.columns[EDGE_SCORE].data;
    const int64_t most = result->count;
    *edges =
        (distinct_edges){td_new_array(most, sizeof(uint64_t)), .places = td_new_array(most, sizeof(int32_t)),
                         td_new_array(most, sizeof(int32_t)), td_new_array(most, sizeof(int32_t)),
                         td_new_array(most, sizeof(float))};
    if (!edges->pairs || !edges->places || !edges->source || !edges->target || !edges->scores)
        return td_fail_memory(error);
    for (int64_t i = 0; i < most; i++) {
        const int32_t a = result->hits[2 * i], b = result->hits[2 * i + 1];
        edges->pairs[i] = (uint64_t)TD_MIN(a, b) << 32 | (uint32_t)TD_MAX(a, b);
    }
    td_id_index index;
    TD_TRY(td_id_index_build(edges->pairs, most, &index, error));
    for (int64_t i = 0; i < most; i++) {
        const int32_t first = td_id_index_find(&index, edges->pairs[i]);
        const int32_t place = edges->places[i] = first == i ? (int32_t)edges->count++ : edges->places[first];
        const float score = scores ? scores[result->lines[i]] : INFINITY;
        edges->source[place] = result->hits[2 * i];
        edges->target[place] = result->hits[2 * i + 1];
        edges->scores[place] = first == i ? score : fmaxf(score, edges->scores[place]);
    }
    free(index.slots);
    return TD_OK;
}

static td_code add_edges(evaluation *work, td_error *error)
{
    distinct_edges edges;
    td_segments segments = {0};
    td_code code = find_distinct_edges(work, &edges, error);
    if (code == TD_OK)
        code = td_segments_find(&work->event, &segments, error);
    if (code == TD_OK)
        td_count_edges(&segments, edges.source, edges.target, edges.scores, edges.count, work->cut,
                       &work->edges);
    td_segments_free(&segments);
    free(edges.pairs);
    free(edges.places);
    free(edges.source);
    free(edges.target);
    free(edges.scores);
    return code;
}

static td_code print_edges(const evaluation *work, td_error *error)
{
    (void)error;
    const td_edge_figures figures = td_score_edges(&work->edges);
    print_start(work);
    printf("\"count\": %" PRId64 ", \"segments\": %" PRId64
           ", \"kept\": %.17g, \"efficiency\": %.17g, \"purity\": %.17g, \"masked_purity\": %.17g}\n",
           figures.edges, figures.segments, figures.kept, figures.efficiency, figures.purity,
           figures.masked_purity);
    return TD_OK;
}

static td_code add_vertices(evaluation *work, td_error *error)
{
    const result_file *result = &work->result;
    float *z = td_new_array(result->count, sizeof *z);
    if (!z)
        return td_fail_memory(error);
    int64_t count = 0;
    for (int64_t i = 0; i < result->count; i++) {
        z[count] = ((const float *)result->table.columns[0].data)[result->lines[i]];
        count += !isnan(z[count]);
    }
    const td_code code = td_score_vertices(&work->event, z, count, &work->vertices, error);
    free(z);
    return code;
}

static td_code print_vertices(const evaluation *work, td_error *error)
{
    (void)error;
    const td_vertex_score score = work->vertices;
    if (score.targets == 0 && score.fakes > 0)
        fputs("trackctl: warning: no target is within 1 mm of the beam line; see --beam-spot\n", stderr);
    print_start(work);
    printf("\"count\": %" PRId64 ", \"targets\": %" PRId64
           ", \"efficiency\": %.4g, \"merged\": %.4g, \"fake\": %.4g, \"hardest\": %.4g}\n",
           score.vertices, score.targets, td_share(score.found, score.targets),
           td_share(score.merged, score.vertices), td_share(score.fakes, score.vertices),
           td_share(score.right_hardest, score.events));
    return TD_OK;
}

static const struct {
    td_code (*add)(evaluation *work, td_error *error);
    td_code (*print)(const evaluation *work, td_error *error);
} scorers[] = {[SEED_RESULT] = {add_seeds, print_seeds},
               [EDGE_RESULT] = {add_edges, print_edges},
               [TRACK_RESULT] = {add_tracks, print_tracks},
               [VERTEX_RESULT] = {add_vertices, print_vertices}};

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
                              ? result_read(&work->result, work->result_path, work->kind, &input->failure)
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
    TD_TRY(result_select(&work->result, &input->file, work->file_count, &work->event, error));
    work->events++;
    return scorers[work->kind].add(work, error);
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
    return scorers[work->kind].print(work, error);
}

int eval_command(int argc, char **argv)
{
    static const char help[] =
        "Scores seeds, tracks, vertices or a graph's edges against the truth, and prints the figures as JSON."
        "\vThe files EVENT-truth.csv and EVENT-particles.csv must lie beside the hits file. Targets come "
        "from "
        "within 1 mm of the beam line, with pT > 1 GeV, |eta| < 4 and hits on three or more layers (for "
        "seeds, "
        "pixel layers). A seed belongs to the particle that owns all of its hits, and a track to the one "
        "that "
        "owns more than half. 'efficiency' is the share of targets with a seed or track; 'fake' the share of "
        "those that belong to no particle; and 'duplicate' the share beyond a particle's first. trackctl(1) "
        "has "
        "the other figures.";
    static const struct argp_child children[] = {{&truth_parser}, {0}};
    evaluation work = {.cut = 0.5F};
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
    free(work.misses.figures);
    return report(code, &error);
}
