/* Turns a network's logits into edge scores from 0 to 1. An item is an edge. In an undirected network, it
 * takes the mean of the logits of the edge and its reverse. */
#ifndef TD_KERNELS_NETWORK_SCORES_H
#define TD_KERNELS_NETWORK_SCORES_H

#include "kernels/network/args.h"
#include "kernels/network/rows.h"

TD_INLINE void td_edge_score(const td_score_args *args, int64_t edge)
{
    const int64_t stride = TD_PADDED(1);
    const float logit = args->undirected
                            ? 0.5F * (args->logits[2 * edge * stride] + args->logits[(2 * edge + 1) * stride])
                            : args->logits[edge * stride];
    /* Taking the small tail from 1 rounds only once, so a score near 1 keeps as much of its logit as a float
     * can. */
    const float tail = td_own(td_sigmoid(td_splat(-fabsf(logit))));
    args->scores[edge] = logit > 0 ? 1 - tail : tail;
}

#endif
