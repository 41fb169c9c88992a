/* A run: up to TD_ELEMENTS middle hits of one layer of one event, which are searched together. Each step is
 * done for many of them before the next, so that a CPU need not wait for one step's last result to know what
 * to do in the next. */
#ifndef TD_KERNELS_SEEDS_RUN_H
#define TD_KERNELS_SEEDS_RUN_H

#include "kernels/seeds/windows.h"

/* Columns in a workspace. */
typedef struct {
    float *columns;
    int32_t stride;
    int32_t count; /* past the capacity, it goes on counting */
} td_list;

TD_INLINE float *td_column(const td_list *list, int field)
{
    return list->columns + (int64_t)field * list->stride;
}

/* Makes a column of indices safe for td_gather_quads to its last vector. */
TD_INLINE void td_pad_indices(const td_list *list, int field)
{
    td_store(td_column(list, field) + list->count, td_splat(0));
}

/* The columns of a list of doublets. Each middle hit's are padded to whole vectors. */
enum {
    TD_DOUBLET_HIT, /* the partner's sorted index, as bits */
    TD_DOUBLET_LOW, /* see ranges.h */
    TD_DOUBLET_HIGH,
    TD_DOUBLET_OWNER, /* for each vector: the element of its middle hit, as bits */
};

/* By middle hit. */
typedef struct {
    float r[TD_ELEMENTS], z[TD_ELEMENTS], cosine[TD_ELEMENTS], sine[TD_ELEMENTS], variance[TD_ELEMENTS];
    float tau[2][TD_ELEMENTS], max_length[TD_ELEMENTS]; /* as td_middles */
    float per_tau_span[TD_ELEMENTS];
    float cluster_tau[2][TD_ELEMENTS]; /* the range of |tau| that its cluster's length allows */
    int32_t starts[2][TD_ELEMENTS], counts[2][TD_ELEMENTS]; /* of its doublets, by direction */
    int32_t promising[TD_ELEMENTS];                         /* how many of its inner doublets are */
    int32_t seed_counts[TD_ELEMENTS];
    /* Of the whole run, and here to spare a GPU's registers. */
    int32_t window_counts[2]; /* by direction, as the next */
    td_window *windows[2];
    bool has_cluster_cut;
    bool is_sparse;       /* some middle hit's occupancy is below 1 */
    uint64_t middle_work; /* so far, of the middle hit whose pairs are being added */
    td_seed *seeds;       /* [element][candidates_per_middle], best first */
} td_run_columns;

typedef struct {
    int32_t event, first_hit;
    const td_seed_layer *layer;
    td_run_columns *columns;
    td_list doublets[2]; /* by direction */
} td_run;

#define TD_TAU_MARGIN 0.1F /* per_tau_span is of the range of tau with this on each side */

TD_INLINE td_list td_doublets_of(const td_run *run, td_direction direction, int element)
{
    const td_list all = run->doublets[direction];
    const td_list own = {all.columns + run->columns->starts[direction][element], all.stride,
                         run->columns->counts[direction][element]};
    return own;
}

TD_INLINE void td_limit_by_cluster(const td_seed_args *args, const td_run *run, int count)
{
    const td_doublet_cuts *cuts = &args->cuts.doublet;
    const td_hit_event *event = &args->batch.events[run->event];
    const td_vi rows = td_to_bits(td_load_first((const float *)args->hits.row + run->first_hit, count));
    const td_vi own_rows =
        td_to_bits(td_select(td_first_elements(count), td_from_bits(rows - event->first_hit), td_splat(0)));
    const td_vf width = td_gather(args->batch.cluster_width + event->first_width, own_rows);
    const td_vf length = width - cuts->cluster_pitch, zero = td_splat(0);
    const td_vf most = cuts->cluster_max_tau[0] + cuts->cluster_max_tau[1] / (width + cuts->cluster_pitch) +
                       cuts->cluster_max_tau[2] * length;
    td_store(run->columns->cluster_tau[0], cuts->cluster_min_tau * length);
    /* A width of zero is not given. */
    td_store(run->columns->cluster_tau[1], td_select(td_less(zero, width), most, td_splat(1e9F)));
}

/* Fills in a run that has its event, first hit and workspace. Returns the elements with windows both ways. */
TD_INLINE uint32_t td_begin_run(const td_seed_args *args, const td_middles *middles, int count, td_run *run)
{
    const int32_t first = run->first_hit, layer = args->hits.layer[first],
                  first_group = run->event * args->layer_count;
    td_run_columns *columns = run->columns;
    td_vf point[4];
    td_store(columns->variance, td_from_bits(td_element_index() + first));
    td_gather_quads(args->hits.points, columns->variance, point);
    td_store((float *)columns->seed_counts, td_splat(0));
    td_store(columns->r, middles->r);
    td_store(columns->z, middles->z);
    td_store(columns->cosine, point[TD_POINT_X] / middles->r);
    td_store(columns->sine, point[TD_POINT_Y] / middles->r);
    td_store(columns->variance, point[TD_POINT_VARIANCE]);
    td_store(columns->tau[0], middles->tau[0]);
    td_store(columns->tau[1], middles->tau[1]);
    td_store(columns->max_length, middles->max_length);
    td_store(columns->per_tau_span, 1.0F / (middles->tau[1] - middles->tau[0] + 2 * TD_TAU_MARGIN));

    run->layer = &args->layers[layer];
    const bool has_cluster_cut =
        args->batch.events[run->event].first_width != TD_NO_COLUMN && run->layer->is_barrel;
    const bool is_sparse =
        args->hits.occupancy && td_mask_bits(td_less(td_load(args->hits.occupancy + first), td_splat(1)));
    if (td_is_leader()) {
        columns->has_cluster_cut = has_cluster_cut;
        columns->is_sparse = is_sparse;
    }
    if (has_cluster_cut)
        td_limit_by_cluster(args, run, count);
    uint32_t elements = UINT32_MAX;
    TD_UNROLL
    for (int direction = TD_INWARD; direction <= TD_OUTWARD; direction++) {
        const td_window *windows = columns->windows[direction];
        const int found = td_find_windows(args, first_group, layer, middles, (td_direction)direction,
                                          columns->windows[direction]);
        if (td_is_leader())
            columns->window_counts[direction] = found;
        td_sync_elements();
        uint32_t with_window = 0;
        for (int i = 0; i < found; i++)
            with_window |= windows[i].elements;
        elements &= with_window;
    }
    return elements;
}

#endif
