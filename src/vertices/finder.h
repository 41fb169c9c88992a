/* Finds primary vertices, by clustering tracks in z along the beam. It serves the kind `vertices`, and every
 * kind that finds tracks. docs/reference/vertices.md describes it. */
#ifndef TD_SRC_VERTICES_FINDER_H
#define TD_SRC_VERTICES_FINDER_H

#include "kernels/vertices/args.h"
#include "src/core/model.h"
#include "src/device/device.h"

enum { TD_VERTEX_Z, TD_VERTEX_Z_ERROR, TD_VERTEX_SUM_PT2, TD_TRACK_VERTEX, TD_VERTEX_OUTPUTS };

extern const td_tensor_spec td_vertex_outputs[TD_VERTEX_OUTPUTS];

/* A view of a batch's track columns, each with its events end to end. */
typedef struct {
    const float *params, *cov; /* device: rows of track_params and track_cov */
    /* On the device: each event's track_offsets, which has one more entry than the event has tracks. If it is
     * NULL, the cut on a track's hits is not applied. */
    const int32_t *offsets;
    const int32_t *event_offsets; /* host: each event's first track, then the number of tracks */
    size_t event_count;
} td_track_batch;

/* Reads the finder's settings, or gives the defaults if `settings` is NULL. It also declares
 * td_vertex_outputs after the model's other outputs. */
td_code td_vertices_load(td_vertex_cuts *cuts, td_model *model, json_t *settings, td_error *error);

/* Appends td_vertex_outputs to each event that has no error. If no event wants any of them, the search is
 * skipped. It waits for the lane once, at its end, which also completes downloads that the caller has queued.
 * Returns a failure of the whole batch. */
td_code td_vertices_run(const td_vertex_cuts *cuts, td_lane *lane, const td_track_batch *tracks,
                        td_event *const *events);

#endif
