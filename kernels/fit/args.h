/* The cuts and arrays of the track fit. docs/reference/fitting.md explains the method and the cuts.
 *
 * The fit takes candidates, which are lists of hits. selection.h looks their hits up, and fit.h fits them in
 * rounds: a candidate that loses its worst hit is fitted again in the next round. selection.h then cuts on
 * the results, and writes the tracks. Lengths are in mm, momenta in GeV, and variances in mm^2. */
#ifndef TD_KERNELS_FIT_ARGS_H
#define TD_KERNELS_FIT_ARGS_H

#include <stdbool.h>

#include "kernels/fit/field_map.h"
#include "kernels/fit/strip_ring.h"
#include "kernels/hits.h"
#include "kernels/max_elements.h"

/* The columns of the output track_params. A row of track_cov is the upper triangle of their covariance. */
enum { TD_D0, TD_Z0, TD_PHI, TD_THETA, TD_Q_OVER_P, TD_PARAMETERS, TD_COVARIANCES = 15 };

/* Where a row of track_cov has the variance of a parameter. */
#define TD_VARIANCE_AT(parameter) ((parameter) * (2 * TD_PARAMETERS + 1 - (parameter)) / 2)

/* The fields of a fit's result, after the parameters. */
enum {
    TD_FIT_COVARIANCE = TD_PARAMETERS,
    TD_FIT_CHI2 = TD_FIT_COVARIANCE + TD_COVARIANCES,
    TD_FIT_TAU,        /* cot(theta) */
    TD_FIT_WORST_CHI2, /* how much the chi2 would fall without the track's worst hit */
    TD_FIT_WORST_HIT,  /* that hit's place on the track */
    TD_FIT_FIELDS
};

/* The fields of a hit's residual: its two parts, then the upper triangle of their covariance. */
enum { TD_RESIDUALS = 2, TD_RESIDUAL_COVARIANCES = 3 };
enum { TD_RESIDUAL_COVARIANCE = TD_RESIDUALS, TD_RESIDUAL_FIELDS = TD_RESIDUALS + TD_RESIDUAL_COVARIANCES };

/* The error of q/p, in 1/GeV, where no field measures it. */
#define TD_UNKNOWN_Q_OVER_P 50.0F

enum { TD_FIT_NODE_FIELDS = 72 }; /* floats of workspace for each hit of a track; see td_node */

enum { TD_MAX_ETA_RANGES = 8 };

/* One entry of the setting "by_eta". It applies where |tau| is up to `max_tau`, and above the entry
 * before's. */
typedef struct {
    float max_tau, min_pt, max_d0, max_z0;
    int min_hits, min_pixel_hits, max_holes;
} td_eta_cuts;

/* The settings in "fit". max_tau is sinh(max_eta). */
typedef struct {
    float max_hit_chi2, max_chi2_per_dof;
    float min_pt, max_d0, max_z0, max_tau;
    int min_layers, min_hits, max_hits, max_dropped_hits;
    int eta_ranges, strip_hit_worth;
    td_eta_cuts by_eta[TD_MAX_ETA_RANGES];
} td_fit_cuts;

/* A layer, or a support: material without sensors. */
typedef struct {
    float position;                         /* of its middle: r of a barrel, z of a disc */
    float ends[2];                          /* its extent: in z for a barrel, in r for a disc */
    float material;                         /* radiation lengths, at normal incidence */
    float max_slant;                        /* the longest path through it, in thicknesses */
    float phi_shift, var_phi, var_r, var_z; /* the bias of its hits along phi, in mm; and their variances */
    bool is_barrel, is_pixel;
    /* Set only in the first of each TD_SURFACE_BLOCK surfaces: a box around them all, so that they can be
     * skipped together. */
    float block_r[2], block_z[2];
} td_fit_surface;

enum { TD_SURFACE_BLOCK = 8 };

/* One straight piece of the field's profile along z. The field changes by `slope` tesla for each mm, over
 * `length` mm from |z| = `start`. */
typedef struct {
    float start, length, slope;
} td_field_piece;

/* A dead module, as a range of phi and of z in a barrel, or of r on a disc. */
typedef struct {
    float cos, sin, half_cos, half_sin; /* of its middle's phi, and of half its width in phi */
    float ends[2], is_barrel;
} td_fit_dead_patch;

/* A detector and the particle that crosses it, as the fit and track following need them, in device memory. */
typedef struct {
    const td_fit_surface *surfaces; /* the detector's layers, then its supports */
    const td_field_piece *field;
    const int16_t *layer_index; /* [volume_id][layer_id], with layer_limit entries in a row */
    int32_t surface_count, field_count, layer_limit;
    float central_field;                   /* tesla */
    td_field_map field_map;                /* if there is one, it replaces `field` */
    const td_fit_dead_patch *dead_patches; /* by layer; NULL if there are none */
    const int32_t *first_dead;             /* where each layer's dead patches start, then the end */
    float weakness;                        /* of the field at the centre: see td_field_weakness */
    const td_strip_ring *strip_rings;      /* [layer][TD_MAX_STRIP_RINGS]; NULL if no layer has any */
    int32_t most_strip_rings;              /* in one layer */
    float ionisation;                      /* as in td_detector */
    float mass2;                           /* the particle's squared mass, in GeV^2 */
    bool radiates;                         /* it is an electron */
} td_fit_geometry;

/* A hit of a candidate. `layer` and `is_barrel` are floats so that TD_GATHER can load them. */
typedef struct {
    float x, y, z, var_phi, var_r, var_z;
    float layer, material, max_slant, is_barrel;
    int32_t row; /* in its event */
} td_fit_hit;

typedef struct {
    float beam[3];
    int32_t event, hit_count; /* hit_count falls as hits are dropped */
} td_fit_track;

/* Where an event's tracks and their hits start in the output. */
typedef struct {
    int32_t first_track, first_hit;
} td_fit_tally;

enum { TD_SEED_HITS = 3 };

/* What track following knows of a candidate, besides its hits. */
typedef struct {
    int32_t holes, seed[TD_SEED_HITS]; /* the seed's hits are rows in the batch */
    float weight;
    int32_t pass; /* that found it, in a model with passes */
} td_track_history;

/* The columns of a model with "details". Each is NULL unless it has been computed. */
typedef struct {
    float *residuals, *residual_cov; /* by hit */
    int32_t *shared_hits, *holes, *seeds;
    float *weights;
} td_track_details;

/* A batch's track columns, each with its events end to end. */
typedef struct {
    td_fit_tally *tallies; /* event_count + 1 */
    int32_t *offsets;      /* each event has one more than it has tracks */
    int32_t *hits;
    float *params, *cov, *chi2;
    td_track_details details;
    int32_t *sources; /* each track's candidate, numbered in its event; NULL unless the request gave those */
    int32_t *passes;  /* NULL unless the model has passes */
} td_fitted_tracks;

typedef struct {
    td_fit_cuts cuts;
    td_fit_geometry geometry;
    td_hit_batch batch;
    const int32_t *offsets, *rows, *event_offsets; /* the candidates, as in td_candidates */
    int32_t count;                                 /* of candidates */

    const td_track_history *histories; /* by candidate; NULL unless they were followed */
    bool orders_hits;                  /* a candidate's hits may be in any order */

    td_fit_track *tracks;
    td_fit_hit *hits;   /* each candidate's remaining hits, from its own offset */
    int32_t *lengths;   /* of the candidates, before any hit is dropped; 0 for those not worth a fit */
    int32_t *by_length; /* where each of those lengths starts in a row of `order` */
    /* [round][count]: the candidates to fit, grouped by their first length. After round 0, each length fills
     * only the start of its span, in no fixed order. Those in one span have all lost as many hits, so they
     * need no sorting again. */
    int32_t *order;
    int32_t *refits;     /* [round][max_hits + 1]: how many of each length go on to the next round */
    int32_t *next_chunk; /* by round: the next vector of `order` for a worker to take */
    float *workspaces;   /* TD_FIT_WORKSPACE floats for each worker */
    int32_t elements;    /* that the workspaces have room for: at least the device's TD_ELEMENTS */
    int32_t round;
    float *fresh;     /* [TD_FIT_FIELDS][count]: this round's results, by place in `order` */
    float *results;   /* [count][TD_FIT_FIELDS], of accepted candidates */
    float *residuals; /* TD_RESIDUAL_FIELDS for each of `hits`; NULL if no event wants them */
    int32_t *uses;    /* by row, for the details: how many tracks have that hit */

    /* count + 1 each: the tracks (0 or 1) and hits that each candidate gives. A scan turns them into
     * offsets. */
    int32_t *kept_tracks, *kept_hits;
    td_fitted_tracks output;
} td_fit_args;

#define TD_FIT_WORKSPACE(args) ((int64_t)((args)->cuts.max_hits + 1) * TD_FIT_NODE_FIELDS * (args)->elements)

#endif
