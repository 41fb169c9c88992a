/* The vertex finder, for the vertices kind and for every kind that finds tracks. docs/reference/vertices.md
 * describes it. */
#ifndef TD_SRC_VERTICES_FINDER_H
#define TD_SRC_VERTICES_FINDER_H

#include "kernels/vertices/args.h"
#include "src/core/model.h"
#include "src/device/device.h"

enum { TD_VERTEX_Z, TD_VERTEX_Z_ERROR, TD_VERTEX_SUM_PT2, TD_TRACK_VERTEX, TD_VERTEX_OUTPUTS };

extern const td_tensor_spec td_vertex_outputs[TD_VERTEX_OUTPUTS];

/* A batch's track columns, each with its events end to end. */
typedef struct {
    const float *params, *cov; /* device */
    const int32_t *offsets;    /* device, or NULL: each event's own track_offsets, so one more than tracks */
    const int32_t *event_offsets; /* host: each event's first track, then the number of tracks */
    size_t event_count;
} td_track_batch;

/* Reads the settings, of which NULL gives the defaults, and declares td_vertex_outputs after the model's
 * other outputs. */
td_code td_vertices_load(td_vertex_cuts *cuts, td_model *model, json_t *settings, td_error *error);

/* Appends td_vertex_outputs to each event that has no error. It waits for the lane once, at its end, which
 * also completes the caller's downloads. If no event wants any of them, it finds no vertices. */
td_code td_vertices_run(const td_vertex_cuts *cuts, td_lane *lane, const td_track_batch *tracks,
                        td_event *const *events);

#endif
