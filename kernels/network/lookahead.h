/* Prefetches, on a CPU, what a stage's next tile of rows will read and write.
 *
 * It does a few rows at a time, between the current tile's products. A stage's gathers are scattered over
 * arrays larger than the caches, and would otherwise stall the multiplications. */
#ifndef TD_KERNELS_NETWORK_LOOKAHEAD_H
#define TD_KERNELS_NETWORK_LOOKAHEAD_H

#include "common/macros.h"
#include "kernels/network/stage.h"
#include "kernels/vector.h"

typedef struct {
    const td_stage *stage;
    const td_stage_args *args;
    int64_t next, end; /* the rows that are yet to be prefetched */
    int rows_at_a_time;
} td_lookahead;

TD_INLINE void td_prefetch_floats(const float *start, int64_t count)
{
    enum { LINE = 16 }; /* floats in a cache line */
    for (int64_t at = 0; at < count; at += LINE)
        __builtin_prefetch(start + at);
}

TD_INLINE void td_prefetch_gather(const float *rows, int64_t stride, const int32_t *indices, int64_t begin,
                                  int64_t end)
{
    for (int64_t at = begin; at < end; at++)
        td_prefetch_floats(rows + indices[at] * stride, stride);
}

static inline void td_look_ahead(td_lookahead *ahead)
{
    const int64_t begin = ahead->next, end = TD_MIN(begin + ahead->rows_at_a_time, ahead->end);
    if (begin >= end)
        return;
    ahead->next = end;
    const td_stage *stage = ahead->stage;
    const td_stage_args *args = ahead->args;
    const td_graph *graph = &args->graph;
    for (int i = 0; i < stage->term_count; i++) {
        const td_term term = stage->terms[i];
        const int64_t stride = TD_PADDED(term.width);
        if (term.op == TD_TERM_VALUE)
            td_prefetch_floats(args->inputs[i] + begin * stride, (end - begin) * stride);
        const bool reads_edges = term.op >= TD_TERM_SUM && term.op != TD_TERM_WEIGHTED;
        for (td_side side = TD_INCOMING; reads_edges && side <= TD_OUTGOING; side++)
            if (term.side == side || term.side == TD_BOTH_SIDES)
                td_prefetch_gather(args->inputs[i], stride, graph->edges[side], graph->offsets[side][begin],
                                   graph->offsets[side][end]);
    }
    if (args->source_part) {
        td_prefetch_gather(args->source_part, TD_PADDED(stage->layers[0].width), graph->source, begin, end);
        td_prefetch_gather(args->target_part, TD_PADDED(stage->layers[0].width), graph->target, begin, end);
    }
    const int64_t stride = TD_PADDED(stage->layers[stage->layer_count - 1].width);
    td_prefetch_floats(args->output + begin * stride, (end - begin) * stride);
}

#endif
