#include <inttypes.h>
#include <math.h>

#include "client/trackctl/plot/gnuplot.h"
#include "client/trackctl/plot/pictures.h"
#include "src/analysis/drawing/track_drawing.h"

#define USED_HITS "rgb '#1A2A3A'"

typedef struct {
    FILE *script;
    const td_labelled_event *event;
    const td_track_list *tracks;
    const td_verdict *verdicts;
    double min_pt;
    double max_r, max_z; /* of the view */
    int64_t counts[TD_TRACK_STYLES];
} scene;

static td_track_style style_of(const scene *view, int64_t track)
{
    return td_style_of_track(view->tracks, track, view->verdicts, view->min_pt);
}

static void include_hit(scene *view, int64_t row)
{
    const double margin = 1.04;
    const td_point hit = td_hit_point(&view->event->hits, row);
    view->max_r = fmax(view->max_r, margin * hypot(hit.x, hit.y));
    view->max_z = fmax(view->max_z, margin * fabs(hit.z));
}

/* The view holds the tracks, or all of the hits if there is none. Returns the number of tracks. */
static int64_t frame_view(scene *view)
{
    const td_track_list *tracks = view->tracks;
    int64_t shown = 0;
    for (int64_t track = 0; track < tracks->count; track++) {
        const td_track_style style = style_of(view, track);
        if (style == TD_LEFT_OUT)
            continue;
        view->counts[style]++;
        shown++;
        for (int32_t at = tracks->offsets[track]; at < tracks->offsets[track + 1]; at++)
            if (tracks->rows[at] >= 0)
                include_hit(view, tracks->rows[at]);
    }
    for (int64_t row = 0; shown == 0 && row < view->event->hits.count; row++)
        include_hit(view, row);
    return shown;
}

static void write_point(void *script, td_point at)
{
    fprintf(script, "%.2f %.2f %.2f %.2f\n", at.x, at.y, at.z, hypot(at.x, at.y));
}

static void write_track(const scene *view, int64_t track)
{
    td_trace_track(view->event, view->tracks, track, write_point, view->script);
    fputc('\n', view->script);
}

/* One dot for each cell of about a pixel, since an SVG file would otherwise run to tens of megabytes. */
static void write_hits(const scene *view, bool is_side_view)
{
    enum { ROWS = 320, COLUMNS = 2 * ROWS };
    uint8_t taken[ROWS + 1][COLUMNS / 8 + 1] = {0};
    fprintf(view->script, "$hits%d << END\n", is_side_view);
    for (int64_t row = 0; row < view->event->hits.count; row++) {
        const td_point hit = td_hit_point(&view->event->hits, row);
        const double r = hypot(hit.x, hit.y);
        if (r > view->max_r || fabs(hit.z) > view->max_z)
            continue;
        const int up = (int)(is_side_view ? r / view->max_r * ROWS : (hit.y / view->max_r + 1) * ROWS / 2);
        const int across = (int)(is_side_view ? (hit.z / view->max_z + 1) * COLUMNS / 2
                                              : (hit.x / view->max_r + 1) * ROWS / 2);
        if (!(taken[up][across / 8] >> across % 8 & 1))
            write_point(view->script, hit);
        taken[up][across / 8] |= 1 << across % 8;
    }
    fputs("END\n", view->script);
}

static void write_tracks(const scene *view)
{
    for (td_track_style style = 0; style < TD_TRACK_STYLES; style++) {
        fprintf(view->script, "$tracks%d << END\n", style);
        for (int64_t track = 0; track < view->tracks->count; track++)
            if (style_of(view, track) == style)
                write_track(view, track);
        fputs("END\n", view->script);
    }
    fputs("$used << END\n", view->script);
    const td_track_list *tracks = view->tracks;
    for (int64_t track = 0; track < tracks->count; track++) {
        if (style_of(view, track) == TD_LEFT_OUT)
            continue;
        for (int32_t at = tracks->offsets[track]; at < tracks->offsets[track + 1]; at++)
            if (tracks->rows[at] >= 0)
                write_point(view->script, td_hit_point(&view->event->hits, tracks->rows[at]));
    }
    fputs("END\n", view->script);
}

static void draw_panel(const scene *view, bool is_side_view)
{
    const char *columns = is_side_view ? "3:4" : "1:2";
    write_hits(view, is_side_view);
    fprintf(view->script, "plot $hits%d using %s with dots linecolor " PLOT_GREY, is_side_view, columns);
    for (td_track_style style = 0; style < TD_TRACK_STYLES; style++)
        fprintf(view->script, ", $tracks%d using %s with lines linecolor rgb '%s' linewidth %g", style,
                columns, td_track_looks[style].colour, td_track_looks[style].width);
    fprintf(view->script,
            ", $used using %s with points pointtype 7 pointsize 0.17 linewidth 0.1 linecolor " USED_HITS "\n",
            columns);
}

/* An empty plot of the whole width, so that the key has room for one row. */
static void draw_key(const scene *view, int64_t shown)
{
    fputs("set lmargin at screen 0; set rmargin at screen 1; unset border; unset tics; unset xlabel; unset "
          "ylabel\n"
          "set key at screen 0.5, 0.925 center top horizontal Left reverse samplen 1.5\n"
          "plot NaN notitle, keyentry with points pointtype 7 pointsize 0.7 linecolor " PLOT_GREY
          " title 'hits'",
          view->script);
    if (shown > 0)
        fputs(", keyentry with points pointtype 7 pointsize 0.7 linecolor " USED_HITS
              " title 'hits on tracks'",
              view->script);
    for (td_track_style style = 0; style < TD_TRACK_STYLES; style++)
        if (view->counts[style] > 0)
            fprintf(view->script,
                    ", keyentry with lines linecolor rgb '%s' linewidth 3 title '%s (%" PRId64 ")'",
                    td_track_looks[style].colour, td_track_looks[style].title, view->counts[style]);
    fputc('\n', view->script);
}

void draw_event(const gnuplot *plot, const char *title, const td_labelled_event *event,
                const td_track_list *tracks, const td_verdict *verdicts, double min_pt)
{
    scene view = {plot->script, event, tracks, verdicts, min_pt, .max_r = 1, .max_z = 1};
    const int64_t shown = frame_view(&view);
    write_tracks(&view);
    const double bottom = 0.12, top = 0.86, left = 0.06;
    const double right = left + (top - bottom) * EVENT_HEIGHT / EVENT_WIDTH; /* square */
    fprintf(view.script,
            "set multiplot; unset key; set bmargin at screen %g; set tmargin at screen %g\n"
            "set lmargin at screen %g; set rmargin at screen %g\n"
            "set xlabel 'x (mm)'; set ylabel 'y (mm)'; set xrange [-%g:%g]; set yrange [-%g:%g]\n",
            bottom, top, left, right, view.max_r, view.max_r, view.max_r, view.max_r);
    draw_panel(&view, false);
    fprintf(view.script,
            "set lmargin at screen %g; set rmargin at screen 0.98\n"
            "set xlabel 'z (mm)'; set ylabel 'r (mm)'; set xrange [-%g:%g]; set yrange [0:%g]\n",
            right + 0.075, view.max_z, view.max_z, view.max_r);
    draw_panel(&view, true);
    fputs("set label 1 ", view.script);
    gnuplot_quote(plot, title);
    fprintf(view.script, ".': %" PRId64 " hits, %" PRId64 " tracks' at screen 0.5, 0.96 center\n",
            event->hits.count, shown);
    draw_key(&view, shown);
    fputs("unset multiplot\n", view.script);
}
