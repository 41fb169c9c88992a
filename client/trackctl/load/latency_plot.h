/* Draws a load test's latency against its throughput. */
#ifndef TD_CLIENT_TRACKCTL_LOAD_LATENCY_PLOT_H
#define TD_CLIENT_TRACKCTL_LOAD_LATENCY_PLOT_H

#include <jansson.h>

#include "client/trackctl/plot/gnuplot.h"

/* Draws a point for each of `steps`, a list of tally_json's objects, and then calls gnuplot_finish. Fails if
 * no event succeeded. */
td_code plot_steps(gnuplot *plot, const json_t *steps, td_error *error);

#endif
