/* The pictures of `trackctl plot`. Each draw function adds one to the script of a plot that was begun with
 * the width and height, in pixels, that are given beside it. */
#ifndef TD_CLIENT_TRACKCTL_PLOT_PICTURES_H
#define TD_CLIENT_TRACKCTL_PLOT_PICTURES_H

#include "client/trackctl/plot/gnuplot.h"
#include "src/analysis/scoring/efficiency.h"

enum { EVENT_WIDTH = 1400, EVENT_HEIGHT = 560, EFFICIENCY_WIDTH = 1100, EFFICIENCY_HEIGHT = 460 };

/* Draws hits and tracks in x-y and z-r. `verdicts` says for each track whether it is fake, and may be NULL.
 * Tracks whose fitted pT is below `min_pt`, in GeV, are left out. */
void draw_event(const gnuplot *plot, const char *title, const td_labelled_event *event,
                const td_track_list *tracks, const td_verdict *verdicts, double min_pt);

enum { CLUSTERS_WIDTH = 1100, CLUSTERS_HEIGHT = 780 };

/* A calorimeter cluster: its transverse energy in GeV, and its direction. */
typedef struct {
    float et, eta, phi;
} cluster_point;

/* Draws clusters as circles in eta-phi. Those whose |ET| is below `min_et`, in GeV, are left out. */
void draw_clusters(const gnuplot *plot, const char *title, const cluster_point *clusters, int64_t count,
                   double min_et);

enum { POINTS_WIDTH = 900, POINTS_HEIGHT = 900 };

typedef struct {
    int64_t count;
    const float *x, *y;
    const int32_t *layer;
    const int32_t *cluster; /* negative for none; or NULL if they have not been clustered */
} layered_points;

/* Draws the points of one layer in x-y, coloured by cluster. */
void draw_points(const gnuplot *plot, const char *title, const layered_points *points, int32_t layer);

/* Draws efficiency against eta, pT and perhaps d0. `counts` must hold at least one particle. */
void draw_efficiency(const gnuplot *plot, const char *title, const td_efficiency_counts *counts);

#endif
