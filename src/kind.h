/* What an algorithm provides in order to be served. */
#ifndef TD_SRC_KIND_H
#define TD_SRC_KIND_H

#include "src/device/device.h"
#include "src/model.h"

struct td_kind {
    const char *name;

    /* Declares the tensors and sets `model->state`. `settings` is model.json less "format" and "kind". */
    td_code (*load)(td_model *model, json_t *settings, td_error *error);
    /* Optional. Also called after a failed load, if there is a state. */
    void (*unload)(void *state);

    /* Checks what the tensor specs cannot express, and sets `event->rows`. */
    td_code (*check)(const td_model *model, td_event *event);

    /* Optional. Copies what `run` needs to a device. `evict` is also called after a failure, if `*resident`
     * is set. */
    td_code (*place)(const td_model *model, td_device *device, void **resident, td_error *error);
    void (*evict)(const td_model *model, td_device *device, void *resident);

    /* Gives each checked event its outputs or its own error. A failure of the whole batch is left in
     * `lane->error`, and returned. */
    td_code (*run)(const td_model *model, const void *resident, td_lane *lane, td_event *const *events,
                   size_t count);

    /* Optional. Makes the inputs of the start-up event as the outputs of `sample`, which then owns them. */
    td_code (*sample)(const td_model *model, td_event *sample);
    /* Optional; the default is equal bytes. Whether answers from two sorts of device are close enough. */
    bool (*agree)(const td_model *model, const td_event *a, const td_event *b);

    bool linear_cost; /* its time is at most in proportion to its inputs, whatever they hold */
};

extern const td_kind td_echo_kind, td_seeds_kind, td_edge_scores_kind, td_gnn_tracks_kind, td_ftf_tracks_kind,
    td_pixel_hits_kind, td_pixel_tracks_kind, td_vertices_kind, td_topo_clusters_kind;

#endif
