/* What the kernels of track following work on. docs/reference/ftf.md explains the method and the cuts. */
#ifndef TD_KERNELS_FOLLOWING_ARGS_H
#define TD_KERNELS_FOLLOWING_ARGS_H

#include "kernels/fit/args.h"
#include "kernels/hit_index.h"
#include "kernels/tracks/contest_args.h"

enum {
    TD_MAX_TRACK_HITS = 48,
    TD_MAX_FOLLOW_STEPS = 64, /* in one direction: hits, and layers without one */
    TD_MAX_BRANCHES = 16,
    TD_BRANCH_BANS = 2,
    TD_FOLLOW_PHI_BINS = 1024, /* a power of two */
};

/* A weight is the log of the odds that hits are one particle's, and not there by chance. */
typedef struct {
    float max_chi2, road_width, edge;
    float doubtful_weight, stop_weight;
    td_contest_cuts contest;
    int max_holes, max_holes_in_a_row, max_branches, rounds;
    bool weighs_seeds;
    uint64_t max_work;
} td_follow_cuts;

/* Floats, to be gathered. */
typedef struct {
    float is_barrel, half_thickness;
    float area;        /* as td_hit_weight takes it */
    float hole_weight; /* of crossing it without a hit */
    float counts_holes;
} td_follow_layer;

/* A branch follows the best hit at each layer, but may not take these. Negative for none. */
typedef struct {
    int32_t bans[TD_BRANCH_BANS];
} td_branch;

typedef enum { TD_SEED_WAITING, TD_SEED_ACTIVE, TD_SEED_DROPPED, TD_SEED_TRACK } td_seed_stage;

/* A seed, and the best track from it so far. Hits are places in td_follow_args' `hits`. */
typedef struct {
    int32_t seed_hits[3], event;
    td_branch branch; /* to follow next */
    int32_t stage, branches_run, branch_count;
    int32_t hit_count, holes;
    float seed_weight, weight, tau, z0; /* z0 is from the beam spot */
} td_followed;

/* The fields of a branch's result. Each step gives its hit or -1, and how many hits could have been taken. */
enum {
    TD_BRANCH_WEIGHT,
    TD_BRANCH_HOLES,
    TD_BRANCH_WORK,
    TD_BRANCH_STEPS,
    TD_BRANCH_HITS,
    TD_BRANCH_RIVALS = TD_BRANCH_HITS + TD_MAX_FOLLOW_STEPS,
    TD_BRANCH_FIELDS = TD_BRANCH_RIVALS + TD_MAX_FOLLOW_STEPS
};

enum { TD_TAU_CLASSES = 64 };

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
    const float *phi; /* by row */
    int32_t *bins, *rows, *places;
    td_hit_index hits;
    float *hit_layers;

    /* The seeder's seeds, then these in order of event and quality. */
    int32_t seed_count;
    const int32_t *found_hits, *found_order;
    const float *found_quality;
    const float *triplet_quality; /* starts a track's weight; following weighs any chained hits afresh */
    uint32_t *sort_keys[3];
    td_followed *seeds;
    td_branch *branches;   /* [seed][cuts.max_branches] */
    int32_t *track_places; /* [seed][TD_MAX_TRACK_HITS] */

    /* By hit: the lowest rank that bids for it, and whether a track has it. */
    int32_t *bids, *is_taken;
    bool is_last_round;

    /* The active seeds. Like ones are side by side, so that elements cross the same layers. */
    int32_t *classes, *class_offsets, *order;
    int32_t *next_place; /* in `order`, for a worker to take */
    float *workspaces;   /* TD_FOLLOW_WORKSPACE floats for each worker */

    td_contest_args contest; /* of the seeds */
    int32_t *output_offsets, *output_rows, *output_holes;
    td_follow_tally *tallies; /* event_count + 1 */
} td_follow_args;

/* A worker's columns: its branches' results, and its road's marks; then the road's layers. */
#define TD_FOLLOW_WORKSPACE(args)                                                                            \
    ((int64_t)TD_BRANCH_FIELDS * TD_MAX_ELEMENTS + (int64_t)(args)->layer_count * (TD_MAX_ELEMENTS + 1))

#endif
