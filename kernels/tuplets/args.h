/* The cuts and arrays of pixel_tracks, which finds tracks with a cellular automaton, after CMS's Patatrack.
 * docs/reference/pixel-tracks.md explains the method and the cuts. The steps are:
 *
 * - doublets.h pairs each hit with hits in the layers inside it.
 * - automaton.h links doublets that share a hit, and follows the links to make n-tuplets: lists of hits, one
 *   for each layer.
 * - fit.h fits and weighs the n-tuplets, and selection.h enters them in the contest for hits.
 * - fishbone.h deals with the extra hits where modules overlap.
 *
 * A hit here is one of the seeder's sorted hits (kernels/seeds/binning.h). Lengths are in mm, and momenta in
 * GeV. */
#ifndef TD_KERNELS_TUPLETS_ARGS_H
#define TD_KERNELS_TUPLETS_ARGS_H

#include "kernels/fit/args.h"
#include "kernels/seeds/args.h"
#include "kernels/tracks/contest_args.h"

enum {
    TD_MAX_TUPLET_LAYERS = 32,
    TD_MAX_INNER_LAYERS = 8, /* the most that one layer may be paired with */
    TD_HITS_PER_LAYER = 4,   /* the most that a track can have, where modules overlap */
    TD_NO_LINK = -1,
    /* Work is counted in tests of one doublet against another. These are the rough costs, in time or in
     * memory, of a doublet, a step along a list of links, a link, and an n-tuplet. */
    TD_DOUBLET_WORK = 128,
    TD_STEP_WORK = 8,
    TD_LINK_WORK = 512,
    TD_TUPLET_WORK = 2048,
    TD_MOST_HIT_WORK = 1 << 26, /* for the search from one hit: a few seconds of a GPU's thread */
};

typedef enum { TD_RANK_TUPLETS_BY_LIKELIHOOD, TD_RANK_TUPLETS_BY_CHI2 } td_tuplet_ranking;

typedef struct {
    float sensor_thickness, cluster_tolerance[2]; /* see td_suits_cluster */
    float fishbone_distance;
    float link_sigmas, link_d0, curvature_sigmas; /* the settings in "connections" */
    int min_layers;
    float max_chi2_per_dof, min_pt, max_d0;
    float beam_width, hole_weight;
    td_tuplet_ranking ranking;
    td_contest_cuts contest;
} td_tuplet_cuts;

/* The cuts on doublets between two layers. max_sine is the sine of max_dphi. */
typedef struct {
    float max_dphi, max_sine;
    float inner_z[2], outer_z[2], outer_r[2];
} td_layer_pair;

typedef struct {
    int32_t surface;  /* in td_fit_geometry */
    float scattering; /* the variance of a 1 GeV track's angle, in radians^2, at normal incidence */
    float variance;   /* of a hit, in mm^2, in its worse direction */
    float area;       /* its extent in eta times that in phi */
} td_tuplet_layer;

/* The columns of the pool of doublets. Doublets that share an outer hit lie side by side. */
enum {
    TD_PAIRED_HIT = 0, /* the inner hit, as bits */
    TD_PAIRED_TAU,
    TD_PAIRED_BEND,     /* half the curvature of the circle through both hits and the beam line */
    TD_PAIRED_SKEW,     /* how much each mm of d0 takes from the bend: 1 / (r r') */
    TD_PAIRED_VARIANCE, /* the doublet's share of the variance of a kink in phi */
    TD_PAIRED_FIELDS
};

/* Two doublets that share a middle hit and could be one track. The links that end at one outer hit form a
 * list. */
typedef struct {
    int32_t inner, middle, next;       /* two hits; and the next link in the list, or TD_NO_LINK */
    int32_t is_shortcut, is_continued; /* see td_mark_shortcuts and td_mark_continued */
    float curvature, variance; /* of the circle through its three hits, in 1/mm; and that value's variance */
} td_link;

/* An n-tuplet's result has the Kalman fit's fields up to TD_FIT_TAU, and then its weight. */
enum { TD_TUPLET_WEIGHT = TD_FIT_TAU + 1, TD_TUPLET_FIELDS };

/* One event's totals. */
typedef struct {
    uint64_t work, max_work, tuplets;
    uint64_t doublets; /* an upper bound, which is found only with `only_counts` */
} td_tuplet_tally;

/* What the search has asked of each pool, whether or not there was room. If not, the host enlarges the pool
 * and searches again. */
typedef struct {
    uint64_t doublets, links;
} td_pool_use;

typedef struct {
    td_tuplet_cuts cuts;
    td_seed_args seeding;
    td_fit_geometry geometry;
    const td_tuplet_layer *layers;
    const td_layer_pair *pairs; /* [inner layer][outer layer] */
    int32_t sectors;            /* of phi, in each layer of each event; each is an item of the searches */
    int32_t max_layers;         /* in the longest path through the pairs */

    /* By hit. */
    td_quad *points; /* x, y, z, and its cluster's length in a barrel, or else 0 */
    td_quad *lists;  /* its first doublet and its number of doublets, both as bits; then r */
    td_fit_hit *hits;
    float *crowding;     /* the hits in its layer for each unit of eta and phi */
    int32_t *first_link; /* of those that end at it, or TD_NO_LINK */
    int32_t *paths;      /* [max_layers]: its search's stack of links, since registers cannot be indexed */
    int32_t *tuplet_offsets; /* the n-tuplets that end at it, and then their scan; one more */

    float *doublets; /* [TD_PAIRED_FIELDS][doublet_room + TD_MAX_ELEMENTS] */
    td_link *links;
    int32_t doublet_room, link_room, doublet_block; /* the pools' sizes; see td_make_room for the last */
    bool only_counts; /* the search for doublets stores none, but counts the same work */
    td_pool_use *used;
    td_tuplet_tally *tallies; /* by event */

    /* By n-tuplet. */
    int32_t *tuplet_hits; /* [max_layers], from the outside in */
    int32_t *lengths;
    float *results; /* [TD_TUPLET_FIELDS][n-tuplets] */
    td_contest_args contest;

    int32_t *merged; /* [max_layers * TD_HITS_PER_LAYER]: with overlaps added, from the inside out */
    td_fitted_tracks output;
} td_tuplet_args;

#endif
