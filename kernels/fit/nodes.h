/* The nodes of the tracks that a worker is fitting, and where its workspace keeps them. A track has a node at
 * the beam line, which is node 0, and one at each hit. */
#ifndef TD_KERNELS_FIT_NODES_H
#define TD_KERNELS_FIT_NODES_H

#include <assert.h>
#include <stddef.h>

#include "kernels/fit/radiation.h"

typedef struct {
    td_points point;
    td_vf var_phi, var_r, var_z, layer, material, max_slant, is_barrel;
} td_node_hit;

/* The stretch of track from one node to the next. */
typedef struct {
    td_field_span field;
    /* td_scattering_power of the first node's layer, and of the td_gap. */
    td_vf layer_power, gap_power, gap_place;
    td_arc arc;
} td_node_step;

/* The radiation lengths in a step: of the first node's layer, and of the td_gap. */
typedef struct {
    td_vf layer, gap;
} td_step_paths;

/* The layout of a node in a workspace. Each td_vf takes TD_ELEMENTS floats there, so on a GPU the struct only
 * gives the offsets: use TD_PUT and TD_GET. */
typedef struct {
    td_node_hit hit;
    td_node_step step;
    td_step_paths paths;
    td_radiation radiation; /* only of electrons */
    td_measurement measurement;
    td_filter inner_hits; /* what the hits before this one say of the track here */
    td_vf residual[TD_RESIDUAL_FIELDS];
    td_incidence incidence;
} td_node;

static_assert(sizeof(td_node) <= TD_FIT_NODE_FIELDS * sizeof(td_vf), "a node must fit its workspace");

/* A vector of candidates that are being fitted. */
typedef struct {
    float *workspace;
    int hit_count;
    td_track_state perigee; /* the reference helix, at the beam line */
    td_vf softness;         /* see td_softness; 1 for electrons, whose steps' powers include their own */
    td_vf doubt2;           /* the variance of q/p that softness allows for */
    bool radiates;          /* a constant in each kernel, so that other particles pay nothing for electrons */
    bool finds_residuals;
} td_fitting;

TD_INLINE void td_put_elements(float *to, const void *from, size_t bytes)
{
    TD_UNROLL
    for (size_t i = 0; i < bytes / sizeof(td_vf); i++)
        td_store(to + i * TD_ELEMENTS, ((const td_vf *)from)[i]);
}

TD_INLINE void td_get_elements(void *to, const float *from, size_t bytes)
{
    TD_UNROLL
    for (size_t i = 0; i < bytes / sizeof(td_vf); i++)
        ((td_vf *)to)[i] = td_load(from + i * TD_ELEMENTS);
}

#define TD_NODE_PART(fit, node, part)                                                                        \
    ((fit)->workspace +                                                                                      \
     ((size_t)(node)*TD_FIT_NODE_FIELDS + offsetof(td_node, part) / sizeof(td_vf)) * TD_ELEMENTS)
/* Copy a struct of vectors to and from one part of a node. */
#define TD_PUT(fit, node, part, value) td_put_elements(TD_NODE_PART(fit, node, part), &(value), sizeof(value))
#define TD_GET(fit, node, part, value) td_get_elements(&(value), TD_NODE_PART(fit, node, part), sizeof(value))

TD_INLINE td_points td_node_point(const td_fitting *fit, int node)
{
    td_points point;
    TD_GET(fit, node, hit, point);
    return point;
}

/* Loads each element's beam spot and hits into the nodes. */
TD_INLINE void td_gather_nodes(const td_fit_args *args, const td_fitting *fit, td_vi candidate)
{
    const td_vf zero = td_splat(0);
    const td_node_hit beam = {{TD_GATHER(args->tracks, beam[0], candidate),
                               TD_GATHER(args->tracks, beam[1], candidate),
                               TD_GATHER(args->tracks, beam[2], candidate)},
                              zero,
                              zero,
                              zero,
                              td_splat(-1),
                              zero,
                              zero,
                              zero};
    TD_PUT(fit, 0, hit, beam);
    td_vi at = td_gather_ints(args->offsets, candidate);
    for (int node = 1; node <= fit->hit_count; node++, at += 1) {
        const td_fit_hit *hits = args->hits;
        const td_node_hit hit = {{TD_GATHER(hits, x, at), TD_GATHER(hits, y, at), TD_GATHER(hits, z, at)},
                                 TD_GATHER(hits, var_phi, at),
                                 TD_GATHER(hits, var_r, at),
                                 TD_GATHER(hits, var_z, at),
                                 TD_GATHER(hits, layer, at),
                                 TD_GATHER(hits, material, at),
                                 TD_GATHER(hits, max_slant, at),
                                 TD_GATHER(hits, is_barrel, at)};
        TD_PUT(fit, node, hit, hit);
    }
}

#endif
