/* A bundle is up to TD_ELEMENTS middle hits of one layer of one event, which are searched together.
 *
 * Each step of the search is done for many of a bundle's hits before the next step starts. So a CPU has
 * independent work to overlap, and need not wait for one step's last result to begin the next. */
#ifndef TD_KERNELS_SEEDS_BUNDLE_H
#define TD_KERNELS_SEEDS_BUNDLE_H

#include "kernels/seeds/windows.h"

/* A table in a searcher's workspace, stored as columns that are `stride` floats apart. */
typedef struct {
    float *columns;
    int32_t stride;
    int32_t count; /* of rows; it goes on counting when the list is full */
} td_list;

TD_INLINE float *td_column(const td_list *list, int field)
{
    return list->columns + (int64_t)field * list->stride;
}

/* Writes zeros after a column of indices, so that gathering by its last vector stays in bounds. */
TD_INLINE void td_pad_indices(const td_list *list, int field)
{
    td_store(td_column(list, field) + list->count, td_splat(0));
}

/* The columns of a list of doublets. Each middle hit's doublets are padded to whole vectors. */
enum {
    TD_DOUBLET_HIT, /* the partner's sorted index, as bits */
    TD_DOUBLET_LOW, /* the low and high ends of its two ranges; see ranges.h */
    TD_DOUBLET_HIGH,
    TD_DOUBLET_OWNER, /* one entry for each vector: the element of its middle hit, as bits */
};

/* What is known of a bundle's middle hits, with an element for each. On a GPU it is in shared memory. */
typedef struct {
    /* Cosine and sine are of phi. */
    float r[TD_ELEMENTS], z[TD_ELEMENTS], cosine[TD_ELEMENTS], sine[TD_ELEMENTS], variance[TD_ELEMENTS];
    float tau[2][TD_ELEMENTS], max_length[TD_ELEMENTS]; /* as in td_middles */
    float per_tau_span[TD_ELEMENTS];   /* 1 over the width of `tau`, with TD_TAU_MARGIN added on each side */
    float cluster_tau[2][TD_ELEMENTS]; /* the range of |tau| that its cluster's length allows */
    int32_t starts[2][TD_ELEMENTS], counts[2][TD_ELEMENTS]; /* of its doublets, by direction */
    int32_t promising[TD_ELEMENTS]; /* how many of its inner doublets overlap an outer one */
    int32_t seed_counts[TD_ELEMENTS];
    /* The rest is for the whole bundle. It is kept here to spare a GPU's registers. */
    int32_t window_counts[2]; /* by direction */
    td_window *windows[2];    /* by direction */
    bool has_cluster_cut;
    bool is_sparse;       /* some middle hit's occupancy is below 1 */
    uint64_t middle_work; /* spent so far on the middle hit whose pairs are being added */
    td_seed *seeds;       /* [element][candidates_per_middle], best first */
} td_bundle_columns;

typedef struct {
    int32_t event, first_hit;
    const td_seed_layer *layer;
    td_bundle_columns *columns;
    td_list doublets[2]; /* by direction */
} td_bundle;

/* How far the scale of ranges.h extends beyond a middle hit's range of tau, at each end. Values off the scale
 * are clamped, so this changes no seed. */
#define TD_TAU_MARGIN 0.1F

/* The part of a bundle's doublets that belongs to one middle hit. */
TD_INLINE td_list td_doublets_of(const td_bundle *bundle, td_direction direction, int element)
{
    const td_list all = bundle->doublets[direction];
    const td_list own = {all.columns + bundle->columns->starts[direction][element], all.stride,
                         bundle->columns->counts[direction][element]};
    return own;
}

/* Finds the range of |tau| that each middle hit's cluster allows. A steeper track crosses more pixels of a
 * barrel module, so a doublet whose slope disagrees with the cluster's length is not that hit's track. The
 * default coefficients are ATLAS's. */
TD_INLINE void td_limit_by_cluster(const td_seed_args *args, const td_bundle *bundle, int count)
{
    const td_doublet_cuts *cuts = &args->cuts.doublet;
    const td_hit_event *event = &args->batch.events[bundle->event];
    const td_vi rows = td_to_bits(td_load_first((const float *)args->hits.row + bundle->first_hit, count));
    const td_vi own_rows =
        td_to_bits(td_select(td_first_elements(count), td_from_bits(rows - event->first_hit), td_splat(0)));
    const td_vf width = td_gather(args->batch.cluster_width + event->first_width, own_rows);
    const td_vf length = width - cuts->cluster_pitch, zero = td_splat(0);
    const td_vf most = cuts->cluster_max_tau[0] + cuts->cluster_max_tau[1] / (width + cuts->cluster_pitch) +
                       cuts->cluster_max_tau[2] * length;
    td_store(bundle->columns->cluster_tau[0], cuts->cluster_min_tau * length);
    const float no_limit = 1e9F; /* for a width of zero, which means that none was given */
    td_store(bundle->columns->cluster_tau[1], td_select(td_less(zero, width), most, td_splat(no_limit)));
}

/* Loads `count` middle hits into a bundle whose event, first hit and workspace are set, and finds their
 * windows. Returns a bit for each hit that has windows in both directions; the rest can make no triplet. */
TD_INLINE uint32_t td_begin_bundle(const td_seed_args *args, const td_middles *middles, int count,
                                   td_bundle *bundle)
{
    const int32_t first = bundle->first_hit, layer = args->hits.layer[first],
                  first_group = bundle->event * args->layer_count;
    td_bundle_columns *columns = bundle->columns;
    td_vf point[4];
    /* This column holds the indices for a moment. */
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

    bundle->layer = &args->layers[layer];
    const bool has_cluster_cut =
        args->batch.events[bundle->event].first_width != TD_NO_COLUMN && bundle->layer->is_barrel;
    const bool is_sparse =
        args->hits.occupancy && td_mask_bits(td_less(td_load(args->hits.occupancy + first), td_splat(1)));
    if (td_is_leader()) {
        columns->has_cluster_cut = has_cluster_cut;
        columns->is_sparse = is_sparse;
    }
    if (has_cluster_cut)
        td_limit_by_cluster(args, bundle, count);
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
