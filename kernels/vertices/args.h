/* The cuts and arrays of the vertex finder, which clusters tracks by their z0. docs/reference/vertices.md
 * explains the method and the cuts.
 *
 * tracks.h chooses and weighs the tracks, density.h links them into clusters, and fit.h makes vertices of
 * those. A track's "place" is its number in order of event and z0, with the tracks that are not used last.
 * Lengths are in mm, and momenta in GeV. */
#ifndef TD_KERNELS_VERTICES_ARGS_H
#define TD_KERNELS_VERTICES_ARGS_H

#include <stdint.h>

enum { TD_VERTEX_CHUNK = 32 }; /* the tracks or places in one item of a wide kernel */

typedef struct {
    int min_hits, min_tracks;
    float min_pt, max_pt;
    float max_d0, max_z0, max_joining_z_error;
    float min_z_error, z_error_per_gev, max_z_error;
    float max_dz, max_chi2, split_chi2_per_dof, max_track_chi2;
} td_vertex_cuts;

/* A cluster, or half of one, that tracks may choose as their vertex. */
typedef struct {
    float z, variance, track_count;
    int32_t event;
} td_vertex_candidate;

typedef struct {
    float z, z_error, sum_pt2;
} td_vertex;

typedef struct {
    td_vertex_cuts cuts;
    const float *params, *cov;
    const int32_t *hit_offsets, *first_track; /* as in td_track_batch */
    int32_t event_count, track_count;
    int32_t capacity; /* an upper bound on the number of candidates; as an index, it means none */

    /* By track. A spread is the variance of z0 about the vertex, which allows for decays in flight. */
    float *track_variances; /* of z0, as fitted, but no less than min_z_error squared */
    float *track_pt2s;      /* what it adds to its vertex's sum of pT squared */
    float *track_spreads;
    uint32_t *z_keys;
    int32_t *track_events; /* event_count for a track that is not used */

    const int32_t *rows, *first_place; /* the track at each place; each event's first place, then the end */
    float *z, *spreads, *densities;    /* by place */
    int32_t *selves, *links; /* a graph with an edge from each place to a denser one, or to itself */

    /* Places grouped by cluster, and later by candidate. */
    int32_t *members, *first_member;
    td_vertex_candidate *halves;     /* two for each cluster */
    int32_t *first_candidate;        /* by cluster: its number of candidates, and then their scan; one more */
    td_vertex_candidate *candidates; /* in order of event */
    float *choices;                  /* by place: its candidate's index, as bits */

    td_vertex *fitted;      /* by candidate */
    uint32_t *hardness;     /* by candidate: a sort key, lowest for the largest sum of pT squared */
    int32_t *vertex_events; /* by candidate; event_count for one with too few tracks */
    /* The candidates in their final order; each event's first, then the end. */
    const int32_t *ranked, *first_vertex;
    td_vertex *vertices;
    int32_t *track_vertex;
} td_vertex_args;

#endif
