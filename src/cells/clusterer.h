/* Makes hits from fired cells, on any device. */
#ifndef TD_SRC_CELLS_CLUSTERER_H
#define TD_SRC_CELLS_CLUSTERER_H

#include "src/detector/modules.h"
#include "src/hits/columns.h"

/* The slots of the first inputs of a model that takes cells. */
enum {
    TD_CELL_VOLUME_ID,
    TD_CELL_LAYER_ID,
    TD_CELL_MODULE_ID,
    TD_CELL_ROW,
    TD_CELL_COLUMN,
    TD_CELL_CHARGE,
    TD_CELL_INPUTS
};
/* The outputs: the hit columns in their own slots, and then these. */
enum { TD_MADE_COLUMNS = TD_HIT_VAR_Z + 1 };
enum { TD_HIT_CLUSTERS = TD_MADE_COLUMNS, TD_CELL_CLUSTER, TD_CELL_OUTPUTS };

extern const td_tensor_spec td_cell_inputs[TD_CELL_INPUTS], td_cell_outputs[TD_CELL_OUTPUTS];

typedef struct {
    td_module_table *table;
    td_cell_module *modules; /* in the table's order */
    int32_t size[2];         /* the most rows and columns of any module */
    bool has_stereo, errors_from_width;
    float strip_angle;
    int max_cells;
    bool host_reads[TD_MADE_COLUMNS]; /* so they are fetched whether or not an event wants them */
} td_clusterer;

/* Fills in a zeroed clusterer. Call td_clusterer_release afterwards, even on failure. */
td_code td_clusterer_load(td_clusterer *clusterer, td_model *model, const td_detector *detector,
                          json_t *settings, td_error *error);
void td_clusterer_release(td_clusterer *clusterer);
/* The device's `discard` frees `*placed`. */
td_code td_clusterer_place(const td_clusterer *clusterer, td_device *device, void **placed, td_error *error);

static inline int64_t td_cell_count(const td_event *event)
{
    return event->bound[TD_CELL_ROW]->shape[0];
}

/* A batch's hits, in the lane's scratch. An event that failed in the clusterer has none. */
typedef struct {
    td_hit_batch batch;
    const int32_t *module_id;
    const td_cell_event *tallies; /* host: by event, and one more */
    int32_t strays;               /* hits that td_hits_check may refuse; it would pass all the others */
} td_made_hits;

/* Gives each event td_cell_outputs or its own error. `beams` has three numbers for each event. Returns the
 * batch's failure. */
td_code td_clusterer_run(const td_clusterer *clusterer, const void *placed, td_lane *lane,
                         td_event *const *events, const float *beams, size_t count, td_made_hits *made);
/* Fetches the hit columns that it left on the device, for the events that have no error. */
td_code td_clusterer_fetch_rest(td_lane *lane, td_event *const *events, const td_made_hits *made);

#endif
