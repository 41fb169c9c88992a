#include <inttypes.h>
#include <math.h>

#include "client/trackctl/plot/pictures.h"

/* In the order in which they are drawn. */
typedef enum { SOFT, MEDIUM, HARD, UNFITTED, FAKE, STYLES, LEFT_OUT } track_style;

static const struct {
    const char *title, *colour;
    double width;
} styles[STYLES] = {
    [SOFT] = {"pT < 1 GeV", "#A6CEE8", 0.5}, [MEDIUM] = {"1-2 GeV", "#2B8AC2", 0.5},
    [HARD] = {"pT > 2 GeV", "#E69F00", 0.7}, [UNFITTED] = {"tracks", "#2B8AC2", 0.5},
    [FAKE] = {"fake", "#C0002A", 1.2},
};

#define USED_HITS "rgb '#1A2A3A'"

typedef struct {
    FILE *script;
    const td_labelled_event *event;
    const td_track_list *tracks;
    const td_verdict *verdicts;
    double min_pt;
    double max_r, max_z; /* of the view */
    int64_t counts[STYLES];
} scene;

typedef struct {
    double x, y, z;
} point;

static point hit_point(const scene *view, int64_t row)
{
    const td_hit_columns *hits = &view->event->hits;
    return (point){hits->x[row], hits->y[row], hits->z[row]};
}

static const float *fit_of(const scene *view, int64_t track)
{
    return view->tracks->params ? view->tracks->params + track * TD_PARAMETERS : NULL;
}

static track_style style_of(const scene *view, int64_t track)
{
    const float *fit = fit_of(view, track);
    const double pt = fit ? sinf(fit[TD_THETA]) / fabsf(fit[TD_Q_OVER_P]) : INFINITY;
    int known = 0;
    for (int32_t at = view->tracks->offsets[track]; at < view->tracks->offsets[track + 1]; at++)
        known += view->tracks->rows[at] >= 0;
    if (pt < view->min_pt || known < 2)
        return LEFT_OUT;
    if (view->verdicts && view->verdicts[track] == TD_TRACK_FAKE)
        return FAKE;
    return !fit ? UNFITTED : pt < 1 ? SOFT : pt < 2 ? MEDIUM : HARD;
}

static void include_hit(scene *view, int64_t row)
{
    const double margin = 1.04;
    const point hit = hit_point(view, row);
    view->max_r = fmax(view->max_r, margin * hypot(hit.x, hit.y));
    view->max_z = fmax(view->max_z, margin * fabs(hit.z));
}

/* The view holds the tracks, or all of the hits if there is none. Returns the number of tracks. */
static int64_t frame_view(scene *view)
{
    const td_track_list *tracks = view->tracks;
    int64_t shown = 0;
    for (int64_t track = 0; track < tracks->count; track++) {
        const track_style style = style_of(view, track);
        if (style == LEFT_OUT)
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

static void write_point(const scene *view, point at)
{
    fprintf(view->script, "%.2f %.2f %.2f %.2f\n", at.x, at.y, at.z, hypot(at.x, at.y));
}

/* The points after `from` on an arc to `to`. */
static void write_arc(const scene *view, point from, point to, double curvature)
{
    const double dx = to.x - from.x, dy = to.y - from.y, radians_per_piece = 0.04;
    const double turn = fmax(fmin(curvature * hypot(dx, dy), 1), -1);
    const int pieces = 1 + (int)(fabs(turn) / radians_per_piece);
    for (int piece = 1; piece <= pieces; piece++) {
        const double part = (double)piece / pieces, right = turn * part * (1 - part) / 2;
        write_point(view, (point){from.x + part * dx + right * dy, from.y + part * dy - right * dx,
                                  from.z + part * (to.z - from.z)});
    }
}

/* A fitted track starts at its perigee, and bends towards each hit as the circle from there does. */
static void write_track(const scene *view, int64_t track)
{
    const float *fit = fit_of(view, track), *beam = view->event->beam_spot;
    const double cosine = fit ? cosf(fit[TD_PHI]) : 0, sine = fit ? sinf(fit[TD_PHI]) : 0;
    const point perigee =
        fit ? (point){beam[0] - fit[TD_D0] * sine, beam[1] + fit[TD_D0] * cosine, fit[TD_Z0]} : (point){0};
    if (fit)
        write_point(view, perigee);
    point last = perigee;
    for (int32_t at = view->tracks->offsets[track]; at < view->tracks->offsets[track + 1]; at++) {
        if (view->tracks->rows[at] < 0)
            continue;
        const point hit = hit_point(view, view->tracks->rows[at]);
        const double dx = hit.x - perigee.x, dy = hit.y - perigee.y;
        write_arc(view, last, hit, 2 * (dy * cosine - dx * sine) / fmax(dx * dx + dy * dy, 1));
        last = hit;
    }
    fputc('\n', view->script);
}

/* One dot for each cell of about a pixel, since an SVG file would otherwise run to tens of megabytes. */
static void write_hits(const scene *view, bool is_side_view)
{
    enum { ROWS = 320, COLUMNS = 2 * ROWS };
    uint8_t taken[ROWS + 1][COLUMNS / 8 + 1] = {0};
    fprintf(view->script, "$hits%d << END\n", is_side_view);
    for (int64_t row = 0; row < view->event->hits.count; row++) {
        const point hit = hit_point(view, row);
        const double r = hypot(hit.x, hit.y);
        if (r > view->max_r || fabs(hit.z) > view->max_z)
            continue;
        const int up = (int)(is_side_view ? r / view->max_r * ROWS : (hit.y / view->max_r + 1) * ROWS / 2);
        const int across = (int)(is_side_view ? (hit.z / view->max_z + 1) * COLUMNS / 2
                                              : (hit.x / view->max_r + 1) * ROWS / 2);
        if (!(taken[up][across / 8] >> across % 8 & 1))
            write_point(view, hit);
        taken[up][across / 8] |= 1 << across % 8;
    }
    fputs("END\n", view->script);
}

static void write_tracks(const scene *view)
{
    for (track_style style = 0; style < STYLES; style++) {
        fprintf(view->script, "$tracks%d << END\n", style);
        for (int64_t track = 0; track < view->tracks->count; track++)
            if (style_of(view, track) == style)
                write_track(view, track);
        fputs("END\n", view->script);
    }
    fputs("$used << END\n", view->script);
    const td_track_list *tracks = view->tracks;
    for (int64_t track = 0; track < tracks->count; track++) {
        if (style_of(view, track) == LEFT_OUT)
            continue;
        for (int32_t at = tracks->offsets[track]; at < tracks->offsets[track + 1]; at++)
            if (tracks->rows[at] >= 0)
                write_point(view, hit_point(view, tracks->rows[at]));
    }
    fputs("END\n", view->script);
}

static void draw_panel(const scene *view, bool is_side_view)
{
    const char *columns = is_side_view ? "3:4" : "1:2";
    write_hits(view, is_side_view);
    fprintf(view->script, "plot $hits%d using %s with dots linecolor " PLOT_GREY, is_side_view, columns);
    for (track_style style = 0; style < STYLES; style++)
        fprintf(view->script, ", $tracks%d using %s with lines linecolor rgb '%s' linewidth %g", style,
                columns, styles[style].colour, styles[style].width);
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
    for (track_style style = 0; style < STYLES; style++)
        if (view->counts[style] > 0)
            fprintf(view->script,
                    ", keyentry with lines linecolor rgb '%s' linewidth 3 title '%s (%" PRId64 ")'",
                    styles[style].colour, styles[style].title, view->counts[style]);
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
