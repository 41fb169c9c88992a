/* Joins the graphs that callers sent into one, whose nodes are numbered across the batch. An item is an edge
 * of that. */
#ifndef TD_KERNELS_NETWORK_JOIN_H
#define TD_KERNELS_NETWORK_JOIN_H

#include "kernels/network/args.h"
#include "kernels/ranges.h"

TD_INLINE int32_t td_sent_node(const td_join_args *args, const td_sent_edges *sent, int64_t at)
{
    const void *indices = args->bytes + sent->first_byte;
    return sent->first_node + (sent->index_bytes == sizeof(int64_t) ? (int32_t)((const int64_t *)indices)[at]
                                                                    : ((const int32_t *)indices)[at]);
}

TD_INLINE void td_join_edge(const td_join_args *args, int64_t edge)
{
    const int32_t event = td_range_of(args->first_edge, args->event_count, (int32_t)edge);
    const int32_t own = (int32_t)edge - args->first_edge[event];
    const int64_t at = own >> args->undirected;
    const int64_t sent_count = (args->first_edge[event + 1] - args->first_edge[event]) >> args->undirected;
    const int32_t from = td_sent_node(args, &args->events[event], at);
    const int32_t to = td_sent_node(args, &args->events[event], sent_count + at);
    const bool is_reverse = args->undirected && own % 2 == 1;
    args->source[edge] = is_reverse ? to : from;
    args->target[edge] = is_reverse ? from : to;
}

#endif
