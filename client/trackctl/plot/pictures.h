/* The pictures of `trackctl plot`, as commands for gnuplot. */
#ifndef TD_CLIENT_TRACKCTL_PLOT_PICTURES_H
#define TD_CLIENT_TRACKCTL_PLOT_PICTURES_H

#include "client/trackctl/plot/gnuplot.h"
#include "src/analysis/scoring/efficiency.h"

enum { EVENT_WIDTH = 1400, EVENT_HEIGHT = 560, EFFICIENCY_WIDTH = 1100, EFFICIENCY_HEIGHT = 460 };

/* `verdicts` may be NULL. Tracks whose fit says that they are below `min_pt` are left out. */
void draw_event(const gnuplot *plot, const char *title, const td_labelled_event *event,
                const td_track_list *tracks, const td_verdict *verdicts, double min_pt);

enum { CLUSTERS_WIDTH = 1100, CLUSTERS_HEIGHT = 780 };

typedef struct {
    float et, eta, phi;
} cluster_point;

/* Clusters whose |ET| is below `min_et` are left out. */
void draw_clusters(const gnuplot *plot, const char *title, const cluster_point *clusters, int64_t count,
                   double min_et);

/* There must be a particle in `counts`. */
void draw_efficiency(const gnuplot *plot, const char *title, const td_efficiency_counts *counts);

#endif
