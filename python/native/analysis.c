/* The calls that compare results with truth, and prepare them to be drawn. */
#include <math.h>
#include <string.h>

#include "common/array.h"
#include "python/native/labelled.h"
#include "src/analysis/drawing/track_drawing.h"
#include "src/analysis/scoring/efficiency.h"
#include "src/analysis/scoring/hit_sources.h"
#include "src/analysis/scoring/totals.h"
#include "src/core/settings.h"
#include "src/detector/file.h"

/* Python holds one of these by its address, from td_python_scorer_new to td_python_scorer_free. */
typedef struct {
    td_detector *detector;
    td_totals totals;
    td_efficiency_counts bins;
    bool counts_bins; /* in place of the totals */
    td_selection selection;
} scorer;

static const void *data_of(const td_python_call *call, const char *name)
{
    const td_tensor *input = td_tensor_find(call->inputs, call->input_count, name);
    return input ? input->data : NULL;
}

/* trackd.scoring has checked the types, sizes and rows of these inputs. */
static td_found view_found(const td_python_call *call, td_found_sort sort)
{
    const int64_t count = json_integer_value(json_object_get(call->arguments, "count"));
    const int32_t *rows = data_of(call, "rows");
    const float *beam = data_of(call, "beam_spot_used");
    return (td_found){sort,
                      count,
                      rows,
                      data_of(call, "values"),
                      {count,
                       data_of(call, "offsets"),
                       rows,
                       data_of(call, "params"),
                       data_of(call, "errors"),
                       {beam, beam ? beam + 1 : NULL}}};
}

static scorer *scorer_of(const td_python_call *call)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (scorer *)(uintptr_t)json_integer_value(json_object_get(call->arguments, "scorer"));
}

/* A range is a list of two numbers; or of one if it has no end, since JSON has no infinity. */
static td_code read_selection(json_t *given, td_selection *selection, td_error *error)
{
    *selection = td_selection_blank();
    const char *types = NULL;
    json_t *ends[4] = {NULL};
    double *const ranges[] = {selection->pt, selection->eta, selection->d0, selection->radius};
    const td_setting fields[] = {
        {"pt", TD_SETTING_ARRAY, &ends[0]},
        {"eta", TD_SETTING_ARRAY, &ends[1]},
        {"d0", TD_SETTING_ARRAY, &ends[2]},
        {"radius", TD_SETTING_ARRAY, &ends[3]},
        {"type", TD_SETTING_STRING, &types},
        {"min_layers", TD_SETTING_INT, &selection->min_layers, TD_TARGET_LAYERS, TD_MAX_LAYERS},
        {"primaries", TD_SETTING_BOOL, &selection->only_primaries},
        {"double_majority", TD_SETTING_BOOL, &selection->needs_most_hits},
    };
    TD_TRY(td_settings_read(given, fields, TD_COUNT(fields), error));
    for (size_t i = 0; i < TD_COUNT(ends); i++) {
        if (!ends[i])
            continue;
        ranges[i][1] = INFINITY;
        const td_setting range = {fields[i].key, TD_SETTING_DOUBLE,
                                  ranges[i],     0,
                                  TD_NO_LIMIT,   .count = json_array_size(ends[i]) == 1 ? 1 : 2};
        TD_TRY(td_setting_read(ends[i], &range, error));
    }
    if (types)
        TD_TRY(td_selection_add_types(selection, types, error));
    return td_selection_complete(selection, error);
}

td_code td_python_scorer_new(td_python_call *call, json_t *result, td_error *error)
{
    const char *name = NULL;
    int sort = 0, counts_bins = 0;
    double cut = 0;
    json_t *targets = NULL;
    TD_TRY(td_python_unpack(call, error, "{s:i, s?s, s?F, s?b, s?o}", "sort", &sort, "detector", &name, "cut",
                            &cut, "bins", &counts_bins, "targets", &targets));
    td_selection selection;
    TD_TRY(read_selection(targets, &selection, error));
    td_detector *detector = NULL;
    if (name)
        TD_TRY(td_detector_load(name, &detector, error));
    scorer *made = malloc(sizeof *made);
    if (!made) {
        td_detector_free(detector);
        return td_fail_memory(error);
    }
    *made = (scorer){
        detector, {(td_found_sort)sort, detector, (float)cut}, {&made->selection}, counts_bins, selection};
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): Python frees the scorer, by its address
    td_python_set(call, result, "scorer", json_integer((json_int_t)(uintptr_t)made));
    return TD_OK;
}

td_code td_python_scorer_free(td_python_call *call, json_t *result, td_error *error)
{
    (void)result, (void)error;
    scorer *own = scorer_of(call);
    td_totals_release(&own->totals);
    td_detector_free(own->detector);
    free(own);
    return TD_OK;
}

static td_code add_event(scorer *own, const td_labelled_event *event, const td_found *found, td_error *error)
{
    if (found->sort != TD_FOUND_VERTICES)
        TD_TRY(td_check_found(found, "the result", event, "the one given", error));
    if (!own->counts_bins)
        return td_totals_add(&own->totals, event, found, error);
    td_track_match match;
    const td_code code = td_match_tracks(event, &found->tracks, &match, error);
    if (code == TD_OK)
        td_count_efficiency(&own->bins, event, &match);
    td_track_match_free(&match);
    return code;
}

td_code td_python_scorer_add(td_python_call *call, json_t *result, td_error *error)
{
    (void)result;
    scorer *own = scorer_of(call);
    const td_found found = view_found(call, own->totals.sort);
    td_labelled_event event;
    td_code code = td_python_view_event(call, own->detector, &event, error);
    if (code == TD_OK)
        code = td_select_targets(&own->selection, &event, error);
    if (code == TD_OK)
        code = add_event(own, &event, &found, error);
    free(event.particles);
    return code;
}

/* Each row is a bin's middle, its two edges, its share, and the two ends of that share's interval. */
static void give_points(td_python_call *call, json_t *result, const char *name,
                        const td_efficiency_point *points, int count)
{
    double rows[TD_EFFICIENCY_BINS][6];
    for (int i = 0; i < count; i++)
        memcpy(rows[i],
               (double[]){points[i].middle, points[i].low, points[i].high, points[i].share, points[i].least,
                          points[i].most},
               sizeof rows[i]);
    td_python_give_copy(call, result, (td_tensor){name, TD_FP64, 2, {count, 6}, rows});
}

td_code td_python_scorer_figures(td_python_call *call, json_t *result, td_error *error)
{
    const scorer *own = scorer_of(call);
    if (own->counts_bins) {
        static const char *const axes[] = {"eta", "pt", "d0"};
        td_efficiency_point points[TD_EFFICIENCY_BINS];
        for (int axis = 0; axis < td_efficiency_axes(&own->bins); axis++)
            give_points(call, result, axes[axis], points, td_efficiency_points(&own->bins, axis, points));
        td_python_set(call, result, "words", json_string(td_describe_selection(&own->selection).text));
        td_python_set(call, result, "particles", json_integer(own->bins.all.particles));
        td_python_set(call, result, "found", json_integer(own->bins.all.found));
        return TD_OK;
    }
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return td_fail_memory(error);
    const td_code code = td_totals_write(&own->totals, stream, error);
    td_python_set(call, result, "text", fclose(stream) == 0 ? json_string(text) : NULL);
    free(text);
    return code;
}

typedef struct {
    td_point *points; /* NULL while they are only counted */
    int64_t count;
} path;

static void add_point(void *context, td_point point)
{
    path *line = context;
    if (line->points)
        line->points[line->count] = point;
    line->count++;
}

/* Gives the tracks of one style as a single line, which a point of NaNs breaks after each track. */
static void give_style(td_python_call *call, json_t *object, const td_labelled_event *event,
                       const td_track_list *tracks, const uint8_t *styles, int style)
{
    path line = {0};
    for (int pass = 0; pass < 2; pass++) {
        line = (path){pass ? td_new_array(line.count, sizeof(td_point)) : NULL};
        for (int64_t track = 0; track < tracks->count; track++) {
            if (styles[track] != style)
                continue;
            td_trace_track(event, tracks, track, add_point, &line);
            add_point(&line, (td_point){NAN, NAN, NAN});
        }
    }
    const td_track_look *look = &td_track_looks[style];
    json_t *described =
        json_pack("{s:i, s:s, s:f}", "style", style, "colour", look->colour, "width", look->width);
    td_python_give(call, td_python_set(call, object, look->title, described),
                   (td_tensor){"points", TD_FP64, 2, {line.count, 3}, line.points});
}

static td_code give_paths(td_python_call *call, json_t *result, const td_labelled_event *event,
                          const td_found *found, td_error *error)
{
    double min_pt = 0;
    TD_TRY(td_python_unpack(call, error, "{s:F}", "min_pt", &min_pt));
    TD_TRY(td_check_found(found, "the result", event, "the one given", error));
    const td_track_list *tracks = &found->tracks;
    td_track_match match = {0};
    uint8_t *styles = td_new_array(tracks->count, sizeof *styles);
    td_code code = styles ? TD_OK : td_fail_memory(error);
    if (code == TD_OK && event->particles)
        code = td_match_tracks(event, tracks, &match, error);
    for (int64_t track = 0; code == TD_OK && track < tracks->count; track++)
        styles[track] = (uint8_t)td_style_of_track(tracks, track, match.verdicts, min_pt);
    json_t *lines = td_python_set(call, result, "lines", json_object());
    for (int style = 0; code == TD_OK && style < TD_TRACK_STYLES; style++)
        give_style(call, lines, event, tracks, styles, style);
    td_python_give(call, result, (td_tensor){"styles", TD_UINT8, 1, {tracks->count}, styles});
    td_track_match_free(&match);
    return code;
}

td_code td_python_trace_tracks(td_python_call *call, json_t *result, td_error *error)
{
    const td_found found = view_found(call, TD_FOUND_TRACKS);
    td_labelled_event event;
    td_code code = td_python_view_event(call, NULL, &event, error);
    if (code == TD_OK)
        code = give_paths(call, result, &event, &found, error);
    free(event.particles);
    return code;
}

td_code td_python_hit_sources(td_python_call *call, json_t *result, td_error *error)
{
    const td_tensor *ids = NULL, *charge = NULL, *of_cells = NULL, *of_hits = NULL;
    TD_TRY(td_python_input(call, "hit_id", TD_INT64, -1, &ids, error));
    if (td_python_has(call, "charge"))
        TD_TRY(td_python_input(call, "charge", TD_FP32, td_tensor_elements(ids), &charge, error));
    TD_TRY(td_python_input(call, "cell_cluster", TD_INT32, td_tensor_elements(ids), &of_cells, error));
    TD_TRY(td_python_input(call, "hit_clusters", TD_INT32, -1, &of_hits, error));
    const td_cells cells = {.charge = charge ? (float *)charge->data : NULL,
                            .hit_id = (int64_t *)ids->data,
                            .count = td_tensor_elements(ids)};
    const int64_t count = td_tensor_elements(of_hits) / 2;
    int64_t *sources = td_new_array(count, sizeof *sources);
    const td_code code = sources ? td_find_hit_sources(&cells, of_cells, of_hits, sources, error) : TD_OK;
    td_python_give(call, result, (td_tensor){"hit_id", TD_INT64, 1, {count}, sources});
    return code;
}
