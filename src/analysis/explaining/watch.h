/* Watches a finder's kernels at work, and notes how far one particle gets. It reads the arrays that the
 * kernels leave in a CPU's memory, between their launches. So the kernels do nothing extra for it. */
#ifndef TD_SRC_ANALYSIS_EXPLAINING_WATCH_H
#define TD_SRC_ANALYSIS_EXPLAINING_WATCH_H

#include "src/analysis/explaining/traced_particle.h"
#include "src/device/device.h"

/* A place in a finder's work. A particle passes it if one of these is its own. */
typedef enum {
    TD_AT_SEEDS,          /* the seeds that are kept */
    TD_AT_FOLLOWED,       /* the tracks that following grew, before their contest for hits */
    TD_AT_TUPLETS,        /* the n-tuplets of pixel_tracks */
    TD_AT_FITTED_TUPLETS, /* those that passed the cuts on their fit */
    TD_AT_GRAPH,          /* the pairs of edges that join three layers */
    TD_AT_CANDIDATES,     /* the lists of hits that go to the Kalman fit */
    TD_AT_END,            /* the seeds or tracks of the answer, which no watch sees */
    TD_CHECKPOINTS
} td_checkpoint;

typedef struct {
    td_device_ops ops; /* first, so that a lane leads back to its watch */
    const td_device_ops *cpu_ops;

    /* Set these before a run of one event. */
    const td_traced_particle *particle;
    bool is_alone;      /* the event is only the particle's hits, in the order of its `rows` */
    td_checkpoint last; /* the run is stopped here, with TD_CANCELLED */

    bool passed[TD_CHECKPOINTS];
    float path_score; /* if it passed TD_AT_GRAPH: the lower score of its best pair of edges */
} td_watch;

/* Puts a watch on a CPU. It must stay in place until the device is closed. */
void td_watch_device(td_watch *watch, td_device *cpu);

/* Whether a list of hits is the particle's, as `trackctl eval` has it: more than half are its own, and those
 * are on three layers. `rows_of` turns the hits into rows of the event that ran, or is NULL if they are. */
bool td_is_own_track(const td_watch *watch, const int32_t *hits, int count, const int32_t *rows_of);

#endif
