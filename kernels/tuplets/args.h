/* What the kernels of pixel tracks work on. docs/reference/pixel-tracks.md has the method. Hits are
 * the seeder's sorted ones. Lengths in mm, momenta in GeV. */
#ifndef TD_KERNELS_TUPLETS_ARGS_H
#define TD_KERNELS_TUPLETS_ARGS_H

#include "kernels/fit/args.h"
#include "kernels/seeds/args.h"
#include "kernels/tracks/contest_args.h"

enum {
    TD_MAX_TUPLET_LAYERS = 32,
    TD_MAX_INNER_LAYERS = 8, /* that one layer is paired with */
    TD_HITS_PER_LAYER = 4,   /* that a track can have, where modules overlap */
    TD_NO_LINK = -1,
    /* Work is counted in tests of one doublet against another. Roughly what other things cost, in time or in
     * memory: */
    TD_DOUBLET_WORK = 128,
    TD_STEP_WORK = 8,
    TD_LINK_WORK = 512,
    TD_TUPLET_WORK = 2048,
    TD_MOST_HIT_WORK = 1 << 26, /* in the search from one hit: a few seconds of a GPU's thread */
};

typedef enum { TD_RANK_TUPLETS_BY_LIKELIHOOD, TD_RANK_TUPLETS_BY_CHI2 } td_tuplet_ranking;

typedef struct {
    float sensor_thickness, cluster_tolerance[2]; /* below and above the length that a slope predicts */
    float fishbone_distance;
    float link_sigmas, link_d0, curvature_sigmas;
    int min_layers;
    float max_chi2_per_dof, min_pt, max_d0;
    float beam_width, hole_weight;
    td_tuplet_ranking ranking;
    td_contest_cuts contest;
} td_tuplet_cuts;

typedef struct {
    float max_dphi, max_sine;
    float inner_z[2], outer_z[2], outer_r[2];
} td_layer_pair;

typedef struct {
    int32_t surface;  /* in td_fit_geometry */
    float scattering; /* the variance of a 1 GeV track's angle, at normal incidence */
    float variance;   /* of a hit, in its worse direction */
    float area;       /* in eta and phi */
} td_tuplet_layer;

/* Columns of doublets. Those that share an outer hit are side by side. */
enum {
    TD_PAIRED_HIT = 0, /* the inner one, as bits */
    TD_PAIRED_TAU,
    TD_PAIRED_BEND,     /* half the curvature, if it comes from the beam line */
    TD_PAIRED_SKEW,     /* what each mm of d0 takes from the bend: 1 / (r r') */
    TD_PAIRED_VARIANCE, /* its share of the variance of a kink in phi */
    TD_PAIRED_FIELDS
};

/* Two connected doublets. Those that share an outer hit form a chain. */
typedef struct {
    int32_t inner, middle, next;
    int32_t is_shortcut, is_continued; /* it skips a hit that it could have; another leads on outwards */
    float curvature, variance;
} td_link;

/* The fields of a fit's result. */
enum { TD_TUPLET_WEIGHT = TD_FIT_TAU + 1, TD_TUPLET_FIELDS };

typedef struct {
    uint64_t work, max_work, tuplets;
    uint64_t doublets; /* at most; only if they are counted */
} td_tuplet_tally;

/* What has been asked of each pool, whether or not it had room. */
typedef struct {
    uint64_t doublets, links;
} td_pool_use;

typedef struct {
    td_tuplet_cuts cuts;
    td_seed_args seeding;
    td_fit_geometry geometry;
    const td_tuplet_layer *layers;
    const td_layer_pair *pairs; /* [inner layer][outer layer] */
    int32_t sectors;            /* in phi, of each layer of each event: the items of the searches */
    int32_t max_layers;         /* the longest path through the pairs */

    /* By hit. */
    td_quad *points; /* x, y, z, and its cluster's length in a barrel, or else -1 */
    td_quad *lists;  /* its first doublet and their number, as bits; and r */
    td_fit_hit *hits;
    float *crowding; /* hits in its layer for each unit of eta and phi */
    int32_t *first_link;
    int32_t *paths; /* [max_layers]: the links that a search has followed; registers cannot be indexed */
    int32_t *tuplet_offsets; /* and one more: counts, and then their scan */

    float *doublets; /* [TD_PAIRED_FIELDS][doublet_room + TD_MAX_ELEMENTS] */
    td_link *links;
    int32_t doublet_room, link_room, doublet_block;
    bool only_counts; /* the search for doublets then needs no pool, and does the same work */
    td_pool_use *used;
    td_tuplet_tally *tallies; /* by event */

    /* By n-tuplet. */
    int32_t *tuplet_hits; /* [max_layers], from the outside in */
    int32_t *lengths;
    float *results; /* [TD_TUPLET_FIELDS][n-tuplets] */
    td_contest_args contest;

    int32_t *merged; /* [max_layers * TD_HITS_PER_LAYER], from the inside out */
    td_fitted_tracks output;
} td_tuplet_args;

#endif
