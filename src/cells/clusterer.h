/* Makes hits from cells, which are the pixels and strips that fired. Cells that touch form a cluster. A
 * cluster gives a hit, or on stereo strips a pair of clusters does. docs/reference/cells.md describes it. */
#ifndef TD_SRC_CELLS_CLUSTERER_H
#define TD_SRC_CELLS_CLUSTERER_H

#include "src/cells/inputs.h"
#include "src/hits/columns.h"

/* The slots of the outputs. The hit columns come first, in the slots that they have as a hit model's
 * inputs. */
enum { TD_MADE_COLUMNS = TD_HIT_VAR_Z + 1 };
enum { TD_HIT_CLUSTERS = TD_MADE_COLUMNS, TD_CELL_CLUSTER, TD_CELL_OUTPUTS };

extern const td_tensor_spec td_cell_outputs[TD_CELL_OUTPUTS];

/* A loaded clusterer. It owns `table` and `modules`. */
typedef struct {
    td_module_table *table;
    td_cell_module *modules; /* the table's modules in the same order, as the kernels read them */
    int32_t size[2];         /* the most rows and columns of any module */
    bool has_stereo;         /* some module is one side of a stereo pair */
    bool errors_from_width;  /* a hit's errors come from its cluster's size */
    float strip_angle;       /* radians: how far a track usually is from the line to the beam spot */
    int max_cells;           /* an event with more is refused */
    /* By slot: the column is copied to the host even if no event wants it. */
    bool host_reads[TD_MADE_COLUMNS];
} td_clusterer;

/* Fills in a zeroed clusterer from a model's settings. Call td_clusterer_release afterwards, even on
 * failure. */
td_code td_clusterer_load(td_clusterer *clusterer, td_model *model, const td_detector *detector,
                          json_t *settings, td_error *error);
void td_clusterer_release(td_clusterer *clusterer);

/* Copies the modules to a device. Free `*placed` with the device's `discard`. */
td_code td_clusterer_place(const td_clusterer *clusterer, td_device *device, void **placed, td_error *error);

/* The hits that were made from a batch's cells, in the lane's scratch. An event that the clusterer refused
 * has none. */
typedef struct {
    td_hit_batch batch;
    const int32_t *module_id;     /* device: one for each hit */
    const td_cell_event *tallies; /* host: one for each event with its first hit, then one with the total */
    int32_t strays;               /* hits that may be outside their layers; if 0, the hits need no check */
} td_made_hits;

/* Clusters a batch, and waits for the lane. Each event gets td_cell_outputs, or its own error. `beams` has x,
 * y and z of each event's beam spot. Returns a failure of the whole batch. */
td_code td_clusterer_run(const td_clusterer *clusterer, const void *placed, td_lane *lane,
                         td_event *const *events, const float *beams, size_t count, td_made_hits *made);

/* Copies to the host the hit columns that td_clusterer_run left on the device because no event wanted them.
 * It skips events with an error, and waits for the lane. */
td_code td_clusterer_fetch_rest(td_lane *lane, td_event *const *events, const td_made_hits *made);

#endif
