/* What the kernels of the track fit work on. Lengths in mm, momenta in GeV. */
#ifndef TD_KERNELS_FIT_ARGS_H
#define TD_KERNELS_FIT_ARGS_H

#include <stdbool.h>

#include "kernels/fit/field_map.h"
#include "kernels/hits.h"
#include "kernels/max_elements.h"

/* The columns of track_params, and the size of a row of track_cov. */
enum { TD_D0, TD_Z0, TD_PHI, TD_THETA, TD_Q_OVER_P, TD_PARAMETERS, TD_COVARIANCES = 15 };

/* Where a row of track_cov has the variance of a parameter. */
#define TD_VARIANCE_AT(parameter) ((parameter) * (2 * TD_PARAMETERS + 1 - (parameter)) / 2)

/* The fields of a fit's result. */
enum {
    TD_FIT_COVARIANCE = TD_PARAMETERS,
    TD_FIT_CHI2 = TD_FIT_COVARIANCE + TD_COVARIANCES,
    TD_FIT_TAU,        /* cot(theta) */
    TD_FIT_WORST_CHI2, /* what the track's chi2 would lose with its worst hit */
    TD_FIT_WORST_HIT,  /* that hit's place on the track */
    TD_FIT_FIELDS
};

/* The error of q/p, in 1/GeV, where no field measures it. */
#define TD_UNKNOWN_Q_OVER_P 50.0F

enum { TD_FIT_NODE_FIELDS = 64 }; /* floats of workspace for each hit of each element */

enum { TD_MAX_ETA_RANGES = 8 };

/* For tracks up to `max_tau`, and beyond the range before. */
typedef struct {
    float max_tau, min_pt, max_d0, max_z0;
    int min_hits, min_pixel_hits, max_holes;
} td_eta_cuts;

typedef struct {
    float max_hit_chi2, max_chi2_per_dof;
    float min_pt, max_d0, max_z0, max_tau;
    int min_layers, min_hits, max_hits, max_dropped_hits;
    int eta_ranges, strip_hit_worth;
    td_eta_cuts by_eta[TD_MAX_ETA_RANGES];
} td_fit_cuts;

/* A layer or a support. */
typedef struct {
    float position;  /* the middle: r of a barrel, z of a disc */
    float ends[2];   /* z of a barrel, r of a disc */
    float material;  /* radiation lengths, at normal incidence */
    float max_slant; /* of the path through it, in thicknesses */
    float phi_shift, var_phi, var_r, var_z;
    bool is_barrel, is_pixel;
    float block_r[2], block_z[2]; /* in the first of each TD_SURFACE_BLOCK: a box about them all */
} td_fit_surface;

enum { TD_SURFACE_BLOCK = 8 };

/* The field changes by `slope` a mm, for `length` from |z| = `start`. */
typedef struct {
    float start, length, slope;
} td_field_piece;

/* A dead module, as a range of phi and of z in a barrel, or of r on a disc. */
typedef struct {
    float cos, sin, half_cos, half_sin; /* of its middle's phi, and of half its width in phi */
    float ends[2], is_barrel;
} td_fit_dead_patch;

typedef struct {
    const td_fit_surface *surfaces; /* the detector's layers, then its supports */
    const td_field_piece *field;
    const int16_t *layer_index; /* as td_detector's */
    int32_t surface_count, field_count, layer_limit;
    float central_field;                   /* tesla */
    td_field_map field_map;                /* if there is one, it replaces `field` */
    const td_fit_dead_patch *dead_patches; /* by layer; NULL if there are none */
    const int32_t *first_dead;             /* for each layer, and one more */
    float weakness;                        /* of the field at the centre: see td_field_weakness */
} td_fit_geometry;

/* Fields that wide kernels gather are floats. */
typedef struct {
    float x, y, z, var_phi, var_r, var_z;
    float layer, material, max_slant, is_barrel;
    int32_t row;
} td_fit_hit;

typedef struct {
    float beam[3];
    int32_t event, hit_count;
} td_fit_track;

typedef struct {
    int32_t first_track, first_hit;
} td_fit_tally;

/* A batch's track columns, each with its events end to end. */
typedef struct {
    td_fit_tally *tallies; /* event_count + 1 */
    int32_t *offsets;      /* each event has one more than it has tracks */
    int32_t *hits;
    float *params, *cov, *chi2;
} td_fitted_tracks;

typedef struct {
    td_fit_cuts cuts;
    td_fit_geometry geometry;
    td_hit_batch batch;
    const int32_t *offsets, *rows, *event_offsets; /* as in td_candidates */
    int32_t count;

    const int32_t *holes;

    td_fit_track *tracks;
    td_fit_hit *hits;   /* each candidate's remaining hits, from its own offset */
    int32_t *lengths;   /* of the candidates, before any hit is dropped; 0 for those not worth a fit */
    int32_t *by_length; /* where each of those lengths starts in a row of `order` */
    /* [round][count]: the candidates to fit. After round 0, each length fills only the start of its span, in
     * no fixed order. Those in one span have lost as many hits, so they need no sorting again. */
    int32_t *order;
    int32_t *refits;     /* [round][max_hits + 1]: how many of each length go on to the next round */
    int32_t *next_chunk; /* by round: of `order`, for a worker to take */
    float *workspaces;   /* TD_FIT_WORKSPACE floats for each worker */
    int32_t elements;    /* TD_ELEMENTS, or more */
    int32_t round;
    float *fresh;   /* [TD_FIT_FIELDS][count]: this round's results, by place in `order` */
    float *results; /* [count][TD_FIT_FIELDS], of accepted candidates */

    int32_t *kept_tracks, *kept_hits; /* count + 1: what each candidate gives, then what those before it do */
    td_fitted_tracks output;
} td_fit_args;

#define TD_FIT_WORKSPACE(args) ((int64_t)((args)->cuts.max_hits + 1) * TD_FIT_NODE_FIELDS * (args)->elements)

#endif
