#include "src/analysis/scoring/totals.h"

#include <inttypes.h>
#include <math.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/analysis/scoring/selection.h"
#include "src/datasets/track_file.h"

/* The next two functions leave the JSON object open. */
static void print_start(const td_totals *totals, FILE *stream)
{
    fputc('{', stream);
    if (totals->events > 1 || totals->sort == TD_FOUND_VERTICES)
        fprintf(stream, "\"events\": %" PRId64 ", ", totals->events);
}

static void print_score(const td_totals *totals, FILE *stream)
{
    const td_score *score = &totals->score;
    print_start(totals, stream);
    fprintf(stream,
            "\"count\": %" PRId64 ", \"targets\": %" PRId64
            ", \"efficiency\": %.17g, \"fake\": %.17g, \"duplicate\": %.17g",
            score->count, score->targets, score->efficiency, score->fake, score->duplicate);
}

static td_code add_seeds(td_totals *totals, const td_labelled_event *event, const td_found *found,
                         td_error *error)
{
    td_score score;
    TD_TRY(td_score_seeds(totals->detector, event, found->hits, found->count, &score, error));
    td_score_add(&totals->score, &score);
    return TD_OK;
}

static td_code print_seeds(const td_totals *totals, FILE *stream, td_error *error)
{
    (void)error;
    print_score(totals, stream);
    fputs("}\n", stream);
    return TD_OK;
}

static void print_spread(FILE *stream, const char *name, td_spread spread, bool is_first)
{
    if (spread.count > 0)
        fprintf(stream, "%s\n  \"%s\": {\"median\": %.4g, \"width\": %.4g}", is_first ? "" : ",", name,
                spread.median, spread.width);
}

/* Prints nothing if there are no such figures. d0 is known whenever any of them is. */
static void print_spreads(FILE *stream, const char *name, const td_spread spreads[TD_PARAMETERS],
                          td_spread relative_pt)
{
    if (spreads[TD_D0].count == 0)
        return;
    fprintf(stream, ",\n \"%s\": {", name);
    for (int i = 0; i < TD_PARAMETERS; i++)
        print_spread(stream, td_parameter_names[i], spreads[i], i == 0);
    print_spread(stream, "relative_pt", relative_pt, false);
    fputc('}', stream);
}

static td_code add_tracks(td_totals *totals, const td_labelled_event *event, const td_found *found,
                          td_error *error)
{
    const td_track_list *tracks = &found->tracks;
    td_track_match match;
    td_code code = td_match_tracks(event, tracks, &match, error);
    if (code == TD_OK) {
        const double targets_found = round(match.score.efficiency * (double)match.score.targets);
        td_score_add(&totals->score, &match.score);
        totals->targets_found += targets_found;
        totals->covered += targets_found * match.completeness;
        code = td_add_residuals(event, tracks, &match, (double[]){0, INFINITY}, &totals->residuals, error);
    }
    totals->has_overview = td_selection_of(event)->needs_most_hits;
    if (code == TD_OK && totals->has_overview)
        code = td_overview_add(&totals->overview, event, &match, error);
    td_track_match_free(&match);
    return code;
}

static td_code print_tracks(const td_totals *totals, FILE *stream, td_error *error)
{
    td_resolutions found;
    TD_TRY(td_find_resolutions(&totals->residuals, &found, error));
    print_score(totals, stream);
    fprintf(stream, ", \"completeness\": %.17g", totals->covered / fmax(totals->targets_found, 1));
    if (totals->has_overview)
        td_overview_write(&totals->overview, stream);
    print_spreads(stream, "resolutions", found.residuals, found.relative_pt);
    print_spreads(stream, "pulls", found.pulls, (td_spread){0});
    fputs("}\n", stream);
    return TD_OK;
}

/* Each pair of hits once, whichever way it points, with its best score. */
typedef struct {
    uint64_t *pairs;
    int32_t *places, *source, *target;
    float *scores;
    int64_t count;
} distinct_edges;

static td_code find_distinct_edges(const td_found *found, distinct_edges *edges, td_error *error)
{
    const float *scores = found->values;
    const int64_t most = found->count;
    *edges =
        (distinct_edges){td_new_array(most, sizeof(uint64_t)), .places = td_new_array(most, sizeof(int32_t)),
                         td_new_array(most, sizeof(int32_t)), td_new_array(most, sizeof(int32_t)),
                         td_new_array(most, sizeof(float))};
    if (!edges->pairs || !edges->places || !edges->source || !edges->target || !edges->scores)
        return td_fail_memory(error);
    for (int64_t i = 0; i < most; i++) {
        const int32_t a = found->hits[2 * i], b = found->hits[2 * i + 1];
        edges->pairs[i] = (uint64_t)TD_MIN(a, b) << 32 | (uint32_t)TD_MAX(a, b);
    }
    td_id_index index;
    TD_TRY(td_id_index_build(edges->pairs, most, &index, error));
    for (int64_t i = 0; i < most; i++) {
        const int32_t first = td_id_index_find(&index, edges->pairs[i]);
        const int32_t place = edges->places[i] = first == i ? (int32_t)edges->count++ : edges->places[first];
        const float score = scores ? scores[i] : INFINITY;
        edges->source[place] = found->hits[2 * i];
        edges->target[place] = found->hits[2 * i + 1];
        edges->scores[place] = first == i ? score : fmaxf(score, edges->scores[place]);
    }
    free(index.slots);
    return TD_OK;
}

static td_code add_edges(td_totals *totals, const td_labelled_event *event, const td_found *found,
                         td_error *error)
{
    distinct_edges edges;
    td_segments segments = {0};
    td_code code = find_distinct_edges(found, &edges, error);
    if (code == TD_OK)
        code = td_segments_find(event, &segments, error);
    if (code == TD_OK)
        td_count_edges(&segments, edges.source, edges.target, edges.scores, edges.count, totals->cut,
                       &totals->edges);
    td_segments_free(&segments);
    free(edges.pairs);
    free(edges.places);
    free(edges.source);
    free(edges.target);
    free(edges.scores);
    return code;
}

static td_code print_edges(const td_totals *totals, FILE *stream, td_error *error)
{
    (void)error;
    const td_edge_figures figures = td_score_edges(&totals->edges);
    print_start(totals, stream);
    fprintf(stream,
            "\"count\": %" PRId64 ", \"segments\": %" PRId64
            ", \"kept\": %.17g, \"efficiency\": %.17g, \"purity\": %.17g, \"masked_purity\": %.17g}\n",
            figures.edges, figures.segments, figures.kept, figures.efficiency, figures.purity,
            figures.masked_purity);
    return TD_OK;
}

static td_code add_vertices(td_totals *totals, const td_labelled_event *event, const td_found *found,
                            td_error *error)
{
    return td_score_vertices(event, found->values, found->count, &totals->vertices, error);
}

static td_code print_vertices(const td_totals *totals, FILE *stream, td_error *error)
{
    (void)error;
    const td_vertex_score score = totals->vertices;
    print_start(totals, stream);
    fprintf(stream,
            "\"count\": %" PRId64 ", \"targets\": %" PRId64
            ", \"efficiency\": %.4g, \"merged\": %.4g, \"fake\": %.4g, \"hardest\": %.4g}\n",
            score.vertices, score.targets, td_share(score.found, score.targets),
            td_share(score.merged, score.vertices), td_share(score.fakes, score.vertices),
            td_share(score.right_hardest, score.events));
    return TD_OK;
}

static const struct {
    td_code (*add)(td_totals *totals, const td_labelled_event *event, const td_found *found, td_error *error);
    td_code (*print)(const td_totals *totals, FILE *stream, td_error *error);
} scorers[] = {[TD_FOUND_SEEDS] = {add_seeds, print_seeds},
               [TD_FOUND_EDGES] = {add_edges, print_edges},
               [TD_FOUND_TRACKS] = {add_tracks, print_tracks},
               [TD_FOUND_VERTICES] = {add_vertices, print_vertices}};

td_code td_totals_add(td_totals *totals, const td_labelled_event *event, const td_found *found,
                      td_error *error)
{
    totals->events++;
    return scorers[totals->sort].add(totals, event, found, error);
}

td_code td_totals_write(const td_totals *totals, FILE *stream, td_error *error)
{
    return scorers[totals->sort].print(totals, stream, error);
}

void td_totals_release(td_totals *totals)
{
    free(totals->residuals.figures);
}
