/* Adds to each rival's weight the odds of its z0, from how many trusted rivals start near it
 * (kernels/z0_votes.h). An item is a rival. */
#ifndef TD_KERNELS_TRACKS_VERTEX_PRIOR_H
#define TD_KERNELS_TRACKS_VERTEX_PRIOR_H

#include "kernels/sortable.h"
#include "kernels/tracks/contest_args.h"
#include "kernels/z0_votes.h"

TD_INLINE bool td_has_vote(const td_contest_args *args, const td_rival *rival)
{
    return rival->state == TD_RIVAL_OPEN && rival->weight >= args->cuts.trusted_weight;
}

TD_INLINE void td_vote_for_z0(const td_contest_args *args, int64_t item)
{
    if (td_has_vote(args, &args->rivals[item]))
        td_atomic_add(&args->z0_votes[td_z0_bin(args->rivals[item].event, args->rivals[item].z0)], 1);
}

/* Adds the odds of a rival's z0, and drops it if it is then lighter than min_weight, as a likely fake. */
TD_INLINE void td_add_vertex_weight(const td_contest_args *args, td_rival *rival)
{
    const float reach = args->cuts.vertex_reach[0] + args->cuts.vertex_reach[1] * fabsf(rival->tau);
    rival->weight += args->cuts.vertex_weight *
                     td_z0_log_odds(args->z0_votes, rival->event, rival->z0, reach, td_has_vote(args, rival));
    if (!(rival->weight >= args->cuts.min_weight))
        rival->state = TD_RIVAL_OUT;
}

/* Completes a rival's weight, and writes its sort keys. The votes must have been scanned. */
TD_INLINE void td_weigh_z0(const td_contest_args *args, int64_t item)
{
    td_rival *rival = &args->rivals[item];
    if (rival->state == TD_RIVAL_OPEN)
        td_add_vertex_weight(args, rival);
    args->sort_keys[0][item] = (uint32_t)rival->tie;
    args->sort_keys[1][item] = td_sortable(-rival->weight);
    args->sort_keys[2][item] = (uint32_t)rival->event;
}

#endif
