/* The cuts and arrays of track following, which grows each seed into a track with a combinatorial Kalman
 * filter. docs/reference/ftf.md explains the method and the cuts. The steps are:
 *
 * - index.h sorts the hits, and ranks the seeds by quality.
 * - rounds.h chooses the seeds to follow in each round, and skips those whose track has been found.
 * - branches.h follows each chosen seed a few times, with different hits banned, and keeps its best track.
 *   follow.h does each of those, with road.h, filter.h and search.h.
 * - ambiguity.h drops tracks that share too many hits, and writes the rest.
 *
 * A weight is the log of the odds that hits are one particle's, and not there by chance. A hole is a layer
 * that a track crosses without the hit that it should have left. */
#ifndef TD_KERNELS_FOLLOWING_ARGS_H
#define TD_KERNELS_FOLLOWING_ARGS_H

#include "kernels/fit/args.h"
#include "kernels/hit_index.h"
#include "kernels/tracks/contest_args.h"

enum {
    TD_MAX_TRACK_HITS = 48,
    TD_MAX_FOLLOW_STEPS = 64, /* in one direction: hits, and layers without one */
    TD_MAX_BRANCHES = 16,
    TD_BRANCH_BANS = 2,        /* so a branch may itself branch once */
    TD_FOLLOW_PHI_BINS = 1024, /* a power of two */
    TD_LAYER_WORK = 32,        /* of predicting a track at a layer and updating it, in hits tried */
};

/* The settings in "following". */
typedef struct {
    float max_chi2, road_width, edge;
    float doubtful_weight, start_weight, stop_weight, hopeless_weight;
    float loop_radius; /* mm: a track that curls round within it is followed back in; 0 for none */
    td_contest_cuts contest;
    int max_holes, max_holes_in_a_row, max_branches, rounds;
    bool weighs_seeds; /* whether a seed's quality is a log of odds, and so can start its track's weight */
    uint64_t max_work;
} td_follow_cuts;

/* What following needs of a layer, besides its td_fit_surface. All are floats, so that TD_GATHER can load
 * them. */
typedef struct {
    float is_barrel, half_thickness;
    float area;         /* as td_hit_weight takes it */
    float hole_weight;  /* the log of its inefficiency */
    float counts_holes; /* 1 if it is efficient enough for a miss to count towards max_holes, or else 0 */
} td_follow_layer;

/* One attempt at following a seed. It takes the best hit at each layer, but never one in `bans`. A negative
 * entry bans nothing. */
typedef struct {
    int32_t bans[TD_BRANCH_BANS];
} td_branch;

typedef enum { TD_SEED_WAITING, TD_SEED_ACTIVE, TD_SEED_DROPPED, TD_SEED_TRACK } td_seed_state;

/* A seed, and the best track from it so far. Its hits are places in td_follow_args.hits. */
typedef struct {
    int32_t seed_hits[3], event;
    td_branch branch;                          /* to follow next */
    int32_t state, branches_run, branch_count; /* the state is a td_seed_state */
    int32_t hit_count, holes;
    float seed_weight, weight, tau, z0; /* z0 is from the beam spot */
} td_followed;

/* The fields of a branch's result. Each step has an entry from TD_BRANCH_HITS, which is its hit as bits or
 * -1; one from TD_BRANCH_RIVALS, which is the number of choices that it had; one from TD_BRANCH_SO_FAR,
 * which is the weight after it; and one from TD_BRANCH_WAYS, which is its td_crossing's `way`, or 0 for a
 * further hit at one crossing. The track is the hits of the first TD_BRANCH_KEPT_STEPS steps. */
enum {
    TD_BRANCH_WEIGHT,
    TD_BRANCH_HOLES,
    TD_BRANCH_WORK,
    TD_BRANCH_STEPS,
    TD_BRANCH_KEPT_STEPS,
    TD_BRANCH_Z0,
    TD_BRANCH_HITS,
    TD_BRANCH_RIVALS = TD_BRANCH_HITS + TD_MAX_FOLLOW_STEPS,
    TD_BRANCH_SO_FAR = TD_BRANCH_RIVALS + TD_MAX_FOLLOW_STEPS,
    TD_BRANCH_WAYS = TD_BRANCH_SO_FAR + TD_MAX_FOLLOW_STEPS,
    TD_BRANCH_FIELDS = TD_BRANCH_WAYS + TD_MAX_FOLLOW_STEPS
};

enum { TD_TAU_CLASSES = 64 }; /* see td_tau_class */

/* An event's work so far, in hits tried, and where its tracks start in the output. */
typedef struct {
    uint64_t work;
    int32_t first_track;
} td_follow_tally;

typedef struct {
    td_follow_cuts cuts;
    td_fit_geometry geometry;
    const td_follow_layer *layers;
    int32_t layer_count;
    td_hit_batch batch;

    /* Every hit, by event, layer and phi. */
    const float *phi;              /* by row */
    int32_t *bins, *rows, *places; /* each row's bin; the row at each sorted place; each row's place */
    td_hit_index hits;
    float *hit_layers; /* by place */

    /* `found_` arrays are as the seeder gave them. `seeds` are sorted by event and quality, and a seed's
     * index there is its rank. */
    int32_t seed_count;
    const int32_t *found_hits, *found_order;
    const float *found_quality;
    const float *triplet_quality; /* starts a track's weight; following weighs any chained hits afresh */
    uint32_t *sort_keys[3];
    td_followed *seeds;
    td_branch *branches;   /* [seed][cuts.max_branches] */
    int32_t *track_places; /* [seed][TD_MAX_TRACK_HITS]: the hits of its best track */

    /* By hit: the lowest rank among the waiting seeds that use it, and whether a trusted track has it. */
    int32_t *bids, *is_taken;
    bool is_last_round;

    /* `order` lists the active seeds by class of tau, so that the tracks in one vector cross the same
     * layers. */
    int32_t *classes, *class_offsets, *order;
    int32_t *next_place; /* in `order`, for a worker to take */
    float *workspaces;   /* TD_FOLLOW_WORKSPACE floats for each worker */
    int32_t sharers;     /* a worker holds no more than one in this many of the active seeds at once */

    td_contest_args contest; /* its rivals are the seeds, by rank */
    int32_t *output_offsets, *output_rows;
    td_track_history *output_histories;
    td_follow_tally *tallies; /* event_count + 1 */
} td_follow_args;

/* The floats in a worker's workspace: its branches' results, then its road's marks and layers. */
#define TD_FOLLOW_WORKSPACE(args)                                                                            \
    ((int64_t)TD_BRANCH_FIELDS * TD_MAX_ELEMENTS + (int64_t)(args)->layer_count * (TD_MAX_ELEMENTS + 1))

#endif
