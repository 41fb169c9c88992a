/* The Kalman fit, for every kind that finds tracks: candidates in, track columns out.
 * docs/reference/fitting.md describes it. */
#ifndef TD_SRC_FIT_FITTER_H
#define TD_SRC_FIT_FITTER_H

#include "kernels/fit/args.h"
#include "src/detector/detector.h"
#include "src/device/device.h"
#include "src/vertices/finder.h"

enum { TD_TRACK_OFFSETS, TD_TRACK_HITS, TD_TRACK_PARAMS, TD_TRACK_COV, TD_TRACK_CHI2, TD_TRACK_OUTPUTS };

extern const td_tensor_spec td_track_outputs[TD_TRACK_OUTPUTS];

/* It owns nothing. */
typedef struct {
    const td_detector *detector;
    td_fit_cuts cuts;
    bool finds_vertices;
    bool feeds_trigger; /* which reads the offsets and parameters on the host */
    td_vertex_cuts vertex_cuts;
} td_fitter;

typedef struct td_placed_fitter td_placed_fitter;

/* Lists of hits to fit, grouped by event. A list may have any length, and need not make sense as a track. */
typedef struct {
    const int32_t *offsets;       /* device: an entry for each candidate, and one more, into `hits` */
    const int32_t *hits;          /* device: rows in the batch, from the inside out */
    int32_t hit_count;            /* the last offset, or more */
    const int32_t *event_offsets; /* host: each event's first candidate, then the number of candidates */
    const int32_t *holes;         /* device, or NULL: the layers that each crossed without a hit */
} td_candidates;

/* `section` is model.json's "fit", or NULL. The detector must outlast the fitter. */
td_code td_fitter_load(td_fitter *fitter, const td_detector *detector, json_t *section, td_error *error);
/* After that: `section` is model.json's "vertices". Unless it is NULL, the model gives vertices too. */
td_code td_fitter_add_vertices(td_fitter *fitter, td_model *model, json_t *section, td_error *error);

/* Evict it after a failure too. */
td_code td_fitter_place(const td_fitter *fitter, td_device *device, td_placed_fitter **placed,
                        td_error *error);
/* Accepts NULL. */
void td_fitter_evict(td_device *device, td_placed_fitter *placed);

/* For other kernels that follow tracks. Its arrays are on the device. */
const td_fit_geometry *td_fitter_geometry(const td_placed_fitter *placed);

/* Appends td_track_outputs, and any vertices, to each of the batch's events that has no error, and waits for
 * the lane. Tracks keep the order of their candidates. */
td_code td_fitter_run(const td_placed_fitter *placed, td_lane *lane, const td_hit_batch *batch,
                      const td_candidates *candidates, td_event *const *events);
/* Its last step, for tracks that another fit has left on the device. */
td_code td_fitter_deliver(const td_fitter *fitter, td_lane *lane, const td_fitted_tracks *columns,
                          td_event *const *events, size_t count);

#endif
