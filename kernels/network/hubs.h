/* Flags each event that has a node with more than TD_MAX_DEGREE edges on one side. An item is a node. */
#ifndef TD_KERNELS_NETWORK_HUBS_H
#define TD_KERNELS_NETWORK_HUBS_H

#include "kernels/network/args.h"
#include "kernels/ranges.h"

TD_INLINE void td_flag_hub(const td_hub_args *args, int64_t node)
{
    const int32_t *incoming = args->graph.offsets[TD_INCOMING] + node;
    const int32_t *outgoing = args->graph.offsets[TD_OUTGOING] + node;
    if (incoming[1] - incoming[0] > TD_MAX_DEGREE || outgoing[1] - outgoing[0] > TD_MAX_DEGREE)
        td_atomic_store(&args->has_hub[td_range_of(args->first_node, args->event_count, (int32_t)node)], 1);
}

#endif
