/* Adds to a path the hits in overlapping modules.
 *
 * Where modules overlap, a track leaves several hits on one layer. A path takes only one of them, and the
 * others would make a second track if they were left free. */
#ifndef TD_KERNELS_TRACKS_OVERLAPS_H
#define TD_KERNELS_TRACKS_OVERLAPS_H

#include "kernels/tracks/paths.h"

typedef struct {
    float x, y, z;
} td_offset;

TD_INLINE td_offset td_offset_between(const td_walk_args *args, int32_t from, int32_t to)
{
    const td_hit_batch *hits = &args->hits;
    const int32_t a = args->node_rows[from], b = args->node_rows[to];
    const td_offset offset = {hits->x[b] - hits->x[a], hits->y[b] - hits->y[a], hits->z[b] - hits->z[a]};
    return offset;
}

TD_INLINE float td_offset_product(td_offset a, td_offset b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

/* Slides the end of an offset from the hit in `row` along that layer's strips, if it has any, to where it is
 * nearest the line along `heading`. */
TD_INLINE td_offset td_slide_along_strip(const td_walk_args *args, int32_t row, td_offset offset,
                                         td_offset heading)
{
    const td_hit_batch *hits = &args->hits;
    for (int32_t i = 0; i < args->strip_count; i++) {
        const td_strip_layer *layer = &args->strips[i];
        if (layer->volume_id != hits->volume_id[row] || layer->layer_id != hits->layer_id[row])
            continue;
        const float tiny = 1e-6F; /* keeps the divisors above 0 */
        const float x = hits->x[row], y = hits->y[row],
                    per_r = layer->is_barrel ? 0 : 1 / (sqrtf(x * x + y * y) + tiny);
        const td_offset strip = {x * per_r, y * per_r, layer->is_barrel ? 1.0F : 0.0F};
        const float slant = td_offset_product(strip, heading),
                    share = slant / td_offset_product(heading, heading);
        const float best = (td_offset_product(offset, strip) - share * td_offset_product(offset, heading)) /
                           fmaxf(1 - share * slant, tiny);
        const float slide = fminf(fmaxf(best, -layer->slack), layer->slack);
        const td_offset slid = {offset.x - slide * strip.x, offset.y - slide * strip.y,
                                offset.z - slide * strip.z};
        return slid;
    }
    return offset;
}

/* Whether `other` is on the same layer as `node`, and near the line through it along `heading`. The limit
 * widens with the distance along that line, since the heading is only roughly known. */
TD_INLINE bool td_is_overlap(const td_walk_args *args, int32_t node, int32_t other, td_offset heading)
{
    const int32_t a = args->node_rows[node], b = args->node_rows[other];
    if (args->hits.layer_id[a] != args->hits.layer_id[b] ||
        args->hits.volume_id[a] != args->hits.volume_id[b])
        return false;
    const td_offset offset = td_slide_along_strip(args, a, td_offset_between(args, node, other), heading);
    const float along = td_offset_product(offset, heading) / sqrtf(td_offset_product(heading, heading));
    const float reach = args->cuts.overlap[0] + args->cuts.overlap[1] * fabsf(along);
    return td_offset_product(offset, offset) - along * along < reach * reach;
}

/* Writes a path's node to `found`, with the free hits that overlap it, in the order that the track meets
 * them. Such a hit must have an edge from `before` or to `after`, which are the node's neighbours on the
 * path, or negative at its ends. Returns how many it wrote. */
TD_INLINE int32_t td_write_crossing(const td_walk_args *args, int32_t before, int32_t node, int32_t after,
                                    int32_t *found)
{
    enum { MOST_HITS = 8 }; /* in one crossing of a layer; a corner of a disc's modules gives four */
    int32_t count = 0;
    found[count++] = node;
    if (args->cuts.overlap[0] == 0 && args->cuts.overlap[1] == 0)
        return count;
    const td_offset heading = td_offset_between(args, before < 0 ? node : before, after < 0 ? node : after);
    for (int side = TD_INCOMING; side <= TD_OUTGOING; side++) {
        const int32_t neighbour = side == TD_OUTGOING ? before : after;
        if (neighbour < 0)
            continue;
        TD_EACH_EDGE (at, args->graph, side, neighbour) {
            const int32_t other = td_free_neighbour(args, (td_side)side, at);
            if (other < 0 || count == MOST_HITS || !td_is_overlap(args, node, other, heading))
                continue;
            args->walkers[other].is_used = true;
            int32_t place = count++;
            for (; place > 0 &&
                   td_offset_product(td_offset_between(args, other, found[place - 1]), heading) > 0;
                 place--)
                found[place] = found[place - 1];
            found[place] = other;
        }
    }
    return count;
}

#endif
