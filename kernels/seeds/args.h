/* The cuts and arrays that the seeding kernels share. docs/reference/seeding.md explains each cut.
 *
 * A seed is three hits that may lie on one track: an inner, a middle and an outer one. The steps are:
 *
 * - binning.h sorts the hits by layer and phi.
 * - search.h takes each middle hit through windows.h, doublets.h, ranges.h, pairs.h, triplets.h and
 *   ranking.h, which leave its best few seeds.
 * - chains.h looks for further hits at both ends of each seed.
 * - selection.h drops the seeds that others in the event make redundant, and writes the rest.
 *
 * Units are mm, GeV and radians. tau is cot(theta), which is dz for each mm travelled in x-y. s is the
 * distance between two hits in x-y. Arrays "by direction" are indexed by td_direction. */
#ifndef TD_KERNELS_SEEDS_ARGS_H
#define TD_KERNELS_SEEDS_ARGS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/hit_index.h"
#include "kernels/hits.h"
#include "kernels/quad.h"
#include "kernels/sighting.h"

enum {
    TD_MAX_SEEDS_PER_MIDDLE = 16,
    /* Work is counted in tests of an inner against an outer doublet. These are the rough costs of other
     * steps. */
    TD_HIT_WORK = 4,          /* trying a hit in a window */
    TD_FIT_WORK = 128,        /* fitting a pair of doublets */
    TD_CONFIRMATION_WORK = 2, /* comparing two triplets */
    TD_VOTE_WORK = 64,        /* comparing two seeds that share a hit */
    TD_CHAIN_WORK = 1024,     /* chaining a seed, apart from the hits tried */
};

/* From a middle hit towards its partner. */
typedef enum { TD_INWARD, TD_OUTWARD } td_direction;

/* The settings in "doublets". */
typedef struct {
    float min_length, max_length; /* between the two hits, in space */
    float max_disc_dz[2];         /* between two discs, by direction */
    float length_by_eta[3];       /* a further limit on length: [0] + [1] eta^2 + [2] eta^4 */
    float max_barrel_dr[2];       /* the step in r to a barrel hit, by direction */
    float min_pt[2];              /* for |tau| below and above forward_tau */
    float forward_tau;
    float d0_allowance, long_d0_allowance; /* widen the cut on pT, for tracks that miss the beam line */
    float long_dr[2];                      /* by direction: a larger step in r gets long_d0_allowance */
    float max_disc_cluster_width;
    float cluster_pitch, cluster_min_tau, cluster_max_tau[3]; /* see td_limit_by_cluster */
} td_doublet_cuts;

/* The settings in "triplets". */
typedef struct {
    float min_pt, max_d0, max_dtau;
    float breaking_sigmas, margin_sigmas; /* the limit on the change in tau; the margin on pT and d0 */
    /* The last three are those of every td_seed_layer, unless the layers have the detector's errors. */
    float material[2]; /* of a barrel layer and of a disc */
    bool inclined_path;
    float phi_error;
} td_triplet_cuts;

/* The settings in "confirmation". */
typedef struct {
    float max_dq_over_pt, sigmas, layer_gap;
    int votes;
} td_confirmation_cuts;

/* The settings in "chaining". */
typedef struct {
    int layers;     /* to try at each end of a seed; 0 for no chaining */
    int candidates; /* triplets of each middle hit that are chained */
    float max_triplet_quality, max_chi2, hole_penalty, start_penalty, stop_penalty, late_penalty;
    float usual_hits; /* in an event that the limits on quality suit; 0 to ignore crowding */
} td_chain_cuts;

typedef enum { TD_RANK_BY_D0, TD_RANK_BY_LIKELIHOOD } td_seed_ranking;

/* The settings in "quality". A lower quality is better. max_quality, max_excess and vertex_weight are indexed
 * by whether a fourth hit confirms the seed. */
typedef struct {
    td_seed_ranking ranking;
    float max_d0_penalty, pt_penalty, unconfirmed_penalty;
    float max_quality[2];
    float trusted, soft_pt; /* see td_is_outdone */
    float max_excess[2];    /* over the best seed that shares a hit */
    float vertex_weight[2];
    float vertex_reach[2]; /* in mm: [0] + [1] |tau| */
} td_quality_cuts;

typedef struct {
    td_doublet_cuts doublet;
    td_triplet_cuts triplet;
    td_confirmation_cuts confirmation;
    td_chain_cuts chain;
    td_quality_cuts quality;
    int seeds_per_middle, candidates_per_middle; /* kept in the end, and by the search */
    int phi_bins;
    uint64_t max_work, max_middle_work; /* for an event, and for one middle hit */
} td_seed_cuts;

typedef struct {
    bool is_barrel;
    bool is_prompt;    /* all the doublets of its middle hits count as long */
    bool compares_d0;  /* its doublets are paired by the cut on d0, not on pT; see ranges.h */
    float middle_r[2]; /* the radii at which its hits are middle hits; an empty range for none */
    /* The curvature, in 1/mm, of a 1 GeV track in the field that the search assumes. That is this layer's
     * field without its sign, but no less than TD_WEAK_FIELD. The search's q/pT is a curvature over this. */
    float bending;
    float weakness;             /* of the layer's own field: see td_field_weakness */
    float charge_scale;         /* turns the search's q/pT into the true one; 0 in no field */
    float var_r, var_z;         /* mm^2, for hits whose request gives none */
    float phi_error;            /* mm: a hit's error across the track */
    float material;             /* the radiation lengths that scatter a track */
    float inclined_path;        /* 1 if those grow with the angle of incidence, or else 0 */
    float depth;                /* tells layers apart: a barrel's r, or a disc's z plus TD_DISC_DEPTH */
    float position, ends[2];    /* r and the range of z in a barrel; z and the range of r on a disc */
    float half_thickness, area; /* see src/detector/detector.h */
} td_seed_layer;

#define TD_DISC_DEPTH 1e5F /* mm; far beyond any barrel's radius */

/* A layer in which some of a middle layer's hits seek partners. */
typedef struct {
    int32_t layer;
    float along[2]; /* those hits have [0] <= along < [1], where along is z in a barrel and r on a disc */
} td_seed_link;

/* Where an event's tracks may start, and in which directions: its region of interest, or the whole
 * detector. */
typedef struct {
    float z0[2], tau[2];
    float phi_centre, phi_half_width;
} td_seed_region;

/* The hits in order of event, layer and phi bin. x, y, r and phi are measured from the beam line, and phi is
 * in bins. A "sorted hit" is an index in these arrays. */
typedef struct {
    float *x, *y, *z, *r, *phi;
    float *var_r, *var_z; /* only for chaining */
    float *occupancy;     /* only for the likelihood: see td_occupancy */
    td_quad *points;      /* x, y, z, and the larger of its two variances */
    td_quad *details;     /* r, var_r, var_z, and its layer's depth */
    int32_t *row;         /* in the batch */
    int32_t *layer;
} td_sorted_hits;

/* The extent of the hits of one layer of one event. */
typedef struct {
    float r[2], z[2];
} td_layer_box;

typedef struct {
    int32_t inner, middle, outer; /* sorted hits */
    int32_t innermost;            /* the innermost hit of its chain, or else `inner` */
    float q_over_pt, d0, quality;
    /* The quality for track following, which weighs chained hits itself: that of the three hits, plus as much
     * of unconfirmed_penalty as the chain did not earn. */
    float triplet_quality;
    uint16_t confirmed, kept; /* flags, 16 bits wide so that the struct has no padding */
} td_seed;

/* An event's work so far, and where its seeds start in the output. */
typedef struct {
    uint64_t work;
    int32_t first_seed;
} td_seed_tally;

typedef struct {
    int32_t next_chunk; /* of sorted hits, for a searcher to take */
    /* Minus the most doublets of any middle hit that overflowed its workspace, or 0. It is negated so that
     * td_atomic_min finds the largest. The host sizes a second pass by it. */
    int32_t minus_most_doublets;
    int32_t edge_count; /* that edges.h has written */
} td_search_progress;

typedef struct {
    td_seed_cuts cuts;

    /* The detector. */
    const td_seed_layer *layers;
    const int16_t *layer_index; /* [volume_id][layer_id]; negative for a layer that is passed over */
    /* `links` and `successors` each hold a list for every layer and direction. A list starts at first_link or
     * first_successor[2 * layer + direction]. */
    const td_seed_link *links;
    const int32_t *successors; /* the layers that a chain may meet next */
    const int32_t *first_link, *first_successor;
    int32_t most_links; /* in one list */
    int32_t layer_count, layer_id_limit;

    td_hit_batch batch;
    const td_seed_region *regions; /* by event */

    /* Binning. Hits that are passed over go in one more bin, after all the others. */
    float *phi;
    int32_t *bin, *bin_offsets;
    td_sorted_hits hits;
    td_layer_box *boxes;

    /* The search. */
    float *workspaces;
    int32_t doublet_capacity;              /* the most for one middle hit, in each direction */
    int32_t enough_doublets, enough_pairs; /* a list is processed and emptied once it has this many */
    int32_t chunk_hits;  /* the middle hits that a searcher takes at a time, up to TD_ELEMENTS */
    bool is_second_pass; /* over the middle hits that did not fit the first */
    td_search_progress *progress;
    td_seed_tally *tallies; /* event_count + 1 */
    float *is_pending;      /* by sorted hit: 1 if it is left to the second pass */
    td_seed *seeds;         /* those of a middle hit lie side by side */
    int32_t *seed_count;

    /* Selection across the event. */
    int32_t seed_items; /* the items that share out the seeds; a multiple of TD_MAX_ELEMENTS */
    int32_t *claims;    /* by sorted hit: the best quality of its seeds, as td_signed_sortable. NULL if no cut
                           compares seeds */
    int32_t *first_use, *next_use; /* linked lists of the seeds that use each sorted hit */
    int32_t *z0_votes;             /* [event][TD_Z0_BINS], and one more; NULL if they have no weight */
    int32_t *output_offsets; /* by row: the number of seeds with that middle hit, then where they start */
    bool gives_batch_rows;   /* or else rows are numbered within each event */
    int32_t *output_hits;
    float *output_q_over_pt, *output_d0, *output_quality, *output_triplet_quality;
    td_sighting *output_sightings;        /* or NULL */
    int32_t *edge_sources, *edge_targets; /* in place of those outputs: see edges.h */
} td_seed_args;

/* The columns of each list in a searcher's workspace. */
enum {
    TD_DOUBLET_FIELDS = 4,
    TD_PROMISING_FIELDS = 2,
    TD_PAIR_FIELDS = 3,
    TD_TRIPLET_FIELDS = 9,
    TD_WINDOW_FIELDS = 6,
    TD_SEED_FIELDS = sizeof(td_seed) / sizeof(float),
};

/* The length of a list's columns. A list is emptied once it has `enough`, so it needs room for that many and
 * one more middle hit's share. */
#define TD_SEED_STRIDE(args, enough) ((args)->doublet_capacity + (enough) + 2 * TD_MAX_ELEMENTS)
/* The floats in a searcher's workspace: its lists, then its windows, then its seeds. */
#define TD_SEED_WORKSPACE(args)                                                                              \
    ((int64_t)TD_SEED_STRIDE(args, (args)->enough_doublets) *                                                \
         (2 * TD_DOUBLET_FIELDS + TD_PROMISING_FIELDS) +                                                     \
     (int64_t)TD_SEED_STRIDE(args, (args)->enough_pairs) * (TD_PAIR_FIELDS + TD_TRIPLET_FIELDS) +            \
     (int64_t)((args)->most_links * 2 * TD_WINDOW_FIELDS +                                                   \
               (args)->cuts.candidates_per_middle * TD_SEED_FIELDS) *                                        \
         TD_MAX_ELEMENTS)

#endif
