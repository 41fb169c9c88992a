/* The Kalman fit with which a track finder ends. It takes lists of hits, drops wrong hits and fake tracks,
 * and gives each event its track columns. docs/reference/fitting.md describes it. */
#ifndef TD_SRC_FIT_FITTER_H
#define TD_SRC_FIT_FITTER_H

#include "kernels/fit/args.h"
#include "src/detector/detector.h"
#include "src/detector/species.h"
#include "src/device/device.h"
#include "src/fit/details.h"
#include "src/vertices/finder.h"

/* The track columns, which are the first outputs of every kind that finds tracks. docs/models.md describes
 * them. */
enum { TD_TRACK_OFFSETS, TD_TRACK_HITS, TD_TRACK_PARAMS, TD_TRACK_COV, TD_TRACK_CHI2, TD_TRACK_OUTPUTS };

extern const td_tensor_spec td_track_outputs[TD_TRACK_OUTPUTS];

/* `track_source`, which says from which of a request's own candidates each track came. */
extern const td_tensor_spec td_source_output;

/* `track_pass`, which says which pass found each track, counting from 0. */
extern const td_tensor_spec td_pass_output;

/* Refuses an input `track_offsets` that is negative or falls. */
td_code td_check_track_offsets(const td_tensor *input, td_error *error);

/* Where a fitter's candidates come from. */
typedef enum {
    TD_FOUND_CANDIDATES,
    TD_FOLLOWED_CANDIDATES,  /* which have histories */
    TD_CANDIDATES_OF_PASSES, /* likewise, with the pass that found each */
    TD_GIVEN_CANDIDATES,     /* by the request, with their hits in any order */
} td_candidate_origin;

/* The fit's settings. It owns nothing, so it needs no release. */
typedef struct {
    const td_detector *detector;
    td_fit_cuts cuts;
    td_species particle;
    td_candidate_origin origin;
    int detail_count;    /* it gives this many of td_detail_outputs */
    bool finds_vertices; /* the tracks go on to the vertex finder */
    bool feeds_trigger;  /* offsets and parameters are always copied to the host, for a trigger to read */
    td_vertex_cuts vertex_cuts;
} td_fitter;

/* A fitter with its detector's tables on one device. */
typedef struct td_placed_fitter td_placed_fitter;

/* Candidates are the lists of hits to fit, grouped by event. A list may have any length, and need not make
 * sense as a track. */
typedef struct {
    const int32_t *offsets;       /* device: candidate i has hits[offsets[i]] up to hits[offsets[i + 1]] */
    const int32_t *hits;          /* device: rows in the batch, from the inside out */
    int32_t hit_count;            /* no less than the last offset */
    const int32_t *event_offsets; /* host: each event's first candidate, then the number of candidates */
    const td_track_history *histories; /* device; NULL unless they were followed */
} td_candidates;

/* Fills in a fitter from a model's "fit", or with the defaults if `section` is NULL. The detector must
 * outlast the fitter. */
td_code td_fitter_load(td_fitter *fitter, const td_detector *detector, json_t *section, td_error *error);

/* Adds the outputs that follow a model's track columns: any details and sources, and then vertices unless the
 * model's section `vertices` is NULL. */
td_code td_fitter_declare(td_fitter *fitter, td_model *model, td_candidate_origin origin, json_t *vertices,
                          td_error *error);

/* Copies a fitter's tables to a device. Call td_fitter_evict on `*placed` afterwards, even on failure. */
td_code td_fitter_place(const td_fitter *fitter, td_device *device, td_placed_fitter **placed,
                        td_error *error);

/* Frees a placed fitter and its device memory. Accepts NULL. */
void td_fitter_evict(td_device *device, td_placed_fitter *placed);

/* The placed detector, for other kernels that follow tracks through it. The struct is on the host and its
 * arrays are on the device. It lasts until td_fitter_evict. */
const td_fit_geometry *td_fitter_geometry(const td_placed_fitter *placed);

/* Fits a batch's candidates, and ends with td_fitter_deliver. The tracks that pass keep the order of their
 * candidates. Returns a failure of the whole batch. */
td_code td_fitter_run(const td_placed_fitter *placed, td_lane *lane, const td_hit_batch *batch,
                      const td_candidates *candidates, td_event *const *events);

/* Appends td_track_outputs, and any details and vertices, to each of `count` events that has no error. Where
 * an event's beam is sought, it also measures that. It waits for the lane. A finder with a fit of its own
 * calls this directly, with `columns` in device memory. */
td_code td_fitter_deliver(const td_fitter *fitter, td_lane *lane, const td_fitted_tracks *columns,
                          td_event *const *events, size_t count);

#endif
