/* What the seeding kernels share. Units: mm, GeV, radians. tau is cot(theta), or dz per mm travelled in x-y.
 * docs/reference/seeding.md explains each cut. */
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
    /* Work is counted in tests of an inner against an outer doublet. Roughly what other things cost: */
    TD_HIT_WORK = 4,
    TD_FIT_WORK = 128,
    TD_CONFIRMATION_WORK = 2,
    TD_VOTE_WORK = 64,
    TD_CHAIN_WORK = 1024,
};

typedef enum { TD_INWARD, TD_OUTWARD } td_direction;

typedef struct {
    float min_length, max_length;
    float max_disc_dz[2];   /* between two discs, by direction */
    float length_by_eta[3]; /* the limit is [0] + [1] eta^2 + [2] eta^4 */
    float max_barrel_dr[2]; /* by direction */
    float min_pt[2];        /* below and above forward_tau */
    float forward_tau;
    float d0_allowance, long_d0_allowance;
    float long_dr[2]; /* by direction: past this, a doublet is long */
    float max_disc_cluster_width;
    float cluster_pitch, cluster_min_tau, cluster_max_tau[3];
} td_doublet_cuts;

typedef struct {
    float min_pt, max_d0, max_dtau;
    float breaking_sigmas, margin_sigmas;
    float material[2];  /* radiation lengths of a barrel layer and of a disc */
    bool inclined_path; /* whether material grows with the angle of incidence */
    float phi_error;
} td_triplet_cuts;

typedef struct {
    float max_dq_over_pt, sigmas, layer_gap;
    int votes;
} td_confirmation_cuts;

typedef struct {
    int layers;     /* that are tried at each end of a seed; 0 for no chaining */
    int candidates; /* triplets of each middle hit that are chained */
    float max_triplet_quality, max_chi2, hole_penalty, stop_penalty, late_penalty;
    float usual_hits; /* in the seeder's layers, of the events that the limits on quality suit; or 0 */
} td_chain_cuts;

typedef enum { TD_RANK_BY_D0, TD_RANK_BY_LIKELIHOOD } td_seed_ranking;

/* Lower quality is better. Pairs are for unconfirmed seeds, then confirmed ones. */
typedef struct {
    td_seed_ranking ranking;
    float max_d0_penalty, pt_penalty, unconfirmed_penalty;
    float max_quality[2];
    float trusted, soft_pt;
    float max_excess[2]; /* over the best seed that shares a hit */
    float vertex_weight[2];
    float vertex_reach[2]; /* in mm: [0] + [1] |tau| */
} td_quality_cuts;

typedef struct {
    td_doublet_cuts doublet;
    td_triplet_cuts triplet;
    td_confirmation_cuts confirmation;
    td_chain_cuts chain;
    td_quality_cuts quality;
    int seeds_per_middle, candidates_per_middle; /* the second is what the search keeps */
    int phi_bins;
    uint64_t max_work, max_middle_work; /* of an event; of one middle hit, which is one warp's to do */
} td_seed_cuts;

typedef struct {
    bool is_barrel;
    bool is_prompt;    /* all the doublets of its middle hits count as long */
    bool compares_d0;  /* see ranges.h */
    float middle_r[2]; /* the radii at which its hits are middle hits; an empty range for none */
    /* 1 / radius of a 1 GeV track in the field that the search assumes: this layer's, without its sign, but
     * no less than TD_WEAK_FIELD. The search's q/pT is a curvature over this. */
    float bending;
    float weakness;     /* of the layer's own field: see td_field_weakness */
    float charge_scale; /* turns the search's q/pT into the true one; 0 in no field */
    float var_r, var_z;
    float depth;                /* a barrel layer's r, or a disc's z plus TD_DISC_DEPTH */
    float position, ends[2];    /* r and the range of z in a barrel; z and the range of r on a disc */
    float half_thickness, area; /* see src/detector/detector.h */
} td_seed_layer;

#define TD_DISC_DEPTH 1e5F /* no barrel layer is as deep as a disc */

/* A layer in which a middle layer's hits seek partners. */
typedef struct {
    int32_t layer;
    float along[2]; /* those hits' z in a barrel, or r on a disc: from the first, and below the second */
} td_seed_link;

typedef struct {
    float z0[2], tau[2];
    float phi_centre, phi_half_width;
} td_seed_region;

/* Hits by event, layer and phi bin, with x and y measured from the beam line. */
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
    int32_t innermost;            /* of its chain, or else `inner` */
    float q_over_pt, d0, quality;
    float
        triplet_quality; /* without the odds of chained hits, but with unconfirmed_penalty if those are few */
    uint16_t confirmed, kept; /* flags, as wide as leaves no padding */
} td_seed;

typedef struct {
    uint64_t work;
    int32_t first_seed;
} td_seed_tally;

typedef struct {
    int32_t next_chunk;
    int32_t minus_most_doublets; /* of any middle hit that did not fit its workspace, negated */
} td_search_progress;

typedef struct {
    td_seed_cuts cuts;

    /* The detector. */
    const td_seed_layer *layers;
    const int16_t *layer_index; /* [volume_id][layer_id]; negative for a layer that is passed over */
    /* Two lists for each layer and direction, which start at first_*[2 * layer + direction]. */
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
    int32_t doublet_capacity;              /* for each direction */
    int32_t enough_doublets, enough_pairs; /* a list that has this many is worked off */
    int32_t chunk_hits;                    /* that a searcher takes at a time, if it has that many elements */
    bool is_second_pass;                   /* over the middle hits that did not fit the first */
    td_search_progress *progress;
    td_seed_tally *tallies; /* event_count + 1 */
    float *is_pending;      /* by sorted hit: 1 if it is left to the second pass */
    td_seed *seeds;         /* those of a middle hit lie side by side */
    int32_t *seed_count;

    /* Selection across the event. */
    int32_t seed_items;            /* that share the seeds between them; a multiple of TD_MAX_ELEMENTS */
    int32_t *claims;               /* by sorted hit: the best quality of its seeds, as td_signed_sortable */
    int32_t *first_use, *next_use; /* lists of the seeds that use each sorted hit */
    int32_t *z0_votes;             /* [event][TD_Z0_BINS], and one more; NULL if they have no weight */
    int32_t *output_offsets;       /* by row in the batch, and one more */
    bool gives_batch_rows;
    int32_t *output_hits;
    float *output_q_over_pt, *output_d0, *output_quality, *output_triplet_quality;
    td_sighting *output_sightings; /* or NULL */
} td_seed_args;

/* The floats in a searcher's workspace: lists, windows, then seeds. A list is emptied once it has enough, and
 * has room for one more middle hit's share. */
enum {
    TD_DOUBLET_FIELDS = 4,
    TD_PROMISING_FIELDS = 2,
    TD_PAIR_FIELDS = 3,
    TD_TRIPLET_FIELDS = 9,
    TD_WINDOW_FIELDS = 6,
    TD_SEED_FIELDS = sizeof(td_seed) / sizeof(float),
};

#define TD_SEED_STRIDE(args, enough) ((args)->doublet_capacity + (enough) + 2 * TD_MAX_ELEMENTS)
#define TD_SEED_WORKSPACE(args)                                                                              \
    ((int64_t)TD_SEED_STRIDE(args, (args)->enough_doublets) *                                                \
         (2 * TD_DOUBLET_FIELDS + TD_PROMISING_FIELDS) +                                                     \
     (int64_t)TD_SEED_STRIDE(args, (args)->enough_pairs) * (TD_PAIR_FIELDS + TD_TRIPLET_FIELDS) +            \
     (int64_t)((args)->most_links * 2 * TD_WINDOW_FIELDS +                                                   \
               (args)->cuts.candidates_per_middle * TD_SEED_FIELDS) *                                        \
         TD_MAX_ELEMENTS)

#endif
